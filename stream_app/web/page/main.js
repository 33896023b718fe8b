// Shows the view that the address names. A view ends its work when its signal is aborted.

import { field, fill, h } from "./dom.js";
import { showHome } from "./home.js";
import { currentRoute } from "./routes.js";
import { showSpace } from "./space.js";
import { showUpload } from "./upload.js";

const main = document.querySelector("main");
let current = new AbortController();

function replaceView(title, show) {
  current.abort();
  current = new AbortController();
  document.title = `${title} · Roughstream`;
  show(current.signal);
}

function route() {
  const { view, name, query } = currentRoute();
  if (view === "spaces" && name)
    replaceView(name, (signal) => showSpace(main, name, query, signal));
  else if (view === "upload") replaceView("Upload", (signal) => showUpload(main, query, signal));
  else replaceView("Spaces", (signal) => showHome(main, signal));
}

function askForToken() {
  const input = h("input", {
    type: "password",
    autocomplete: "current-password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
  });
  const refused = sessionStorage.getItem("token") !== null;
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", input.value.trim());
    route();
  };
  fill(
    main,
    h(
      "form.card.sign-in",
      { onsubmit },
      h("h1", "This server needs a token"),
      h("p.muted", "Enter the one that it was started with. It is kept until you close this tab."),
      refused && h("p.notice.bad", { role: "alert" }, "The server refused that token."),
      field("Token", input),
      h("button.primary", "Continue"),
    ),
  );
  input.focus();
}

addEventListener("hashchange", () => {
  route();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("unauthorized", () => replaceView("Token", askForToken));
route();
