// One object's regions, and each structure's vote on it.

import { titleOf } from "./activity.js";
import { get, spacePath } from "./api.js";
import { button, fill, h, inPortions, named, table } from "./dom.js";
import { badge, busy, count, counted, none, own, percent, problemNotice } from "./words.js";

export async function explain(main, space, object, view) {
  const content = h("div", busy("Collecting the votes…"));
  const title = h("h2", { id: "explained" }, "Object ", named(object));
  const dialog = h(
    "dialog.explanation",
    { "aria-labelledby": "explained", closedby: "any", onclose: () => dialog.remove() },
    h(
      "div.heading",
      title,
      button("Close", () => dialog.close()),
    ),
    content,
  );
  main.append(dialog);
  dialog.showModal();
  const query = { object, at: view.isPast ? view.version : null };
  await get(`${spacePath(space)}/explain`, query).then(
    (answer) => fill(content, report(answer, view.label)),
    (problem) => fill(content, problemNotice(problem, "Cannot explain this object")),
  );
}

function report(answer, label) {
  const labelling = answer.label === null ? "unlabelled" : ["labelled ", named(answer.label)];
  const opening = h("p.muted", `At version ${answer.version}, `, labelling, ".");
  if (!answer.votes.length) return [opening, h("p.nothing", "There is no structure to vote yet.")];
  if (label === null) return [opening, h("p.nothing", "There is no class to vote for yet.")];
  const models = Object.keys(answer.regions).map((model) => modelRow(answer, model, label));
  const lower = answer.votes.filter((vote) => vote.lower === label).length;
  const upper = answer.votes.filter((vote) => vote.upper.includes(label)).length;
  const votes = h("tbody");
  const more = inPortions(votes, answer.votes, (vote) => voteRow(vote, label));
  return [
    opening,
    h(
      "div.scroll",
      table(
        ["Model", ["Region for ", named(label)], "Decided as", "Last moved"],
        h("tbody", models),
      ),
    ),
    h("h3", "Votes for class ", named(label)),
    h(
      "p.muted",
      `Of ${counted(answer.votes.length, "structure")}, ${count(lower)} gave a lower vote and ${count(upper)} an upper vote.`,
    ),
    h("div.scroll.votes", table(["Structure and granule", "Share of the class", "Vote"], votes)),
    more,
  ];
}

function modelRow(answer, model, label) {
  const [region, decision] = [own(answer.regions[model], label), answer.decisions[model]];
  const moved = answer.last_moved[model];
  return h(
    "tr",
    h("th", { scope: "row" }, model, h("small", answer.reasons[model])),
    h("td", region ? badge(region) : none()),
    h("td", decision === null ? none() : named(decision)),
    h(
      "td",
      moved
        ? [`v${moved.version} `, none(titleOf({ command: moved.type, name: moved.name }))]
        : none(),
    ),
  );
}

function voteRow(vote, label) {
  const labelled = Object.values(vote.counts).reduce((sum, each) => sum + each, 0);
  const members = own(vote.counts, label) ?? 0;
  const bar = h("span");
  bar.style.width = percent(labelled && members / labelled);
  const [region, text] =
    (vote.lower === label && ["accept", "lower and upper"]) ||
    (vote.upper.includes(label) ? ["defer", "upper only"] : ["reject", "none"]);
  const remark =
    (!vote.supported && (Object.keys(vote.counts).length ? "too few labels" : "no evidence")) ||
    (vote.alone && "rests on its own label alone") ||
    (![null, label].includes(vote.lower) && ["lower vote for ", named(vote.lower)]);
  return h(
    "tr",
    h("th", { scope: "row" }, named(vote.structure), h("small", named(vote.granule))),
    h("td", h("span.share", bar), h("small", `${count(members)} of ${count(labelled)}`)),
    h("td", badge(region, text), remark && h("small", remark)),
  );
}
