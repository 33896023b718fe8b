// Choose a table, see how it will be read, and stream it into a new space or an existing one.

import { get, newestOnly, pause, postFile, spacePath } from "./api.js";
import { field, fill, h, named, offer } from "./dom.js";
import { trackLoad } from "./loads.js";
import { optionFields } from "./options.js";
import { previewCard } from "./preview.js";
import { spaceLink } from "./routes.js";
import { busy, counted, problemNotice } from "./words.js";

const ON_THE_FORM = ["filename", "decision", "id", "beta"];

export async function showUpload(main, { into, name }, signal) {
  const heading = h(
    "div.heading",
    h("h1", into ? ["Add columns to ", named(into)] : "Upload a table"),
  );
  const route = into ? "columns" : "table";
  fill(main, heading, busy("Loading the form…"));
  const api = await get("openapi.json", {}, signal).catch((problem) => problem);
  if (signal.aborted) return;
  if (api instanceof Error) return fill(main, heading, problemNotice(api, "Cannot show the form"));
  const { parameters } = api.paths[`/api/spaces/{space}/${route}`].post;
  const options = optionFields(
    parameters.filter((each) => each.in === "query" && !ON_THE_FORM.includes(each.name)),
  );
  fill(main, heading, uploadForm({ into, name, route, options }, signal));
}

function uploadForm({ into, name, route, options }, signal) {
  let [file, plan, isSending] = [null, null, false];
  const space = h("input", { required: true, maxlength: 500, value: into ?? name });
  const [decision, id] = [h("select"), h("select")];
  const beta = h("input", {
    type: "number",
    min: 0,
    max: 0.499,
    step: "any",
    value: 0.1,
    required: true,
  });
  const send = h("button.primary", "Load");
  const [trouble, columns] = [h("div"), h("div")];
  const settings = h(
    "div.card.settings",
    !into && field("Space", space, "A name for the new space"),
    !into && field("Decision", decision, "The column of classes"),
    field("Object ids", id, into ? "Matches rows to objects (--id)" : "Names the rows (--id)"),
    !into && field("Beta", beta, "Share of exceptions allowed"),
    send,
  );
  const rest = h(
    "div",
    { hidden: true, onchange: refresh },
    settings,
    trouble,
    options.element,
    columns,
  );

  const query = () => ({
    ...options.values(),
    ...(into ? {} : { decision: decision.value || null, beta: beta.value || null }),
    id: id.value || null,
    filename: file.name,
  });

  function complain(problem, title) {
    fill(trouble, problem && problemNotice(problem, title));
    options.pointAt(problem?.message ?? "");
  }

  const check = newestOnly(async (_, isNewest) => {
    const path = "tables/preview";
    const answer = await postFile(path, { ...query(), space: into }, file, signal).catch(
      (error) => error,
    );
    if (!isNewest()) return;
    columns.ariaBusy = "false";
    if (answer instanceof Error) {
      fill(columns);
      return complain(answer, "Cannot read this table");
    }
    const names = answer.columns.map((column) => [column.name, column.name]);
    // Other options can give the columns other names.
    const lost = [decision, id].filter(
      ({ value }) => value && !names.some(([each]) => each === value),
    );
    offer(decision, names, answer.decision ?? decision.value);
    offer(id, [["", into ? "In row order" : "Row numbers"], ...names], id.value || (answer.id ?? ""));
    if (lost.length) return (lost.forEach((select) => (select.value = "")), refresh());
    const focused = document.activeElement.ariaLabel;
    fill(columns, previewCard(answer, id.value, toggle));
    [...columns.querySelectorAll("input")].find((box) => box.ariaLabel === focused)?.focus();
    complain(answer.problem && { message: answer.problem }, "Cannot load the table as it is");
    plan = answer.problem ? null : answer;
    send.disabled = !plan;
    if (plan) send.textContent = `Load ${counted(plan.structures.length, "structure")}`;
  }, 50);

  function refresh(event) {
    if (event?.target === space || isSending) return;
    [send.disabled, send.textContent, columns.ariaBusy] = [true, "Load", "true"];
    if (!columns.children.length) fill(trouble, busy("Reading the table…"));
    check();
  }

  function toggle(column, isUsed) {
    const undone = options.list(isUsed ? "ignore" : "keep", column, false);
    if (!undone) options.list(isUsed ? "keep" : "ignore", column, true);
  }

  function take(chosen) {
    if (!chosen || isSending) return;
    const stem = (each) => each?.name.replace(/(?<=.)\.[^.]*$/, "");
    if (!into && ["", stem(file)].includes(space.value)) space.value = stem(chosen);
    [file, rest.hidden] = [chosen, false];
    fill(columns);
    refresh();
  }

  async function onsubmit(event) {
    event.preventDefault();
    [isSending, send.disabled] = [true, true];
    fill(trouble, busy("Sending the table…"));
    const problem = await load(space.value, route, query(), file, plan, signal).catch(
      (error) => error,
    );
    [isSending, send.disabled] = [false, false];
    complain(problem, "The table was not loaded");
  }
  return h("form", { onsubmit }, dropZone(take), rest);
}

/** Goes to the space as soon as it moves, so that the rest can be watched from there. */
async function load(name, route, query, file, plan, signal) {
  const version = async () =>
    (await get("spaces", {}, signal)).find((each) => each.space === name)?.version ?? 0;
  const start = await version();
  const request = postFile(`${spacePath(name)}/${route}`, query, file);
  while (!(await Promise.race([request, pause(300)])) && (await version()) === start);
  if (signal.aborted) return;
  trackLoad(name, request, start || 1, plan.structures.length);
  location.hash = spaceLink(name);
}

function dropZone(take) {
  const title = h("strong", "Choose a table, or drop one here");
  const help = h("span.muted", "CSV, TSV, Excel, Parquet or ARFF, with one row for each object");
  // The input covers the zone, so the browser itself handles the drop and the keyboard.
  const input = h("input", { type: "file", "aria-label": "Table", title: "" });
  input.addEventListener("change", () => {
    const [file] = input.files;
    if (!file) return;
    fill(title, named(file.name));
    fill(help, "Choose or drop another to replace it");
    take(file);
    // Choosing the same file again, after mending it, must count as a change.
    input.value = "";
  });
  return h("div.drop", title, help, input);
}
