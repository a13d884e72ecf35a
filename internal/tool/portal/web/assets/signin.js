import { draw, h, messageOf, muted, note } from "./dom.js";
import { api, keep } from "./session.js";

/** Takes the bearer that the URL brings, from a link or from the provider, and clears the URL of it. */
export async function arrive() {
  if (location.hash.startsWith("#token=")) {
    keep({ token: location.hash.slice("#token=".length) });
    history.replaceState(null, "", location.pathname);
  }
  if (location.pathname !== "/portal/callback") return;
  const answer = new URLSearchParams(location.search);
  const flow = JSON.parse(sessionStorage.getItem("flow") ?? "null");
  sessionStorage.removeItem("flow");
  history.replaceState(null, "", flow?.page ?? "/portal/");
  if (!flow || flow.state !== answer.get("state")) throw new Error("This sign-in was not started in this tab. Please try again.");
  if (answer.has("error")) throw new Error(`The provider refused: ${answer.get("error_description") ?? answer.get("error")}`);
  keep(await api("POST", "/auth/token", { code: answer.get("code"), verifier: flow.verifier }));
}

/** @param {string} origin is where the provider sends the browser back to. */
async function startFlow(origin) {
  if (origin !== location.origin) throw new Error(`Single sign-on works at ${origin}. Open the portal there, or set portal.url.`);
  const { url, state, verifier } = await api("POST", "/auth/start");
  sessionStorage.setItem("flow", JSON.stringify({ state, verifier, page: location.href }));
  location.assign(url);
}

/** @param {string} reason says why the last attempt failed, or is "". */
export async function signInPage(reason) {
  const { oidc, origin } = await api("GET", "/auth");
  const failure = h("div", { role: "alert" }, reason && note("warn", reason));
  const field = h("input", { id: "token", type: "password", required: true, autocomplete: "off" });
  /** @param {unknown} error */
  const fail = (error) => draw(failure, note("bad", messageOf(error)));
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    keep({ token: field.value.trim().replace(/^.*#token=/, "").replace(/[^\w.-]/g, "") });
    location.reload();
  };
  return h("section", { class: "card signin" }, h("h1", {}, "Sign in"), failure,
    oidc && h("button", { id: "sso", class: "primary", click: () => startFlow(origin).catch(fail) }, "Sign in with single sign-on"),
    h("form", { submit }, h("label", { for: "token" }, oidc ? "Or with a local token" : "Local token"),
      h("div", { class: "inline" }, field, h("button", { class: !oidc && "primary" }, "Sign in"))),
    muted(h("span", {}, "To get one, run ", h("code", {}, "addon-manager token"), " on the site's machine.")));
}
