import { ask } from "./dialog.js";
import { badge, draw, h, heading, messageOf, muted, note } from "./dom.js";
import { api } from "./session.js";
import { when } from "./time.js";

/**
 * @param {User} user
 * @returns {Page}
 */
export function devicesPage(user) {
  const list = h("div", { class: "card", id: "devices", tabindex: "-1" });
  let loaded = 0;
  /** @param {Session} session */
  const revoke = (session) => ask("Revoke", () => ({
    title: `Revoke ${session.device}?`, verb: "Revoke", result: "devices", act: () => api("DELETE", `/devices/${session.id}`).then(load),
    body: [h("p", {}, `${session.user} is signed out there at once, and its open pages end.`), session.id === user.session?.id && note("warn", "This is the device that you are using.")],
  }));
  /** @param {Session} session */
  const line = (session) => h("li", { id: `device-${session.id}` },
    h("div", {}, h("strong", {}, session.device), " ", session.id === user.session?.id && badge("ok", "this device"),
      muted(`${session.user}, ${session.paired ? "paired by a link" : "by single sign-on"}, since ${when(session.since)}`)),
    h("button", { "aria-label": `Revoke ${session.device} of ${session.user}`, click: () => revoke(session) }, "Revoke"));
  /** @param {Session[]} sessions */
  const show = (sessions) => draw(list, sessions.length > 0 ? h("ul", { class: "lines" }, sessions.map(line)) : "No device is paired.",
    muted(h("span", {}, "To pair one, run ", h("code", {}, "mothership portal"), " on the site's machine, and scan its QR code.")));
  /** @type {() => Promise<void>} */
  const load = () => api("GET", "/devices").then(show, (error) => draw(list, note("warn", messageOf(error))));
  return {
    title: "Devices",
    node: h("div", {}, heading("Devices", "Every browser that is paired, or signed in by single sign-on."), list),
    update() {
      if (Date.now() - loaded < 1000) return;
      loaded = Date.now();
      load();
    },
  };
}
