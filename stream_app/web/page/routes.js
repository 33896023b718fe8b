// The page's addresses. They lie after "#", where a name may hold any character.

import { queryString } from "./api.js";

export const spaceLink = (name, choices = {}) =>
  `#/spaces/${encodeURIComponent(name)}${queryString(choices)}`;

export const uploadLink = (query) => `#/upload${queryString(query)}`;

export function currentRoute() {
  const [, view, name, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/);
  return { view, name: decoded(name), query: Object.fromEntries(new URLSearchParams(query)) };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // Typed by hand, with a bare "%".
  }
}
