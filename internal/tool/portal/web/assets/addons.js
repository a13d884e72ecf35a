import { ask } from "./dialog.js";
import { badge, draw, h, heading, muted, note, table } from "./dom.js";
import { faultsFirst } from "./operator.js";
import { api } from "./session.js";
import { setupOf, statusOf, verdict } from "./setup.js";

/** @param {Part[]} parts */
function partList(parts) {
  return h("ul", { class: "lines" }, parts.map((part) => h("li", {},
    h("div", {}, h("strong", {}, part.name), " ", h("code", {}, part.workload), " ", h("small", {}, part.role),
      muted(part.summary), part.reason && h("div", { class: "reason" }, part.reason)),
    badge(part.phase ?? "not deployed"))));
}

/**
 * @param {string} key
 * @param {string} target
 */
const consoleLink = (key, target) => `/portal/app/${key}${/^([#?]|$)/.test(target) ? target : `/${target.replace(/^\/+/, "")}`}`;

/**
 * @param {Addon} addon
 * @param {Setup} setup
 */
function checklist(addon, setup) {
  const status = statusOf(addon);
  /** @param {Section} section */
  const line = (section) => {
    const reported = status?.sections.get(section.key);
    return h("li", {},
      h("div", {}, h("strong", {}, section.title), " ", h("small", {}, section.required ? "required" : "optional"),
        muted(section.description), reported?.summary && h("div", {}, reported.summary)),
      badge(reported?.state ?? (status ? "unknown" : "checking")),
      h("a", { id: `configure-${addon.key}-${section.key}`, href: consoleLink(addon.key, section.target.trim()), "aria-label": `Configure ${section.title}` }, "Configure"));
  };
  return h("div", { class: "checklist" }, h("h3", {}, "Setup", badge(setupOf(addon) ?? "checking")), h("ul", { class: "lines" }, setup.sections.map(line)));
}

/**
 * Shows what an install would do, and does it once that is confirmed.
 * @param {InstallRequest} request
 * @param {(message: string) => void} done
 */
async function preview(request, done) {
  /** @type {Outcome} */
  const plan = await api("POST", "/addons", { ...request, dryRun: true });
  const [verb, past] = plan.previousAddress ? ["Replace", "installed"] : plan.adopt ? ["Adopt", "adopted"] : plan.refresh ? ["Refresh", "refreshed"] : ["Install", "installed"];
  const old = plan.replaces;
  const body = [
    muted(plan.app.description),
    old && plan.previousAddress && note("warn", `The key "${plan.key}" belongs to ${`${old.title} ${old.version}`.trim()}, at ${plan.previousAddress}. This replaces that addon: `,
      `from now on its users and their tokens go to ${plan.app.proxyUrl}.`),
    !!old?.losses.length && note("warn", `These go: ${old.losses.join(", ")}.`),
    plan.adopt && note("info", "An app with this key and address was registered by hand. The addon takes it over."),
    table(["Key", "Tiles", "Slot rows", "Commands"], [[plan.key, `${plan.tiles}`, `${plan.slots}`, `${plan.commands}`]]),
    partList(plan.components),
    plan.setup && h("p", {}, `Setup: ${plan.setup.sections.map((section) => section.title).join(", ")}`),
    muted("An addon receives a token of everyone who uses it, which other addons accept too. Install only what you trust."),
  ];
  const act = async () => {
    await api("POST", "/addons", { ...request, key: plan.key, preview: plan.preview, replaceAddress: plan.previousAddress !== "" });
    done(`${plan.app.title} is ${past}.`);
  };
  const title = old && plan.previousAddress ? `Replace ${old.title} with ${plan.app.title} ${plan.version}` : `${verb} ${plan.app.title} ${plan.version}`;
  return { title, body, verb, act };
}

/**
 * @param {Addon} addon
 * @param {(message: string) => void} done
 */
function remove(addon, done) {
  const body = [
    h("p", {}, "Its tiles and links leave the portal. Its containers keep running, and its data stays."),
    addon.module && note("warn", `Module ${addon.module} registers it again at its next update, unless you delete that module.`),
  ];
  const act = async () => {
    /** @type {{remainingWorkloads: string[]}} */
    const { remainingWorkloads: left } = await api("DELETE", `/addons/${addon.key}`);
    done(`${addon.title} is removed.${left.length > 0 ? ` These workloads are left as they are: ${left.join(", ")}.` : ""}`);
  };
  ask("Remove", () => ({ title: `Remove ${addon.title}?`, body, verb: "Remove", act }));
}

/** @returns {Page} */
export function addonsPage() {
  const list = h("div");
  const said = h("div", { role: "status" });
  const address = h("input", { id: "address", required: true, placeholder: "http://example:8080", inputmode: "url", autocapitalize: "off", spellcheck: "false" });
  /**
   * @param {Tone} tone
   * @param {string} message
   */
  const say = (tone, message) => {
    draw(said, note(tone, message));
    said.scrollIntoView({ block: "nearest" });
  };
  /** @param {InstallRequest} request */
  const offer = (request) => {
    draw(said);
    ask(`The addon at ${request.proxyUrl}`, () => preview(request, (message) => say("good", message)));
  };
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    offer({ proxyUrl: address.value });
  };
  /** @param {Addon} addon */
  const card = (addon) => h("article", { class: "card", id: `addon-${addon.key}`, "data-addon": addon.key },
    h("header", {},
      h("div", {}, h("h2", {}, addon.title, verdict(addon), addon.refreshAvailable && badge("refresh available")),
        muted([addon.version && `version ${addon.version}`, addon.proxyUrl, addon.module && `module ${addon.module}`].filter(Boolean).join(" · "))),
      h("div", { class: "actions" },
        h("button", { id: `refresh-${addon.key}`, "aria-label": `Refresh ${addon.title}`, click: () => offer({ proxyUrl: addon.proxyUrl, key: addon.key, refresh: true }) }, "Refresh"),
        h("button", { id: `remove-${addon.key}`, "aria-label": `Remove ${addon.title}`, click: () => remove(addon, (message) => say("good", message)) }, "Remove"))),
    addon.servedKey && note("warn", `Its address now serves the addon "${addon.servedKey}". Remove this one, and install that address again.`),
    h("div", { class: "columns" },
      h("div", {}, h("h3", {}, "Workloads", badge(addon.health, addon.running)), partList(addon.components)),
      addon.setup && checklist(addon, addon.setup)));
  return {
    title: "Addons",
    node: h("div", {}, heading("Settings › Addons", "Whether each addon runs, and whether it is set up."),
      h("form", { class: "card", submit }, h("label", { for: "address" }, "Install from the address of a running container"),
        h("div", { class: "inline" }, address, h("button", { id: "preview", class: "primary" }, "Preview"))),
      said, list),
    update({ addons = [] }) {
      draw(list, faultsFirst(addons, (addon) => addon.health === "ready" && setupOf(addon) !== "degraded").map(card), addons.length === 0 && h("div", { class: "card empty" }, h("h2", {}, "No addon is installed"),
        muted("Give an address above, or add a module that depends on portal:addon.")));
    },
  };
}
