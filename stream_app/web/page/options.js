// The form for a table's options, made from the API's own description of them.

import { field, h } from "./dom.js";

const lines = (text) => text.split("\n").filter((line) => line.trim());

function control({ name, schema }) {
  const { type } = schema.anyOf?.[0] ?? schema;
  const placeholder = [schema.default ?? "automatic"].flat().join("\n");
  if (type === "array")
    return h("textarea", { name, rows: 2, placeholder: placeholder || "one on each line" });
  if (type === "boolean") {
    const usual = { true: "yes", false: "no" }[schema.default] ?? "automatic";
    const others = [
      ["yes", "true"],
      ["no", "false"],
    ].filter(([text]) => text !== usual);
    return h(
      "select",
      { name },
      [[usual, ""], ...others].map((pair) => new Option(...pair)),
    );
  }
  const step = { integer: 1, number: "any" }[type];
  return h("input", { name, placeholder, type: step ? "number" : "text", step });
}

/** Error messages name the command line's flags, so the fields carry the same names. */
const flagOf = (name) => `--${name.replaceAll("_", "-")}`;

export function optionFields(parameters) {
  const controls = new Map(parameters.map((each) => [each.name, control(each)]));
  const fields = parameters.map(({ name, description }) =>
    field(h("code", flagOf(name)), controls.get(name), description),
  );
  const element = h("details.card", h("summary", "More options"), h("div.options", fields));

  function values() {
    const given = [...controls].filter(([, { value }]) => value !== "");
    const read = (each) => (each.type === "textarea" ? lines(each.value) : each.value);
    return Object.fromEntries(given.map(([name, each]) => [name, read(each)]));
  }

  /** Opens the form at the options that a message mentions. */
  function pointAt(message) {
    const flags = message.replaceAll("--no-", "--").match(/--[a-z-]+/g) ?? [];
    for (const [name, each] of controls) {
      const label = each.parentNode;
      if (label.classList.toggle("mentioned", flags.includes(flagOf(name)))) {
        element.open = true;
        if (document.activeElement !== each) label.parentNode.prepend(label);
      }
    }
  }

  /** Puts a column into a list such as --ignore, or takes it out. Says whether it was there. */
  function list(name, column, isListed) {
    const line = /[,"]/.test(column) ? `"${column.replaceAll('"', '""')}"` : column;
    const before = lines(controls.get(name).value);
    const others = before.filter((each) => each !== line);
    controls.get(name).value = [...others, ...(isListed ? [line] : [])].join("\n");
    return others.length < before.length;
  }
  return { element, values, pointAt, list };
}
