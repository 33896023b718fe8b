// Follows a space's feed, which has every version's measures and no id lists.

import { Problem, RETRY_MS, disconnected, open, pause, spacePath } from "./api.js";

/** EventSource cannot send the token, so the stream is read with fetch. */
async function* serverEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { done, value } = await reader.read().catch(() => ({ done: true }));
    if (done) throw disconnected();
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const event = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s)));
      if (event.data) yield { ...event, data: JSON.parse(event.data) };
    }
  }
}

/** `versions` are consecutive from the oldest, and `outcomes` has the rejections too. */
export class History {
  outcomes = [];
  versions = [];
  isLoaded = false;
  problem = null;
  #connection = new AbortController();
  #lastId = null;
  #label = null;

  constructor(name, onChange, signal) {
    Object.assign(this, { name, onChange, signal });
    // A browser allows a server only six connections, so a hidden tab gives its own up.
    document.addEventListener("visibilitychange", () => this.#connect(), { signal });
    signal.addEventListener("abort", () => this.#connection.abort());
    this.#connect();
  }

  /** In a space with many classes, the feed describes one at a time. */
  describe(label) {
    if (label === this.#label || !this.versions.some((version) => version.partial)) return;
    [this.#label, this.#lastId] = [label, null];
    this.#connect();
  }

  async #connect() {
    this.#connection.abort();
    const { signal } = (this.#connection = new AbortController());
    while (!signal.aborted && !(document.hidden && this.isLoaded)) {
      const problem = await this.#read(signal).catch((error) => error);
      if (signal.aborted) return;
      // The server that answers next may have another log, so start from the beginning.
      [this.problem, this.#lastId] = [problem, null];
      this.onChange();
      if (!problem.passes && problem.code !== "gone") return;
      await pause(RETRY_MS);
    }
  }

  async #read(signal) {
    const headers = this.#lastId ? { "Last-Event-ID": this.#lastId } : {};
    const path = `${spacePath(this.name)}/feed`;
    const response = await open(path, { class: this.#label }, { headers, signal });
    let { outcomes, versions } = this.#lastId ? this : { outcomes: [], versions: [] };
    let lastId = this.#lastId;
    for await (const { event, id, data } of serverEvents(response)) {
      if (signal.aborted) return;
      if (event === "problem") {
        if (!this.isLoaded)
          Object.assign(this, { outcomes, versions, isLoaded: versions.length > 0 });
        throw new Problem(data);
      }
      if (event === "current") {
        Object.assign(this, { outcomes, versions, isLoaded: true, problem: null });
      } else if (data.type === "changed" && data.command === "delete_space") {
        const isShown = outcomes === this.outcomes;
        [lastId, outcomes, versions] = [id, [data], []];
        if (isShown) Object.assign(this, { outcomes, versions });
      } else {
        lastId = id;
        const isVersion = data.type === "changed" || (data.type === "checkpoint" && !versions.length);
        if (isVersion || data.type !== "checkpoint") outcomes.push(data);
        if (isVersion) versions.push(data);
      }
      if (outcomes === this.outcomes) {
        this.#lastId = lastId;
        this.onChange();
        if (document.hidden) this.#connection.abort();
      }
    }
  }
}
