// The browser's credential, and the requests that carry it. It is kept for this origin alone, and no addon ever gets it.
import { pause } from "./dom.js";

export const credential = () => localStorage.getItem("credential") ?? "";

/**
 * Begins a sign-in, which other tabs take over. It ends the browser's earlier one, which no sign-out could reach any more.
 * @param {string} fresh
 */
export function keep(fresh) {
  const earlier = credential();
  localStorage.clear();
  localStorage.setItem("credential", fresh);
  const isReplaced = earlier.startsWith("session.") && earlier !== fresh; // a bearer stays, since a program may use it too
  // The answer may wait for a provider that is down. If the request fails, the page Devices still lists that sign-in.
  if (isReplaced) send("/auth/end", { method: "POST", keepalive: true }, earlier).catch(() => undefined);
}

/**
 * Forgets a credential that no longer works.
 * @param {string} reason is shown on the sign-in page.
 * @param {string} [next] is the page to go to.
 */
export function forget(reason, next) {
  localStorage.clear();
  localStorage.setItem("signedOut", "yes"); // so that the provider asks for the password again
  sessionStorage.setItem("reason", reason);
  if (next) location.assign(next);
  else location.reload();
}

/** While the portal ends this sign-in, its streams end too. That is no reason to leave the page before the answer. */
let signingOut = false;

/** Ends the sign-in at the portal. If that fails the user is still signed in, and must be told. */
export async function signOut() {
  signingOut = true;
  try {
    const { next, warning = "" } = await api("POST", "/auth/end");
    forget(warning, next);
  } catch (error) {
    if (error instanceof Error && error.cause === 401) return forget("");
    signingOut = false;
    throw error;
  }
}

/**
 * @param {string} path follows /api/portal.
 * @param {RequestInit} [options]
 * @param {string} [bearer]
 */
export async function send(path, options, bearer = credential()) {
  const reply = await fetch(`/api/portal${path}`, { ...options, headers: { Authorization: `Bearer ${bearer}` } }).catch(() => undefined);
  if (!reply) throw new Error("The portal does not answer.");
  if (reply.ok) return reply;
  const isOurs = reply.headers.get("Content-Type")?.startsWith("text/plain");
  const said = isOurs ? (await reply.text()).trim() : "";
  throw new Error(said || "The portal does not answer.", { cause: reply.status });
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
  return reply.status === 204 ? null : reply.json();
}

/**
 * Reads a stream of text to its end.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(text: string) => void} each is first called with "", when the stream is open.
 */
export async function read(path, signal, each) {
  const reader = /** @type {ReadableStream} */ ((await send(path, { signal })).body).pipeThrough(new TextDecoderStream()).getReader();
  each("");
  for (let chunk; !(chunk = await reader.read().catch(() => ({ done: true, value: "" }))).done; ) each(chunk.value ?? "");
}

/**
 * Opens a stream again and again, while the page is visible. A browser has few connections to one host, so a hidden page holds none.
 * @param {(stop: AbortController) => Promise<void>} open
 * @param {(error: unknown) => void} lost
 * @param {AbortSignal} [left]
 */
export async function keepOpen(open, lost, left) {
  while (!left?.aborted) {
    while (document.hidden) await new Promise((visible) => document.addEventListener("visibilitychange", visible, { once: true }));
    if (left?.aborted) return;
    const stop = new AbortController();
    document.addEventListener("visibilitychange", () => stop.abort("hidden"), { signal: stop.signal });
    left?.addEventListener("abort", () => stop.abort("hidden"), { signal: stop.signal });
    const opened = Date.now();
    const error = await open(stop).then(() => new Error("The connection was lost."), (failure) => failure);
    stop.abort();
    if (error.cause === 401 && !signingOut) return forget("Your sign-in has ended.");
    if (stop.signal.reason === "hidden") continue;
    lost(error);
    await pause(1000 - (Date.now() - opened));
  }
}

/** A stream that says nothing for this long, not even its heartbeat, is dead. */
const silenceLimit = 12_000;
/** A page that wakes up shows what it knew last night. Without news, that stands for no longer than this. */
const wakingLimit = 2000;

/**
 * Follows the event stream.
 * @param {(snapshot: Snapshot) => void} changed
 * @param {(error: unknown) => void} lost
 */
export const follow = (changed, lost) => keepOpen(async (stop) => {
  let silence = setTimeout(() => stop.abort(), silenceLimit);
  const waking = setTimeout(() => stop.signal.aborted || lost(new Error("The portal is slow to answer.")), wakingLimit);
  let rest = "";
  await read("/events", stop.signal, (text) => {
    clearTimeout(waking);
    clearTimeout(silence);
    silence = setTimeout(() => stop.abort(), silenceLimit);
    const events = (rest + text).split("\n\n");
    rest = events.pop() ?? "";
    const last = events.findLast((event) => event.startsWith("data:"));
    if (last) changed(JSON.parse(last.slice("data:".length)));
  });
}, lost);
