// What the parts of a space's page show: the history, seen through the user's choices.

import { own } from "./words.js";

/** A choice that this version does not offer gives way to the first that it does. */
export function viewOf({ outcomes, versions }, summary, chosen) {
  const [oldest, latest] = [versions[0]?.version ?? 0, versions.at(-1)?.version ?? 0];
  const version = Math.max(oldest, Math.min(chosen.at ?? latest, latest));
  const entryAt = (number) => versions[number - oldest];
  const entry = entryAt(version);
  const models = Object.keys(entry?.models ?? {});
  const model = models.includes(chosen.model) ? chosen.model : models[0];
  const described = Object.keys(entry?.models[model].classes ?? {});
  const classes = entry?.partial ? (summary?.classes ?? [chosen.label ?? described[0]]) : described;
  const label = classes.includes(chosen.label) ? chosen.label : (classes[0] ?? null);
  const measuresAt = (number) => {
    const measures = entryAt(number)?.models[model];
    return { dependence: measures?.dependence, ...own(measures?.classes, label) };
  };
  const isBare = !versions.some((each) => each.command === "add_structure" || each.structures);
  const [isPast, region] = [version < latest, chosen.region];
  return {
    outcomes,
    versions,
    oldest,
    latest,
    version,
    entry,
    entryAt,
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
