// An addon's console, in a frame with an origin of its own. docs/addons.md describes the messages.
import { draw, h, note } from "./dom.js";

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
  /** The bearer for addons, which opens nothing in the portal that a plain user cannot see. */
  let token = "";
  let handed = "";
  let probed = 0;
  /**
   * The frame's origin has no name to address. The portal's policy lets it load nothing from another site.
   * @param {object} message
   */
  const hand = (message) => {
    handed = token;
    frame.contentWindow?.postMessage({ ...message, token }, "*");
  };
  const handRenewed = () => handed && handed !== token && hand({ type: "portal:token" });
  // The frame is loaded only once the addon answers, or it would show the proxy's error for good.
  const loadWhenUp = async () => {
    probed = Date.now();
    const reply = await fetch(`${apiBase}/embed/`, { signal: left, cache: "no-store" }).catch(() => undefined);
    if (frame.isConnected) return;
    if (reply?.ok) node.replaceChildren(frame);
    else if (reply?.status === 404) draw(node, note("warn", `${frame.title} has no console.`));
    else draw(node, note("warn", `${frame.title} does not answer just now. This page opens it as soon as it does.`));
  };
  addEventListener("message", ({ source, data }) => {
    if (!source || source !== frame.contentWindow) return;
    if (data?.type === "portal:ready") hand({ type: "portal:init", apiBase, path });
    if (data?.type === "portal:unauthorized") handRenewed();
  }, { signal: left });
  return {
    title: key,
    node,
    update({ launchpad: { consoles }, addonBearer = "", addonError }) {
      if (!Object.hasOwn(consoles, key)) return draw(node, note("warn", `No app "${key}" is installed.`));
      if (addonError) return draw(node, note("warn", addonError));
      frame.title = consoles[key] || key;
      token = addonBearer;
      if (!frame.isConnected && Date.now() - probed > 1000) loadWhenUp();
      handRenewed();
    },
  };
}
