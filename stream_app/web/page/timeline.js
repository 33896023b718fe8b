// The version slider, and a button that plays the versions in order.

import { titleOf } from "./activity.js";
import { button, fill, h } from "./dom.js";
import { count } from "./words.js";

const STEP_MS = 350;
const MOST_STEPS = 60;

export function timeline(go, signal) {
  let [view, player] = [null, null];
  const caption = h("span.caption");
  const slider = h("input", {
    type: "range",
    "aria-label": "Version",
    oninput: () => jump(slider.valueAsNumber),
  });
  const play = button("Replay", () => (player ? stop() : start()));
  const latest = button("Latest", () => jump(null));

  function jump(version) {
    stop();
    go(version);
  }
  function start() {
    if (!view.isPast) go(view.oldest);
    play.textContent = "Pause";
    player = setInterval(() => {
      go(view.version + Math.ceil(view.versions.length / MOST_STEPS));
      if (!view.isPast) stop();
    }, STEP_MS);
  }
  function stop() {
    clearInterval(player);
    player = null;
    play.textContent = "Replay";
  }
  signal.addEventListener("abort", stop);

  function update(next) {
    view = next;
    Object.assign(slider, { min: view.oldest, max: view.latest, value: view.version });
    fill(
      caption,
      `Version ${count(view.version)} of ${count(view.latest)} · `,
      titleOf(view.entry),
    );
    slider.ariaValueText = caption.textContent;
    latest.ariaDisabled = String(!view.isPast);
  }
  return { element: h("div.timeline", h("div.field", caption, slider), play, latest), update };
}
