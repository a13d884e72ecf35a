// Picks the page for the URL, and feeds it the live snapshot.
import { addonsPage } from "./addons.js";
import { consolePage } from "./console.js";
import { devicesPage } from "./devices.js";
import { closeDialog } from "./dialog.js";
import { byId, draw, h, messageOf, note } from "./dom.js";
import { launchpadPage } from "./launchpad.js";
import { modulePage } from "./module.js";
import { operatorPage } from "./operator.js";
import { overviewPage } from "./overview.js";
import { follow, signOut } from "./session.js";
import { askAddons, expireAnswers } from "./setup.js";
import { useZone } from "./time.js";
import { updatesPage } from "./updates.js";

/** @type {{path: string, label: string, open: (user: User) => Page, admin: boolean}[]} The first that a user may see is their first page. */
const routes = [
  { path: "/portal/", label: "Overview", open: overviewPage, admin: true },
  { path: "/portal/launchpad", label: "Launchpad", open: launchpadPage, admin: false },
  { path: "/portal/settings/addons", label: "Addons", open: addonsPage, admin: true },
  { path: "/portal/operator", label: "Operator", open: operatorPage, admin: true },
  { path: "/portal/updates", label: "Updates", open: updatesPage, admin: true },
  { path: "/portal/devices", label: "Devices", open: devicesPage, admin: true },
];

/**
 * What is known once the stream is lost: nothing may go on looking well.
 * @param {Snapshot} snapshot
 * @param {string} lost
 * @returns {Snapshot}
 */
const unknown = (snapshot, lost) => ({
  ...snapshot, lost, site: undefined, siteError: "there is no connection", actions: null,
  operator: { available: false, instances: [] },
  addons: snapshot.addons?.map((addon) => ({
    ...addon, health: "unknown", running: `${addon.components.length} declared · unknown`,
    components: addon.components.map((part) => ({ ...part, phase: "unknown", reason: null })),
  })),
});

/**
 * @param {User} user
 * @param {AbortSignal} left
 */
function open(user, left) {
  const allowed = routes.filter((route) => user.admin || !route.admin);
  const app = /^\/portal\/app\/([\w.-]+)(.*)$/.exec(location.pathname);
  const module = user.admin && /^\/portal\/modules\/([\w.-]+)$/.exec(location.pathname);
  const route = allowed.find((known) => known.path === location.pathname) ?? allowed[0];
  draw(byId("nav"), allowed.map((known) => h("a", { href: known.path, "aria-current": !app && !module && known === route && "page" }, known.label)));
  if (app) return consolePage(app[1], app[2], left);
  return module ? modulePage(module[1], left) : route.open(user);
}

/**
 * @param {User} user
 * @param {string} remark is shown until the user goes to another page.
 */
export function run(user, remark) {
  /** @type {Snapshot} */
  let snapshot = { admin: user.admin, launchpad: { spaces: [], consoles: {} }, actions: null };
  let known = false;
  /** @type {Page} */
  let page;
  let leave = new AbortController();
  let due = 0;

  const update = () => {
    due = 0;
    if (document.hidden) return;
    const { operator, problems = [], lost } = snapshot;
    draw(byId("alerts"), remark && note("warn", remark), lost && note("warn", `${lost} Trying again…`),
      operator?.error && note("warn", `Workloads are unknown: ${operator.error}`), problems.map((problem) => note("bad", problem)));
    if (known) page.update(snapshot);
    ask();
  };
  // The addons' answers come in bursts, which are drawn together.
  const ask = () => askAddons(snapshot.addons ?? [], snapshot.addonBearer, () => {
    due ||= setTimeout(update, 50);
    ask();
  });
  const show = () => {
    leave.abort();
    leave = new AbortController();
    closeDialog();
    page = open(user, leave.signal);
    document.title = `${page.title} · Mothership`;
    byId("main").replaceChildren(page.node);
    expireAnswers();
    update();
  };
  /** @param {unknown} error */
  const stillSignedIn = (error) => {
    remark = `You are not signed out yet. ${messageOf(error)}`;
    update();
  };

  draw(byId("account"), h("span", { class: "muted" }, user.name), h("button", { id: "sign-out", click: () => signOut().catch(stillSignedIn) }, "Sign out"));
  addEventListener("popstate", show);
  addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a");
    if (!link || link.origin !== location.origin || !link.pathname.startsWith("/portal/") || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", link.href);
    remark = "";
    show();
    byId("main").focus({ preventScroll: true });
    scrollTo(0, 0);
  });
  show();
  setInterval(update, 2000);
  follow((next) => {
    snapshot = next;
    known = true;
    useZone(next.site?.zone);
    if (next.admin === user.admin) return update();
    user = { ...user, admin: next.admin };
    remark = next.admin ? "" : "You are no longer an admin.";
    show();
  }, (error) => {
    snapshot = unknown(snapshot, messageOf(error));
    update();
  });
}
