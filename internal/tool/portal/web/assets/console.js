// An addon's console, in a frame with an origin of its own. docs/addons.md describes the messages.
import { draw, h, note } from "./dom.js";
import { api, signOut, token } from "./session.js";

/**
 * @param {string} key
 * @param {string} path is the part of the link's target before any ? or #.
 * @param {AbortSignal} left
 * @returns {Page}
 */
export function consolePage(key, path, left) {
  const apiBase = `/api/portal/apps/${key}`;
  const node = h("div", { class: "console" });
  const frame = h("iframe", { sandbox: "allow-scripts allow-forms allow-modals allow-downloads", src: `${apiBase}/embed/${location.search}${location.hash}` });
  let handed = "";
  /**
   * The frame's origin has no name to address. The portal's policy lets it load nothing from another site.
   * @param {object} message
   */
  const hand = (message) => frame.contentWindow?.postMessage({ ...message, token: (handed = token()) }, "*");
  const handRenewed = () => handed && handed !== token() && hand({ type: "portal:token" });
  addEventListener("message", ({ source, data }) => {
    if (!source || source !== frame.contentWindow) return;
    if (data?.type === "portal:ready") hand({ type: "portal:init", apiBase, path });
    if (data?.type === "portal:unauthorized") api("GET", "/me").then(handRenewed, (error) => error.cause === 401 && signOut("Your sign-in has ended."));
  }, { signal: left });
  return {
    title: key,
    node,
    update({ launchpad: { consoles } }) {
      if (!Object.hasOwn(consoles, key)) return draw(node, note("warn", `No app "${key}" is installed.`));
      frame.title = consoles[key] || key;
      if (!frame.isConnected) node.replaceChildren(frame);
      handRenewed();
    },
  };
}
