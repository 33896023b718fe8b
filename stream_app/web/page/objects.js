// The object table. The server searches and pages, so its cost here is that of one page.

import { RETRY_MS, get, newestOnly, spacePath } from "./api.js";
import { button, changeDetector, fill, h, named, offer, table } from "./dom.js";
import { REGIONS, badge, busy, capital, count, none, problemNotice } from "./words.js";

const PAGE = 10;
const FILTERS = [["", "All regions"], ...Object.keys(REGIONS).map((each) => [each, capital(each)])];

export function objectsCard(name, choose, explain, signal) {
  let [view, offset, total] = [null, 0, 0];
  const [isNewFilter, isNewPage] = [changeDetector(), changeDetector()];
  const regionHeading = h("span", "Region");
  const search = h("input", {
    type: "search",
    placeholder: "Search by id",
    "aria-label": "Search by id",
    maxlength: 500,
    oninput: () => update(view),
  });
  const regions = h("select", {
    "aria-label": "Region",
    onchange: () => choose({ region: regions.value || null }),
  });
  const [rows, message, range] = [
    h("tbody"),
    h("div", busy("Loading the objects…")),
    h("span.muted"),
  ];
  const turn = (step) => () => {
    if (offset + step >= 0 && offset + step < total) offset += step;
    update(view);
  };
  const [previous, next] = [button("Previous", turn(-PAGE)), button("Next", turn(PAGE))];
  const grid = table(["Object", "Label", regionHeading, "Decided as"], rows);
  const pager = h("div.heading.pager", { hidden: true }, range, h("div.actions", previous, next));
  const element = h(
    "section.card.objects",
    h("div.heading", h("h2", "Objects"), h("div.actions", search, regions)),
    h("div.scroll", grid, message),
    pager,
  );

  const load = newestOnly(async (query, isNewest) => {
    const answer = await get(`${spacePath(name)}/objects`, query, signal).catch((error) => error);
    if (signal.aborted) return;
    if (answer instanceof Error) fail(answer, isNewest());
    else show(answer, query);
    element.ariaBusy = String(!isNewest());
  }, 80);

  function fail(problem, isNewest) {
    if (problem.passes) setTimeout(() => update(view, true), RETRY_MS);
    // The page as a whole already says when the server is gone.
    if (!isNewest || problem.code === "disconnected") return;
    fill(rows);
    fill(message, problemNotice(problem, "Cannot list the objects", problem.passes));
    pager.hidden = true;
  }

  function show(page, query) {
    total = page.total;
    fill(regionHeading, "Region", query.class !== null && [" for ", named(query.class)]);
    const focused = rows.contains(document.activeElement) && document.activeElement.textContent;
    fill(rows, page.rows.map(row));
    [...rows.querySelectorAll("button")].find((each) => each.textContent === focused)?.focus();
    fill(message, !total && h("p.nothing", "No objects match."));
    const span = `${count(query.offset + 1)}–${count(query.offset + page.rows.length)}`;
    fill(range, `${span} of ${count(total)} at version ${page.version}`);
    pager.hidden = !total;
    previous.ariaDisabled = String(!query.offset);
    next.ariaDisabled = String(query.offset + PAGE >= total);
    if (offset && offset >= total) {
      offset = 0;
      update(view);
    }
  }

  const row = ({ object, label, region, decision }) =>
    h(
      "tr",
      { onclick: () => explain(object) },
      h(
        "th",
        { scope: "row" },
        h("button.link", { type: "button", title: "Show the votes" }, named(object)),
      ),
      h("td", label === null ? none("unlabelled") : named(label)),
      h("td", region ? badge(region) : none()),
      h(
        "td",
        decision === null ? none() : named(decision),
        ![null, label].includes(decision) && label !== null && h("small.differs", "≠ label"),
      ),
    );

  function update(latest, again = false) {
    view = latest;
    offer(regions, FILTERS, view.region ?? "");
    const filters = {
      model: view.model,
      class: view.label,
      region: view.region,
      search: search.value,
    };
    if (isNewFilter(...Object.values(filters))) offset = 0;
    const query = { ...filters, offset, limit: PAGE, at: view.isPast ? view.version : null };
    if (!isNewPage(...Object.values(query), view.entry) && !again) return;
    if (!again) element.ariaBusy = "true";
    load(query);
  }
  return { element, update };
}
