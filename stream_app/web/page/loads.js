// A table that is streaming in. It outlives the upload form, so the space's view can show it.

import { fill, h } from "./dom.js";
import { count, counted, problemNotice } from "./words.js";

const loads = new Map();

/** The load takes the space from version `start` through one more for each of its `structures`. */
export const trackLoad = (name, request, start, structures) =>
  loads.set(name, { request, start, structures });

export function loadProgress(name, redraw) {
  const element = h("div");
  let load = loads.get(name);
  loads.delete(name);
  load?.request
    .then(
      () => fill(element),
      (problem) => fill(element, problemNotice(problem, "The load stopped")),
    )
    .then(() => ((load = null), redraw()));

  function update({ oldest, latest }) {
    if (!load) return;
    const value = Math.min(Math.max(0, latest - Math.max(oldest, load.start)), load.structures);
    const text = `Streaming in: ${count(value)} of ${counted(load.structures, "structure")}`;
    fill(
      element,
      h("label.notice", h("strong", text), h("progress", { value, max: load.structures })),
    );
  }
  return { element, update };
}
