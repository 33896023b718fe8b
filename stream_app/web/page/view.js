// What the parts of a space's page show: the history, seen through the user's choices.

import { own } from "./words.js";

/** A choice that this version does not offer gives way to the first that it does. */
export function viewOf({ outcomes, versions }, summary, chosen) {
  const latest = versions.length;
  const version = Math.min(chosen.at ?? latest, latest);
  const entry = versions[version - 1];
  const models = Object.keys(entry?.models ?? {});
  const model = models.includes(chosen.model) ? chosen.model : models[0];
  const described = Object.keys(entry?.models[model].classes ?? {});
  const classes = entry?.partial ? (summary?.classes ?? [chosen.label ?? described[0]]) : described;
  const label = classes.includes(chosen.label) ? chosen.label : (classes[0] ?? null);
  const measuresAt = (number) => {
    const measures = versions[number - 1]?.models[model];
    return { dependence: measures?.dependence, ...own(measures?.classes, label) };
  };
  const isBare = !versions.some((each) => each.command === "add_structure");
  const [isPast, region] = [version < latest, chosen.region];
  return {
    outcomes,
    versions,
    latest,
    version,
    entry,
    isPast,
    isBare,
    models,
    model,
    classes,
    label,
    region,
    measuresAt,
  };
}
