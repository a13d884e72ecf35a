// The bearer, and the requests that carry it. It is kept for this origin alone, where no addon's page can read it.

export const token = () => localStorage.getItem("bearer") ?? "";

/** @param {string} bearer */
export const keep = (bearer) => localStorage.setItem("bearer", bearer);

/** @param {string} [reason] is shown on the sign-in page. */
export function signOut(reason = "") {
  localStorage.removeItem("bearer");
  sessionStorage.setItem("reason", reason);
  location.reload();
}

/**
 * @param {string} path follows /api/portal.
 * @param {RequestInit} [options]
 */
export const send = (path, options) => fetch(`/api/portal${path}`, { ...options, headers: { Authorization: `Bearer ${token()}` } });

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
    if (stop.signal.reason === "hidden") continue;
    stop.abort();
    lost();
    await new Promise((later) => setTimeout(later, 1000));
  }
}
