import { badge, draw, h, heading, muted, table, when } from "./dom.js";

/** @param {Instance} instance */
function faultOf({ fault, reason }) {
  if (!fault) return reason;
  const detail = `${fault.class}, ${fault.count}×, ${when(fault.at)}`;
  return fault.recovered ? [reason, muted(`recovered from ${fault.reason} (${detail})`)] : [reason, muted(detail)];
}

/** @param {Instance} instance */
const row = (instance) => [
  [h("strong", {}, instance.name), muted(instance.image), !instance.declared && instance.addon && muted(`labelled ${instance.addon}`)],
  badge(instance.phase), `${instance.restarts}`, faultOf(instance),
];

/**
 * @param {(Node | string)[]} title
 * @param {import("./dom.js").Child[][] | ReturnType<typeof row>[]} rows
 */
const section = (title, rows) =>
  rows.length > 0 && h("section", { class: "card workloads" }, h("h2", {}, title), table(["Workload", "State", "Restarts", "Fault"], rows));

/** @returns {Page} */
export function operatorPage() {
  const sections = h("div");
  return {
    title: "Operator",
    node: h("div", {}, heading("Operator", "Every container and its latest fault. The portal only looks: container-manager makes changes."), sections),
    update({ addons = [], operator }) {
      const instances = operator?.instances ?? [];
      const byName = new Map(instances.map((instance) => [instance.name, instance]));
      /** @param {string} group */
      const undeclared = (group) => instances.filter((instance) => instance.group === group && !instance.declared).map(row);
      /** @param {Part} part */
      const declared = (part) => {
        const instance = byName.get(part.workload);
        return instance ? row(instance) : [[h("strong", {}, part.workload), muted(part.role)], badge(part.phase ?? "not deployed"), "", ""];
      };
      draw(sections,
        section(["Platform"], undeclared("platform")),
        addons.map((addon) => section([addon.title, badge(addon.health, addon.running)], addon.components.map(declared))),
        section(["Labelled, but declared by no addon"], undeclared("addon")),
        section(["Other workloads"], undeclared("other")),
        operator?.available && instances.length + addons.length === 0 && h("div", { class: "card empty" }, h("h2", {}, "There are no containers")));
    },
  };
}
