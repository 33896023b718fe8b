// Talks to the server. Every failure becomes a Problem with the server's code and message.

export class Problem extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }

  /** Whether the same request may work in a moment. */
  get passes() {
    return ["disconnected", "rebuilding", "unavailable"].includes(this.code);
  }
}

export const disconnected = () =>
  new Problem({ code: "disconnected", message: "the server does not answer" });

export const RETRY_MS = 1500;

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Browsers resolve "." and ".." in a path, so the API spells them "@." and "@..". */
export const spacePath = (name) =>
  `spaces/${/^\.\.?$/.test(name) ? `@${name}` : encodeURIComponent(name)}`;

export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    [value ?? []].flat().map((each) => [key, each]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export async function open(path, query, { headers = {}, ...options }) {
  const token = sessionStorage.getItem("token");
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(`api/${path}${queryString(query)}`, { headers, ...options }).catch(
    () => Promise.reject(disconnected()),
  );
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const code = response.status > 500 ? "unavailable" : "failed";
  const unexplained = { code, message: `the server answered with status ${response.status}` };
  throw new Problem(await response.json().catch(() => unexplained));
}

async function json(path, query, options) {
  const response = await open(path, query, options);
  return response.json().catch(() => Promise.reject(disconnected()));
}

export const get = (path, query, signal) => json(path, query, { signal });

export const post = (path, query, body, signal) =>
  json(path, query, { method: "POST", body, signal });

/** A browser refuses to read a file that has changed, and fetch would blame the server. */
export async function postFile(path, query, file, signal) {
  const changed = { code: "invalid", message: "the file has changed on disk, so choose it again" };
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => Promise.reject(new Problem(changed)));
  return post(path, query, file, signal);
}

/**
 * Returns a function that asks for `work` to be done with a new argument. One runs at a time,
 * since the server finishes even what the page abandons, and only the newest argument waits.
 */
export function newestOnly(work, settleMs) {
  let waiting = null;
  let running = false;
  return async (argument) => {
    waiting = { argument };
    if (running) return;
    running = true;
    while (waiting) {
      await pause(settleMs);
      const next = waiting.argument;
      waiting = null;
      await work(next, () => waiting === null).catch(reportError);
    }
    running = false;
  };
}
