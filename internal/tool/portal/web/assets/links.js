// The form that adds a link to the launchpad. A link is an app and its tile, under one key.
import { ask } from "./dialog.js";
import { draw, h, messageOf, muted, note } from "./dom.js";
import { api } from "./session.js";

const prefix = "link-";

/**
 * @param {string} title
 * @param {string} baseUrl
 */
async function add(title, baseUrl) {
  const key = prefix + Date.now().toString(36);
  await api("POST", "/apps", { key, title, baseUrl });
  await api("POST", "/tiles", { key, title, app: key, description: new URL(baseUrl).host }).catch(async (error) => {
    await api("DELETE", `/apps/${key}`);
    throw error;
  });
}

/** @param {Tile} tile */
const remove = (tile) => ask("Remove", () => ({
  title: `Remove the link to ${tile.title}?`, body: [muted(tile.url)], verb: "Remove",
  act: () => api("DELETE", `/tiles/${tile.key}`).then(() => api("DELETE", `/apps/${tile.key}`)),
}));

export function linksCard() {
  const title = h("input", { id: "link-title", required: true, maxlength: "60", pattern: ".*\\S.*" });
  const url = h("input", { id: "link-url", required: true, type: "url", pattern: "https?://[^\\s\\\\]+", placeholder: "https://", title: "An address that starts with https:// or http://" });
  const button = h("button", { class: "primary" }, "Add link");
  const [said, list] = [h("div", { role: "status" }), h("ul", { class: "lines" })];
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    button.disabled = true;
    add(title.value.trim(), url.value).then(() => {
      draw(said, note("good", `${title.value} is on the launchpad.`));
      form.reset();
    }, (error) => draw(said, note("bad", messageOf(error)))).finally(() => (button.disabled = false));
  };
  /** @type {HTMLFormElement} */
  const form = h("form", { submit }, h("label", { for: title.id }, "Title"), h("div", { class: "inline" }, title),
    h("label", { for: url.id }, "Address"), h("div", { class: "inline" }, url, button));
  return {
    node: h("details", { class: "card", id: "links" }, h("summary", {}, "Add or remove a link"), form, said, list),
    /** @param {Tile[]} tiles */
    update: (tiles) => draw(list, tiles.filter((tile) => tile.key.startsWith(prefix)).map((tile) =>
      h("li", { id: tile.key }, h("div", {}, tile.title), h("button", { "aria-label": `Remove ${tile.title}`, click: () => remove(tile) }, "Remove")))),
  };
}
