// The regions and the measures across versions, drawn by Chart.js.

import { titleOf } from "./activity.js";
import { fill, h } from "./dom.js";
import { REGIONS, capital, count } from "./words.js";

const MEASURES = {
  dependence: { dash: [], meaning: "accepted share, all classes" },
  roughness: { dash: [5, 4], meaning: "deferred share of upper set" },
};
// More bars than this would be thinner than a pixel or two.
const MOST_BARS = 200;
const darkness = matchMedia("(prefers-color-scheme: dark)");

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** Conflict is hatched, so that it does not rest on colour alone. */
function hatched() {
  const pen = h("canvas", { width: 8, height: 8 }).getContext("2d");
  Object.assign(pen, { fillStyle: colour("conflict"), strokeStyle: "#ffffffb0", lineWidth: 1.5 });
  pen.fillRect(0, 0, 8, 8);
  pen.stroke(new Path2D("M-2 2l4-4M0 8l8-8M6 10l4-4"));
  return pen.createPattern(pen.canvas, "repeat");
}

/** Evenly spaced versions, always with the latest and the one in view. */
function sampled({ oldest, latest, version }) {
  const step = Math.ceil((latest - oldest + 1) / MOST_BARS);
  const length = Math.ceil((latest - oldest + 1) / step);
  const spaced = Array.from({ length }, (_, index) => oldest + index * step);
  return [...new Set([...spaced, version, latest])].sort((a, b) => a - b);
}

export function chartCards(go, signal) {
  let [view, numbers, charts] = [null, [], []];
  const canvases = [h("canvas", { role: "img" }), h("canvas", { role: "img" })];
  const readings = Object.keys(MEASURES).map(() => h("strong"));
  const note = h("small");

  // Veils the versions after the one in view.
  const future = {
    id: "future",
    afterDatasetsDraw({ ctx, chartArea: { top, right, height, width }, scales }) {
      if (!view.isPast) return;
      const edge =
        scales.x.getPixelForValue(numbers.indexOf(view.version)) + width / numbers.length / 2;
      ctx.save();
      Object.assign(ctx, { fillStyle: colour("card"), globalAlpha: 0.72 });
      ctx.fillRect(edge, top - 3, right - edge, height + 6);
      Object.assign(ctx, { fillStyle: colour("text"), globalAlpha: 1 });
      ctx.fillRect(edge - 1, top, 2, height);
      ctx.restore();
    },
  };

  function chart(canvas, type, datasets, y) {
    const title = ([{ label }]) =>
      `Version ${label} · ${h("p", titleOf(view.entryAt(label))).textContent.slice(0, 40)}`;
    const ticks = { color: colour("muted"), maxRotation: 0, autoSkipPadding: 18, maxTicksLimit: 9 };
    const axis = { stacked: type === "bar", border: { display: false } };
    return new Chart(canvas, {
      type,
      data: { datasets },
      plugins: [future],
      options: {
        locale: "en",
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        onClick: (_, [hit]) => hit && go(numbers[hit.index]),
        plugins: { legend: { display: false }, tooltip: { callbacks: { title } } },
        scales: {
          x: { ...axis, ticks, offset: true, grid: { display: false } },
          y: {
            ...axis,
            ...y,
            min: 0,
            ticks: { ...ticks, maxTicksLimit: 6, ...y.ticks },
            grid: { color: colour("line") },
          },
        },
      },
    });
  }

  function create() {
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    const bars = Object.keys(REGIONS).map((key) => {
      const paint = key === "conflict" ? hatched() : colour(key);
      const shape = { categoryPercentage: 1, maxBarThickness: 90 };
      return { key, label: capital(key), backgroundColor: paint, ...shape };
    });
    const lines = Object.entries(MEASURES).map(([key, { dash }]) => {
      const paint = { borderColor: colour(key), backgroundColor: colour(key) };
      return { key, label: capital(key), borderDash: dash, borderWidth: 2, clip: 5, ...paint };
    });
    const ticks = { precision: 0, includeBounds: false, callback: count };
    return [
      chart(canvases[0], "bar", bars, { ticks }),
      chart(canvases[1], "line", lines, { max: 1 }),
    ];
  }

  function destroy() {
    for (const each of charts.splice(0)) each.destroy();
  }
  signal.addEventListener("abort", destroy);
  darkness.addEventListener("change", () => (destroy(), view && update(view)), { signal });

  function update(next) {
    view = next;
    if (view.isBare) return;
    if (!charts.length) charts = create();
    numbers = sampled(view);
    const series = numbers.map(view.measuresAt);
    const most = Math.max(1, ...numbers.map((number) => view.entryAt(number).objects));
    charts[0].options.scales.y.max = most;
    const isSparse = numbers.length <= 60;
    for (const each of charts) {
      each.data.labels = numbers.map(String);
      for (const dataset of each.data.datasets) {
        dataset.data = series.map((measures) => measures[dataset.key] ?? null);
        dataset.barPercentage = isSparse ? 0.88 : 1;
        dataset.pointRadius = numbers.length <= 16 ? 3 : 0;
      }
      each.update();
    }
    describe(view.measuresAt(view.version));
  }

  function describe(measures) {
    const said = (keys, format) => keys.map((key) => `${key} ${format(measures[key])}`).join(", ");
    const decimal = (value) => value?.toFixed(3) ?? "–";
    const now = `by version. At version ${view.version}:`;
    canvases[0].ariaLabel = `Regions ${now} ${said(Object.keys(REGIONS), count)}`;
    canvases[1].ariaLabel = `Measures ${now} ${said(Object.keys(MEASURES), decimal)}`;
    Object.keys(MEASURES).forEach((key, index) => fill(readings[index], decimal(measures[key])));
    const isSampled = numbers.length < view.versions.length;
    fill(
      note,
      isSampled
        ? `showing ${numbers.length} of ${count(view.versions.length)} versions`
        : "click a bar to go to its version",
    );
  }

  const legend = Object.entries(MEASURES).map(([key, { meaning }], index) =>
    h("div", h(`h2.reading.${key}`, capital(key), readings[index]), h("small", meaning)),
  );
  const element = h(
    "div.charts",
    h(
      "section.card",
      h("div.heading", h("div", h("h2", "Regions by version"), note)),
      h("div.plot", canvases[0]),
    ),
    h("section.card", h("div.heading", legend), h("div.plot", canvases[1])),
  );
  return { element, update };
}
