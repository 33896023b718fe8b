// How numbers, regions and failures are put to people.

import { h } from "./dom.js";

export const REGIONS = {
  accept: { mark: "✓", meaning: "taken to be in the class" },
  defer: { mark: "?", meaning: "possibly in the class" },
  conflict: { mark: "!", meaning: "structures disagree" },
  reject: { mark: "✕", meaning: "taken not to be in the class" },
};

export const count = (number) => number?.toLocaleString("en") ?? "–";

export const counted = (number, noun, plural = `${noun}s`) =>
  `${count(number)} ${number === 1 ? noun : plural}`;

export const signed = (number) => `${number < 0 ? "−" : "+"}${count(Math.abs(number))}`;

export const percent = (share) => `${(100 * share).toFixed(1)}%`;

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export const sentence = (text) => capital(text) + (/[.?!]$/.test(text) ? "" : ".");

/** A class may be called "constructor", which every object would otherwise seem to have. */
export const own = (object, key) =>
  object && Object.hasOwn(object, key) ? object[key] : undefined;

export const mark = (region) =>
  h(`span.mark.${region}`, { "aria-hidden": "true" }, REGIONS[region].mark);

export const badge = (region, text = region) => h("span.badge", mark(region), text);

export const none = (text = "–") => h("span.muted", text);

export const busy = (text) => h("p.busy", { role: "status" }, text);

export const notice = (kind, title, ...rest) =>
  h(`div.notice.${kind}`, { role: kind === "bad" ? "alert" : "status" }, h("strong", title), rest);

export const empty = (title, text, ...actions) =>
  h("section.card.empty", h("h2", title), h("p.muted", text), h("div.actions", actions));

const TITLES = {
  disconnected: "Disconnected",
  rebuilding: "Rebuilding from the log",
  unavailable: "A service is unreachable",
  damaged_log: "The log is damaged",
};

export function problemNotice(problem, title, retrying = false) {
  const text = sentence(problem.message) + (retrying ? " This page keeps trying." : "");
  return notice(problem.passes ? "wait" : "bad", TITLES[problem.code] ?? title, h("p", text));
}
