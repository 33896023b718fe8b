// The list of spaces.

import { RETRY_MS, get, pause } from "./api.js";
import { fill, h, inPortions, named } from "./dom.js";
import { spaceLink } from "./routes.js";
import { busy, counted, empty, problemNotice, sentence } from "./words.js";

const upload = () => h("a.button.primary", { href: "#/upload" }, "Upload a table");

export async function showHome(main, signal) {
  const [trouble, list] = [h("div"), h("div", busy("Loading the spaces…"))];
  fill(main, h("div.heading", h("h1", "Spaces"), upload()), trouble, list);
  let shown;
  while (!signal.aborted) {
    const answer = await get("spaces", {}, signal).catch((problem) => problem);
    const text = answer instanceof Error ? answer.message : JSON.stringify(answer);
    if (text !== shown) {
      fill(
        trouble,
        answer instanceof Error && problemNotice(answer, "Cannot list the spaces", true),
      );
      if (Array.isArray(answer)) refill(list, answer);
      else list.querySelector(".busy")?.remove();
    }
    shown = text;
    await pause(RETRY_MS);
  }
}

function refill(list, spaces) {
  const focused = document.activeElement.href;
  const cards = h("ul.spaces");
  fill(list, spaces.length ? [cards, inPortions(cards, spaces, card)] : nothingYet());
  [...cards.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
}

function card(space) {
  const facts = space.damaged
    ? h("p.damaged", sentence(space.damaged))
    : h(
        "p.muted",
        `${counted(space.objects, "object")} · ${counted(space.classes, "class", "classes")} · `,
        counted(space.structures, "structure"),
      );
  const title = h(
    "div.heading",
    h("h2", named(space.space)),
    h("span.version", `v${space.version}`),
  );
  return h("li", h("a.card", { href: spaceLink(space.space) }, title, facts));
}

const nothingYet = () =>
  empty(
    "No spaces yet",
    [
      "A space holds objects, their classes and a stream of attributes. Upload a table, or run ",
      h("code", "roughstream demo"),
      " in a terminal, and it will appear here.",
    ],
    upload(),
  );
