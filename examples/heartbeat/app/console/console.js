const form = document.forms[0];
const said = /** @type {HTMLElement} */ (document.getElementById("said"));
/** @param {string} name */
const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

let portal = { apiBase: "", token: "" };
let revision = 0;

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 */
async function api(method, path, body) {
  const headers = { Authorization: `Bearer ${portal.token}`, ...(body ? { "If-Match": `"${revision}"` } : {}) };
  const reply = await fetch(portal.apiBase + path, { method, headers, body: JSON.stringify(body) });
  if (reply.status === 401) parent.postMessage({ type: "portal:unauthorized" }, location.origin);
  if (reply.status === 403) throw new Error("Only an admin can see and change these settings.");
  /** @type {any} */
  const answer = await reply.json().catch(() => ({ error: reply.statusText }));
  if (reply.ok) return answer;
  /** @type {{field: string, message: string}[]} */
  const faults = answer.fieldErrors ?? [];
  throw faults.length > 0 ? refuse(faults) : new Error(answer.error);
}

/**
 * Marks the fields in error, and returns the error to show.
 * @param {{field: string, message: string}[]} faults
 */
function refuse(faults) {
  for (const fault of faults) {
    field(fault.field).setAttribute("aria-invalid", "true");
    field(fault.field).setAttribute("aria-describedby", "said");
  }
  field(faults[0].field).focus();
  return new Error(faults.map((fault) => fault.message).join(" "));
}

async function load() {
  const settings = await api("GET", "/api/settings");
  /** @type {{at: string, user: string, fields: string[]}[]} */
  const audit = await api("GET", "/api/audit");
  form.reset();
  revision = settings.revision;
  field("url").value = settings.url;
  field("seconds").value = settings.seconds;
  field("token").placeholder = settings.token.set ? "Stored. Leave empty to keep it." : "";
  form.hidden = false;
  document.getElementById("audit")?.replaceChildren(...audit.toReversed().map((entry) =>
    Object.assign(document.createElement("li"), { textContent: `${new Date(entry.at).toLocaleString()}: ${entry.user} changed ${entry.fields.join(", ")}` })));
}

/** @param {Error} error */
const fail = (error) => (said.textContent = error instanceof TypeError ? "The addon does not answer. Try again." : error.message);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  for (const input of form.querySelectorAll("input")) input.removeAttribute("aria-invalid");
  if (field("forget").checked && field("token").value) {
    fail(refuse([{ field: "token", message: "Either enter a new token, or remove the stored one." }]));
    return;
  }
  const token = field("forget").checked ? { clear: true } : field("token").value || undefined;
  api("PATCH", "/api/settings", { url: field("url").value.trim(), seconds: Math.round(Number(field("seconds").value)), token })
    .then(load).then(() => (said.textContent = "Saved."), fail);
});

addEventListener("message", ({ source, origin, data }) => {
  if (source !== parent || origin !== location.origin) return;
  if (data?.type === "portal:token") portal.token = data.token;
  if (data?.type !== "portal:init") return;
  portal = data;
  said.textContent = "";
  load().then(() => document.querySelector(":target")?.querySelector("input")?.focus(), fail);
});
parent.postMessage({ type: "portal:ready" }, location.origin);
