// How each column of an uploaded table will be read.

import { h, inPortions, named, table } from "./dom.js";
import { counted, none } from "./words.js";

const KINDS = {
  number: "Numbers",
  text: "Categories",
  boolean: "True or false",
  interval: "Intervals",
};

export function previewCard(preview, id, toggle) {
  const uses = Map.groupBy(
    preview.structures.flatMap((structure) =>
      Object.entries(structure.kinds).map(([column, kind]) => ({ column, kind, structure })),
    ),
    (use) => use.column,
  );

  function row({ name, examples }) {
    const role =
      (name === preview.decision && "The decision") || (name === id && "The objects' ids");
    const used = uses.get(name);
    const onchange = (event) => toggle(name, event.target.checked);
    const box = { type: "checkbox", "aria-label": `Use ${name}`, checked: Boolean(used), onchange };
    const unused = none(preview.problem ? "–" : "Left out");
    return h(
      "tr",
      h("td", !role && !preview.problem && h("input", box)),
      h("th", { scope: "row" }, named(name)),
      h("td", role ? h("strong", role) : used ? reading(used) : unused),
      h(
        "td.muted",
        examples.map((text, index) => [index > 0 && " · ", named(text)]),
      ),
    );
  }

  const body = h("tbody");
  const more = inPortions(body, preview.columns, row);
  const size = `${counted(preview.rows, "row")} · ${counted(preview.columns.length, "column")}`;
  return h(
    "section.card.preview",
    h("div.heading", h("h2", "How the columns will be read"), h("span.muted", size)),
    preview.notes.length > 0 &&
      h(
        "ul.notes",
        preview.notes.map((note) => h("li", note)),
      ),
    h("div.scroll", table(["Use", "Column", "Read as", "First values"], body)),
    more,
  );
}

function reading([{ column, kind, structure }, ...others]) {
  const place = others.length ? counted(others.length + 1, "structure") : named(structure.name);
  const isAlone = !others.length && structure.name === column;
  return [
    KINDS[kind],
    !isAlone && [" in ", place],
    !others.length && none(`: ${structure.note.replace(/^intervals, /, "")}`),
  ];
}
