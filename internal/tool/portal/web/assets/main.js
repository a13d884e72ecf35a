// Signs in, picks the page for the URL, and feeds it the live snapshot.
import { addonsPage } from "./addons.js";
import { consolePage } from "./console.js";
import { byId, draw, h, messageOf, note } from "./dom.js";
import { launchpadPage } from "./launchpad.js";
import { operatorPage } from "./operator.js";
import { api, follow, renew, signOut, token } from "./session.js";
import { askAddons, expireAnswers } from "./setup.js";
import { arrive, signInPage } from "./signin.js";
import { updatesPage } from "./updates.js";

const routes = [
  { path: "/portal/", label: "Launchpad", open: launchpadPage, admin: false },
  { path: "/portal/settings/addons", label: "Addons", open: addonsPage, admin: true },
  { path: "/portal/operator", label: "Operator", open: operatorPage, admin: true },
  { path: "/portal/updates", label: "Updates", open: updatesPage, admin: true },
];

/**
 * What is known once the portal no longer answers: nothing may go on looking well.
 * @param {Snapshot} snapshot
 * @returns {Snapshot}
 */
const unknown = (snapshot) => ({
  ...snapshot,
  operator: { available: false, instances: [], error: "the portal does not answer; trying again" },
  addons: snapshot.addons?.map((addon) => ({
    ...addon, health: "unknown", running: `${addon.components.length} declared · unknown`,
    components: addon.components.map((part) => ({ ...part, phase: "unknown", reason: null })),
  })),
});

/** @param {User} user */
function run(user) {
  const allowed = routes.filter((route) => user.admin || !route.admin);
  /** @type {Snapshot | undefined} */
  let snapshot;
  /** @type {Page} */
  let page;
  let leave = new AbortController();
  let due = 0;

  const update = () => {
    due = 0;
    if (!snapshot || document.hidden) return;
    const { addons = [], operator, problems = [] } = snapshot;
    draw(byId("alerts"), user.admin && operator?.error && note("warn", `Workloads are unknown: ${operator.error}`), problems.map((problem) => note("bad", problem)));
    page.update(snapshot);
    ask(addons);
  };
  /** @param {Addon[]} addons Their answers come in bursts, which are drawn together. */
  const ask = (addons) => askAddons(addons, () => {
    due ||= setTimeout(update, 50);
    ask(snapshot?.addons ?? []);
  });
  const show = () => {
    leave.abort();
    leave = new AbortController();
    const app = /^\/portal\/app\/([\w.-]+)(.*)$/.exec(location.pathname);
    const current = app ? undefined : allowed.find((route) => route.path === location.pathname) ?? routes[0];
    page = app ? consolePage(app[1], app[2], leave.signal) : (current ?? routes[0]).open(user);
    document.title = `${page.title} · Mothership`;
    draw(byId("nav"), allowed.map((route) => h("a", { href: route.path, "aria-current": route === current && "page" }, route.label)));
    byId("main").replaceChildren(page.node);
    expireAnswers();
    update();
  };

  draw(byId("account"), h("span", { class: "muted" }, user.name), h("button", { id: "sign-out", click: () => signOut() }, "Sign out"));
  addEventListener("popstate", show);
  addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a");
    if (!link || link.origin !== location.origin || !link.pathname.startsWith("/portal/") || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", link.href);
    show();
    byId("main").focus({ preventScroll: true });
    scrollTo(0, 0);
  });
  show();
  setInterval(update, 2000);
  setInterval(() => document.hidden || renew().catch(console.debug), 1000);
  follow((next) => {
    snapshot = next;
    update();
  }, () => {
    snapshot &&= unknown(snapshot);
    update();
  });
}

byId("skip").addEventListener("click", () => byId("main").focus());
// A sign-in link opened over this page changes only the fragment, and a sign-in or sign-out in another tab only the storage.
addEventListener("hashchange", () => location.hash.startsWith("#token=") && arrive().then(() => location.reload()));
addEventListener("storage", ({ key }) => (key === "since" || key === null) && location.reload());

let reason = sessionStorage.getItem("reason") ?? "";
sessionStorage.removeItem("reason");
/** @type {User | undefined} */
const user = await arrive().then(() => (token() ? api("GET", "/me") : undefined))
  .catch((error) => void (reason = error.cause === 401 && /expired/.test(error.message) ? "Your sign-in has ended." : messageOf(error)));
if (user) run(user);
else byId("main").replaceChildren(await signInPage(reason));
