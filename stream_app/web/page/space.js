// One space: holds what is chosen, and hands every part the same view of it.

import { activityCard } from "./activity.js";
import { RETRY_MS, get, newestOnly, spacePath } from "./api.js";
import { auditControls } from "./audit.js";
import { chartCards } from "./charts.js";
import { changeDetector, field, fill, h, named, offer } from "./dom.js";
import { explain } from "./explanation.js";
import { History } from "./history.js";
import { loadProgress } from "./loads.js";
import { objectsCard } from "./objects.js";
import { spaceLink, uploadLink } from "./routes.js";
import { regionTiles } from "./tiles.js";
import { timeline } from "./timeline.js";
import { viewOf } from "./view.js";
import { busy, counted, empty, problemNotice } from "./words.js";

export function showSpace(main, name, query, signal) {
  const at = /^[1-9]\d*$/.test(query.at) ? Number(query.at) : null;
  const chosen = { model: query.model, label: query.class, at, region: null };
  let [summary, view, frame] = [null, null, null];

  function redraw() {
    frame ??= requestAnimationFrame(() => {
      frame = null;
      if (!signal.aborted) draw();
    });
  }
  // Browsers refuse to change the address as often as a slider moves.
  const remember = newestOnly(async ({ model, label, at }) => {
    if (!signal.aborted)
      history.replaceState(null, "", spaceLink(name, { model, class: label, at }));
  }, 300);
  function choose(change) {
    remember(Object.assign(chosen, change));
    draw();
  }
  const readSummary = newestOnly(async () => {
    const answer = await get(`${spacePath(name)}/summary`, {}, signal).catch((error) => error);
    if (!(answer instanceof Error)) summary = answer;
    else if (answer.passes && !signal.aborted) setTimeout(readSummary, RETRY_MS);
    redraw();
  }, 0);

  const log = new History(name, redraw, signal);
  const go = (version) =>
    choose({ at: version === null || version >= view.latest ? null : version });
  const models = h("select", { onchange: () => choose({ model: models.value }) });
  const classes = h("select", { onchange: () => choose({ label: classes.value }) });
  const [facts, status, trouble, body] = [h("p.muted"), h("span.status"), h("div"), h("div")];
  const audit = auditControls(name, signal);
  const progress = loadProgress(name, redraw);
  const tiles = regionTiles((region) => {
    choose({ region });
    if (region) objects.element.scrollIntoView({ block: "nearest" });
  });
  const charts = chartCards(go, signal);
  const slider = timeline(go, signal);
  const activity = activityCard(go);
  const objects = objectsCard(name, choose, (id) => explain(main, name, id, view), signal);
  const add = () => h("a.button", { href: uploadLink({ into: name }) }, "Add columns");
  const actions = h("div.actions", add(), audit.button);
  const choices = h(
    "div.card.choices",
    field("Model", models),
    field("Class", classes),
    slider.element,
  );
  const [overview, lists] = [h("div", tiles.element, charts.element, tiles.hint), h("div.lists")];
  const screens = {
    loading: () => busy("Reading the space's history…"),
    absent: () => [
      empty(
        "No such space yet",
        "This page will follow it as soon as it is created.",
        h("a.button.primary", { href: uploadLink({ name }) }, "Upload a table"),
      ),
      activity.element,
    ],
    bare: () => [
      empty("No structures yet", "The regions appear when the first attribute arrives.", add()),
      fill(lists, activity.element, objects.element),
    ],
    full: () => [choices, overview, fill(lists, activity.element, objects.element)],
  };
  const title = h("div", h("div.title", h("h1", named(name)), status), facts);
  fill(main, h("div.heading", title, actions), trouble, progress.element, audit.result, body);

  const [isNewScreen, isNewProblem, hasNewClasses] = Array.from({ length: 3 }, changeDetector);
  function draw() {
    view = viewOf(log, summary, chosen);
    const screen = screenOf(log, view);
    if (isNewScreen(screen)) fill(body, screens[screen]());
    body.hidden = screen === "loading" && log.problem !== null;
    actions.hidden = !view.latest && log.problem?.code !== "damaged_log";
    if (isNewProblem(log.problem?.message)) {
      fill(
        trouble,
        log.problem && problemNotice(log.problem, "Cannot follow this space", log.problem.passes),
      );
    }
    showStatus(status, log, view);
    progress.update(view);
    activity.update(view);
    if (!view.latest) return;
    // Only these commands change the classes, and none changes the settings.
    const relabelled = log.versions.findLast((each) => !each.command.endsWith("_structure"));
    if (hasNewClasses(relabelled)) readSummary();
    log.describe(view.label);
    fill(facts, factsOf(view, summary));
    offer(
      models,
      view.models.map((model) => [model, model]),
      view.model,
    );
    offer(
      classes,
      view.classes.map((label) => [label, label]),
      view.label,
    );
    for (const part of [tiles, charts, slider, objects]) part.update(view);
  }
  draw();
}

function screenOf(log, view) {
  if (!log.isLoaded) return "loading";
  if (!view.latest) return "absent";
  return view.isBare ? "bare" : "full";
}

function showStatus(status, log, view) {
  const [kind, text] =
    (log.problem && ["off", log.problem.passes ? "Reconnecting" : "Stopped"]) ||
    (!log.isLoaded && ["off", "Connecting"]) ||
    (view.isPast ? ["past", `Viewing version ${view.version}`] : ["live", "Live"]);
  Object.assign(status, { className: `status ${kind}`, textContent: text });
}

function factsOf({ versions, oldest, version, entry, classes }, summary) {
  const times = (command) =>
    versions.slice(0, version - oldest + 1).filter((each) => each.command === command).length;
  const structures = (versions[0].structures ?? 0) + times("add_structure");
  const facts = [
    counted(entry.objects, "object"),
    counted(classes.length, "class", "classes"),
    counted(structures - times("remove_structure"), "structure"),
    summary && `beta ${summary.beta}`,
    summary?.min_support > 1 && `min_support ${summary.min_support}`,
  ];
  return facts.filter(Boolean).join(" · ");
}
