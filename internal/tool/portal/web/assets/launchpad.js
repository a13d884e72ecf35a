import { badge, draw, h, heading, muted, safeLink } from "./dom.js";
import { linksCard } from "./links.js";
import { verdict } from "./setup.js";

/** Icons that a manifest can name. Any other shows the title's first letter. */
const icons = new Map(Object.entries({
  download: "↓", upload: "↑", inbox: "✉", mail: "✉", settings: "⚙", star: "★", heart: "♥", home: "⌂", list: "☰", music: "♪", play: "▶", clock: "◷",
}));

/**
 * @param {Tile} tile
 * @param {Snapshot} snapshot has the state of addons and modules for admins only.
 */
function tileLink(tile, { addons, site }) {
  const addon = addons?.find((known) => known.key === tile.addon);
  const module = site?.modules.find((known) => known.name === tile.module);
  return h("a", { class: "card tile", id: `tile-${tile.key}`, href: safeLink(tile.url) },
    h("span", { class: "icon", "aria-hidden": "true" }, icons.get(tile.icon) ?? [...tile.title][0]),
    h("div", {}, h("strong", {}, tile.title), muted(tile.description), addon && verdict(addon), module && badge(module.state)));
}

/**
 * @param {User} user
 * @returns {Page}
 */
export function launchpadPage(user) {
  const spaces = h("div");
  const links = user.admin ? linksCard() : undefined;
  const empty = () => h("div", { class: "card empty" }, h("h2", {}, "Nothing here yet"),
    user.admin ? h("a", { href: "/portal/settings/addons" }, "Install an addon") : muted("Apps appear here once an admin has installed them."));
  return {
    title: "Launchpad",
    node: h("div", {}, heading("Launchpad", "Everything that this site offers."), spaces, links?.node),
    update(snapshot) {
      const { launchpad } = snapshot;
      links?.update(launchpad.spaces.flatMap((space) => space.tiles));
      draw(spaces, launchpad.spaces.length === 0 && empty(), launchpad.spaces.map((space) =>
        h("section", {}, h("h2", { class: "space" }, space.title),
          h("div", { class: "tiles" }, space.tiles.map((tile) => tileLink(tile, snapshot))))));
    },
  };
}
