// The four regions' sizes. They are the chart's legend, and they filter the object table.

import { fill, h } from "./dom.js";
import { REGIONS, badge, capital, count, percent } from "./words.js";

export function regionTiles(chooseRegion) {
  let chosen = null;
  const tiles = Object.entries(REGIONS).map(([region, { meaning }]) => {
    const [size, share] = [h("strong"), h("span.muted")];
    const onclick = () => chooseRegion(region === chosen ? null : region);
    const element = h(
      "button.card.tile",
      { type: "button", title: "List only these objects", "data-region": region, onclick },
      badge(region, capital(region)),
      h("span.size", size, share),
      h("small", meaning),
    );
    return { region, element, size, share };
  });

  const hint = h(
    "p.notice",
    h(
      "span",
      "This model accepts no object into any class. Try another, or ask ",
      h("code", "roughstream evaluate"),
      " for advice.",
    ),
  );

  function update(view) {
    chosen = view.region;
    const measures = view.measuresAt(view.version);
    hint.hidden = view.measuresAt(view.latest).dependence !== 0;
    for (const { region, element, size, share } of tiles) {
      const members = measures[region];
      fill(size, count(members));
      fill(share, members > 0 && percent(members / view.entry.objects));
      element.ariaPressed = String(region === chosen);
    }
  }
  return {
    element: h(
      "div.tiles",
      tiles.map((tile) => tile.element),
    ),
    hint,
    update,
  };
}
