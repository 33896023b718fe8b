// The audit button and its verdict.

import { post, spacePath } from "./api.js";
import { button, fill, h } from "./dom.js";
import { busy, notice, problemNotice, sentence } from "./words.js";

const SOURCES = { cache: "the cache", events: "the published events", log: "the log" };

export function auditControls(name, signal) {
  const result = h("div.audit", { "aria-live": "polite" });
  const start = button("Audit", () => run({}), "primary");
  const dismiss = () => button("Dismiss", () => (fill(result), start.focus()));

  async function run(options) {
    if (start.ariaDisabled) return;
    start.ariaDisabled = "true";
    start.focus();
    fill(
      result,
      h("div.notice", busy("Replaying the log and recomputing the sets from the definitions…")),
    );
    await post(`${spacePath(name)}/audit`, options, null, signal).then(
      (audit) => fill(result, audit.passed ? passed(audit) : failed(audit.difference)),
      (problem) => fill(result, problemNotice(problem, "The audit could not run")),
    );
    start.ariaDisabled = null;
  }

  function passed({ version, every_version, seconds }) {
    const scope = every_version ? `at every version up to ${version}` : `at version ${version}`;
    const text = `The cache and the events equal a recomputation from the definitions ${scope} (${seconds.toFixed(2)} s).`;
    const deeper =
      !every_version && button("Check every version", () => run({ every_version: true }));
    return notice("good", "✓ Audit passed", h("p", text), h("div.actions", deeper, dismiss()));
  }

  function failed({ source, message }) {
    const repair = source === "cache" && button("Rebuild the cache", () => run({ repair: true }));
    const title = `✕ Audit failed: a difference in ${SOURCES[source]}`;
    return notice("bad", title, h("p", sentence(message)), h("div.actions", repair, dismiss()));
  }
  return { button: start, result };
}
