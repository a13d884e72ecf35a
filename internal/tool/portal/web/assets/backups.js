// A module's backups. The repository may be far away, so it is asked only when the reader opens the list.
import { badge, draw, h, messageOf, muted, note, sizeOf, table } from "./dom.js";
import { api } from "./session.js";
import { when } from "./time.js";

/** @param {Backup} backup */
const row = ({ id, at, version, bytes, damaged }) =>
  [[when(at), " ", damaged && badge("failed", "damaged")], version, sizeOf(bytes), h("code", {}, id.slice(0, 8))];

/**
 * @param {string} name
 * @param {Backup[]} backups
 */
const listOf = (name, backups) => (backups.length === 0 ? muted("It has no backup.") : [
  table(["Made", "Version", "Size", "ID"], backups.toReversed().map(row)),
  muted(h("span", {}, "To restore one, run ", h("code", {}, `mothership restore ${name} --at ID`), " on the site's machine.")),
]);

/** @param {string} name */
export function backupsCard(name) {
  const list = h("div");
  /** @type {string | null} */
  let latest = null;
  const load = () => {
    if (!node.open) return;
    draw(list, muted("Asking the repository…"));
    api("GET", `/modules/${name}/backups`).then(({ backups }) => listOf(name, backups ?? []), (error) => note("warn", messageOf(error))).then((shown) => draw(list, shown));
  };
  /** @type {HTMLDetailsElement} */
  const node = h("details", { class: "card", id: "backups", toggle: load }, h("summary", {}, "Backups"), list);
  return {
    node,
    /** @param {Module} module */
    update({ backup }) {
      if (backup !== latest) load();
      latest = backup;
    },
  };
}
