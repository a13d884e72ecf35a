// The bearer, and the requests that carry it. It is kept for this origin alone, where no addon's page can read it.

/** @typedef {{token: string, refresh?: string, seconds?: number}} Tokens */

export const token = () => localStorage.getItem("bearer") ?? "";

/** @returns {{refresh?: string, due: number, ends: number}} */
const renewal = () => JSON.parse(localStorage.getItem("renewal") ?? "{}");

/** @param {Tokens} tokens */
function store({ token, refresh, seconds = 0 }) {
  localStorage.setItem("bearer", token);
  localStorage.setItem("renewal", JSON.stringify({ refresh, due: Date.now() + seconds * 500, ends: Date.now() + seconds * 900 }));
}

/** @param {Tokens} tokens begin a sign-in, which other tabs take over. */
export function keep(tokens) {
  store(tokens);
  localStorage.setItem("since", String(Date.now()));
}

/** @param {string} [reason] is shown on the sign-in page. */
export function signOut(reason = "") {
  localStorage.clear();
  sessionStorage.setItem("reason", reason);
  location.reload();
}

async function renewIfDue() {
  const { refresh, due, ends } = renewal();
  if (!refresh || Date.now() < due) return;
  const reply = await fetch("/api/portal/auth/token", { method: "POST", body: JSON.stringify({ refresh }) });
  const tokens = reply.ok && (await reply.json());
  if (renewal().refresh !== refresh) return; // signed out, or in, meanwhile
  if (tokens) store(tokens);
  else localStorage.setItem("renewal", JSON.stringify(reply.status === 400 ? {} : { refresh, ends, due: Date.now() + 2000 }));
}

/** @type {Promise<unknown> | undefined} */
let renewing;

/** Renews a provider's bearer that is half spent. A refresh token may work only once, so requests take turns, and over HTTPS tabs do. */
export const renew = () => (renewing ??= (navigator.locks?.request("renewal", renewIfDue) ?? renewIfDue()).finally(() => (renewing = undefined)));

/**
 * @param {string} path follows /api/portal.
 * @param {RequestInit} [options]
 */
export async function send(path, options) {
  if (Date.now() > renewal().ends) await renew(); // until then, a slow provider delays nothing
  return fetch(`/api/portal${path}`, { ...options, headers: { Authorization: `Bearer ${token()}` } });
}

/**
 * Calls the portal's own API.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function api(method, path, body) {
  const reply = await send(path, { method, body: JSON.stringify(body) });
  if (!reply.ok) throw new Error((await reply.text()).trim(), { cause: reply.status });
  return reply.json();
}

/** A stream that says nothing for this long, not even its heartbeat, is dead. */
const silenceLimit = 12_000;

/**
 * Follows the event stream while the page is visible. A browser has few connections to one host, so a hidden page holds none.
 * @param {(snapshot: Snapshot) => void} changed
 * @param {() => void} lost
 */
export async function follow(changed, lost) {
  for (;;) {
    while (document.hidden) await new Promise((visible) => document.addEventListener("visibilitychange", visible, { once: true }));
    const stop = new AbortController();
    document.addEventListener("visibilitychange", () => stop.abort("hidden"), { signal: stop.signal });
    let silence = setTimeout(() => stop.abort(), silenceLimit);
    const bearer = token();
    try {
      const reply = await send("/events", { signal: stop.signal });
      if (reply.status === 401) return signOut("Your sign-in has ended.");
      const reader = /** @type {ReadableStream} */ (reply.body).pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
        clearTimeout(silence);
        silence = setTimeout(() => stop.abort(), silenceLimit);
        const events = (rest + chunk.value).split("\n\n");
        rest = events.pop() ?? "";
        for (const event of events) if (event.startsWith("data:")) changed(JSON.parse(event.slice(5)));
      }
    } catch (error) {
      console.debug(error);
    }
    clearTimeout(silence);
    stop.abort();
    if (stop.signal.reason === "hidden" || bearer !== token()) continue; // a stream ends with the bearer that opened it
    lost();
    await new Promise((later) => setTimeout(later, 1000));
  }
}
