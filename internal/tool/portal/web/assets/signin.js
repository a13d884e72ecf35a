import { draw, h, messageOf, muted, note } from "./dom.js";
import { api, keep, send } from "./session.js";

export const isSignInLink = () => /^#(token|pair)=/.test(location.hash);

/**
 * Signs in with a link, or with a bearer. One that does not work leaves the present sign-in alone.
 * @param {string} text
 */
async function useLink(text) {
  const [, kind, value] = /** @type {string[]} */ (/^(?:.*#(token|pair)=)?(.*)$/s.exec(text.trim()));
  const secret = value.replace(/[^\w.-]/g, "");
  if (kind === "pair") return keep((await api("POST", "/auth/pair", { code: secret })).token);
  const reply = await send("/me", {}, secret).catch((error) => {
    throw error.cause === 401 ? new Error("This link or token has expired, was signed out, or is incomplete. Get a new one.") : error;
  });
  // Any addon or user has a token, and can write a link with it. That must not take the place of a device's pairing.
  if (!(await reply.json()).admin) throw new Error("This token is not an admin's, so it signs nobody in.");
  keep(secret);
}

/** Signs in with what the URL brings, from a link or from the provider. The URL loses it once the portal has answered. */
export async function arrive() {
  const isCallback = location.pathname === "/portal/callback";
  if (!isCallback && !isSignInLink()) return;
  const flow = isCallback ? JSON.parse(sessionStorage.getItem("flow") ?? "null") : null;
  await (isCallback ? finishFlow(flow) : useLink(location.hash)).then(() => clear(), (error) => {
    if (!isOutage(error)) clear();
    throw error;
  });

  function clear() {
    sessionStorage.removeItem("flow");
    history.replaceState(null, "", isCallback ? flow?.page ?? "/portal/" : location.pathname);
  }
}

/** @param {Error} error */
export const isOutage = (error) => error.message === "The portal does not answer.";

/** @param {{state: string, verifier: string} | null} flow */
async function finishFlow(flow) {
  const answer = new URLSearchParams(location.search);
  if (!flow || flow.state !== answer.get("state")) throw new Error("This sign-in was not started in this tab. Please try again.");
  if (answer.has("error")) throw new Error(`The provider refused: ${answer.get("error_description") ?? answer.get("error")}`);
  keep((await api("POST", "/auth/token", { code: answer.get("code"), verifier: flow.verifier })).token);
}

/** @param {string} origin is where the provider sends the browser back to. */
async function startFlow(origin) {
  if (origin !== location.origin) throw new Error(`Single sign-on works at ${origin}. Open the portal there, or set portal.url.`);
  const { url, state, verifier } = await api("POST", `/auth/start${localStorage.getItem("signedOut") ? "?again" : ""}`);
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
    useLink(field.value).then(() => location.reload(), fail);
  };
  return h("section", { class: "card signin" }, h("h1", {}, "Sign in"), failure,
    oidc && h("button", { id: "sso", class: "primary", click: () => startFlow(origin).catch(fail) }, "Sign in with single sign-on"),
    h("form", { submit }, h("label", { for: "token" }, oidc ? "Or with a link or a token" : "Link or token"),
      h("div", { class: "inline" }, field, h("button", { class: !oidc && "primary" }, "Sign in"))),
    muted(h("span", {}, "To get a link and its QR code, run ", h("code", {}, "mothership portal"), " on the site's machine.")));
}
