// Builds elements. Strings become text nodes, so nothing from a user is ever parsed as HTML.

/** `h("p.a.b", {onclick, hidden: true}, ...children)`. Null and false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (isShown(value)) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

const isShown = (value) => value !== null && value !== undefined && value !== false;

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (isShown(child)) element.append(child);
  return element;
}

/** A user's text, set apart so that its writing direction cannot reorder the words around it. */
export const named = (text) => h("bdi.name", text);

export const button = (label, onclick, kind = "plain") =>
  h(`button.${kind}`, { type: "button", onclick }, label);

export const field = (label, control, help) =>
  h("label.field", h("span", label), control, help && h("small", help));

export const table = (headings, body) =>
  h(
    "table",
    h(
      "thead",
      h(
        "tr",
        headings.map((text) => h("th", { scope: "col" }, text)),
      ),
    ),
    body,
  );

/** `choices` are pairs of value and text. An open list stays open if they have not changed. */
export function offer(select, choices, chosen) {
  const signature = JSON.stringify(choices);
  if (select.offered !== signature) {
    fill(
      select,
      choices.map(([value, text]) => new Option(text, value)),
    );
    select.offered = signature;
  }
  select.value = chosen;
}

/** Appends rows a hundred at a time, with a button for the next hundred. */
export function inPortions(body, items, toRow) {
  let shown = 0;
  const more = button("Show more", () => extend());
  function extend() {
    body.append(...items.slice(shown, (shown += 100)).map(toRow));
    more.hidden = shown >= items.length;
  }
  extend();
  return more;
}

/** Returns a function that says whether its arguments differ from those of its last call. */
export function changeDetector() {
  let last = null;
  return (...values) => {
    const differs = !last || values.some((value, index) => value !== last[index]);
    last = values;
    return differs;
  };
}
