// The feed: what each command changed for the chosen model and class, or why it was rejected.

import { button, changeDetector, fill, h, named } from "./dom.js";
import { REGIONS, badge, count, counted, own, sentence, signed } from "./words.js";

const PORTION = 50;
const DONE = {
  create_space: "Created the space",
  restore_space: "Imported the space",
  delete_space: "Deleted the space",
  make_checkpoint: "The oldest version that is kept",
  add_structure: "Added",
  replace_structure: "Replaced",
  remove_structure: "Removed",
  upsert: "Upserted records",
  label_objects: "Changed labels",
  add_objects: "Added objects",
  remove_objects: "Removed objects",
  put_model: "Put the model",
  remove_model: "Removed the model",
};

export const titleOf = ({ command, name }) => [DONE[command], name !== null && [" ", named(name)]];

function movement(side, { added, removed }) {
  const parts = [added && `gained ${count(added)}`, removed && `lost ${count(removed)}`];
  return `the ${side} set ${parts.filter(Boolean).join(" and ")}`;
}

const when = ({ time }) =>
  time && h("time.muted", { datetime: time, title: time }, new Date(time).toLocaleString());

function changed(outcome, view, go) {
  const { version, command, objects, joined, left } = outcome;
  const [before, after] = [view.measuresAt(version - 1), view.measuresAt(version)];
  if (command === "delete_space") return h("li", h("div", when(outcome), h("strong", DONE[command])));
  const moved = Object.entries(own(outcome.moved[view.model], view.label) ?? {});
  const shifts = Object.keys(REGIONS)
    .map((region) => [region, (after[region] ?? 0) - (before[region] ?? 0)])
    .filter(([, shift]) => shift);
  const effect = moved.map(([side, counts]) => movement(side, counts)).join("; ");
  const moves = [joined && `${count(joined)} joined`, left && `${count(left)} left`].filter(Boolean);
  const detail = command === "upsert" ? ` (${moves.join(", ")})` : "";
  const size = moves.length > 0 && `Now ${counted(objects, "object")}${detail}. `;
  const text =
    command === "create_space"
      ? `${counted(objects, "object")}, waiting for structures.`
      : [size, sentence(effect || "neither set changed")];
  return h(
    "li",
    { "data-version": version },
    h(
      "button.version",
      { type: "button", "aria-label": `Go to version ${version}`, onclick: () => go(version) },
      `v${version}`,
    ),
    h(
      "div",
      when(outcome),
      h("strong", titleOf(outcome)),
      h("p.muted", text),
      h(
        "p.shifts",
        shifts.map(([region, shift]) => badge(region, `${signed(shift)} ${region}`)),
      ),
    ),
  );
}

function unchanged(outcome) {
  const { type, command, name, version, message } = outcome;
  const subject = [
    command === null ? "a command" : named(command),
    name !== null && [" ", named(name)],
  ];
  const [sign, title, text] =
    type === "rejected"
      ? ["!", "Rejected ", sentence(message)]
      : ["=", "Already had ", `The same command made version ${version}, so nothing changed.`];
  const words = h("div", when(outcome), h("strong", title, subject), h("p.muted", text));
  return h(`li.${type}`, h("span.version", { "aria-hidden": "true" }, sign), words);
}

export function activityCard(go) {
  let [view, drawn, wanted] = [null, 0, PORTION];
  const [isNewStory, isNewVersion] = [changeDetector(), changeDetector()];
  const [list, scope] = [h("ol.feed"), h("span.muted")];
  const earlier = button("Show earlier", () => {
    const start = view.outcomes.length - list.children.length;
    list.append(...items(Math.max(0, start - PORTION), start));
    wanted += PORTION;
    update(view);
  });
  const scroller = h("div.scroll", list, earlier);
  const element = h(
    "section.card.activity",
    h("div.heading", h("h2", "What changed"), scope),
    scroller,
  );

  const items = (start, end) =>
    view.outcomes
      .slice(start, end)
      .reverse()
      .map((outcome) =>
        outcome.moved ? changed(outcome, view, go) : unchanged(outcome),
      );

  // New items go on top of the old ones, which keeps the focus and the place in the list.
  function update(next) {
    view = next;
    const { outcomes, model, label } = view;
    if (isNewStory(outcomes, model, label)) {
      fill(list);
      drawn = 0;
    }
    list.prepend(...items(Math.max(drawn, outcomes.length - wanted)));
    while (list.children.length > wanted) list.lastChild.remove();
    drawn = outcomes.length;
    for (const item of list.children) {
      item.ariaCurrent =
        view.isPast && Number(item.dataset.version) === view.version ? "true" : null;
    }
    if (isNewVersion(view.isPast && view.version, model, label)) {
      scroller.scrollTop = list.querySelector("[aria-current]")?.offsetTop ?? 0;
    }
    fill(scope, label !== null && ["for class ", named(label)]);
    earlier.hidden = outcomes.length <= wanted;
    element.hidden = !outcomes.length;
  }
  return { element, update };
}
