// Setup status. This browser asks each addon for it with the admin's bearer for addons, and keeps it in memory only.
import { badge } from "./dom.js";
import { send } from "./session.js";

const askEvery = 10_000;
const timeLimit = 5000;
/** A browser has six connections to one host. Some are left for the rest of the page, and slow addons leave some for quick ones. */
const atOnce = 4;
const leftBySlow = 2;

/** @type {Map<string, {basis: string, asked: number, busy: boolean, slow: boolean, status?: SetupStatus}>} */
const known = new Map();

/** @param {unknown} state */
const stateOf = (state) => (state === "ready" || state === "degraded" || state === "needs-setup" ? state : "unknown");

/**
 * @param {Addon} addon
 * @param {string | undefined} bearer
 * @returns {Promise<SetupStatus>}
 */
async function fetchStatus(addon, bearer) {
  const body = await send(`/apps/${addon.key}${addon.setup?.path}`, { signal: AbortSignal.timeout(timeLimit), redirect: "error" }, bearer ?? "")
    .then((reply) => reply.json())
    .catch(() => null);
  const sections = new Map();
  for (const entry of Array.isArray(body?.sections) ? body.sections : []) {
    const summary = typeof entry?.summary === "string" ? [...entry.summary.slice(0, 400)].slice(0, 200).join("") : "";
    if (typeof entry?.key === "string") sections.set(entry.key, { state: stateOf(entry.state), summary });
  }
  return { state: stateOf(body?.state), sections };
}

/**
 * Asks the addons whose answer is old, or whose workloads or manifest have changed since. Those that were slow go last.
 * @param {Addon[]} addons
 * @param {string | undefined} bearer
 * @param {() => void} answered
 */
export function askAddons(addons, bearer, answered) {
  let free = atOnce - [...known.values()].filter((entry) => entry.busy).length;
  const slowLast = addons.toSorted((a, b) => Number(known.get(a.key)?.slow ?? 0) - Number(known.get(b.key)?.slow ?? 0));
  for (const addon of slowLast) {
    const basis = addon.refreshedAt + addon.running;
    const entry = known.get(addon.key) ?? { basis, asked: 0, busy: false, slow: false };
    if (!addon.setup || entry.busy || (entry.basis === basis && Date.now() - entry.asked < askEvery)) continue;
    if (free <= (entry.slow ? leftBySlow : 0)) break;
    free--;
    const started = Date.now();
    known.set(addon.key, Object.assign(entry, { basis, busy: true }));
    fetchStatus(addon, bearer).then((status) => {
      Object.assign(entry, { status, busy: false, asked: Date.now(), slow: Date.now() - started > 1000 });
      answered();
    });
  }
}

/** Makes every answer old, as after a visit to a console. */
export const expireAnswers = () => known.forEach((entry) => (entry.asked = 0));

/** @param {Addon} addon */
export const statusOf = (addon) => (addon.setup ? known.get(addon.key)?.status : undefined);

/**
 * The addon's own word, unless one of its required sections is worse.
 * @param {Addon} addon
 */
export function setupOf(addon) {
  const status = statusOf(addon);
  const required = addon.setup?.sections.filter((section) => section.required).map((section) => status?.sections.get(section.key)?.state) ?? [];
  return ["degraded", "needs-setup"].find((state) => state === status?.state || required.includes(state)) ?? status?.state;
}

/**
 * Says in a word whether an addon works. Its workloads are heard before the addon itself.
 * @param {Addon} addon
 */
export function verdict(addon) {
  const setup = addon.setup ? setupOf(addon) : "ready";
  if (addon.health === "degraded" || setup === "degraded") return badge("failed", "Not working");
  if (addon.health === "unknown" || setup === "unknown") return badge("unknown", "Unknown");
  if (setup === "needs-setup") return badge(setup, "Needs setup");
  return setup ? badge("ready", "Working") : badge("unknown", "Checking");
}
