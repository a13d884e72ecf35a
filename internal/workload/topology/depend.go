package topology

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// waitStarted is the value of a dependency's `wait` that does not wait for health.
const waitStarted = "started"

var waits = []string{"ready", waitStarted}

// fullID is the id of the node that a draft names. Within an import, the import's own nodes come first.
func (l *linker) fullID(d *draft, id string) string {
	if local := d.alias + "." + id; d.alias != "" && (l.templates[local] != nil || l.byID[local] != nil) {
		return local
	}
	return id
}

// depend resolves one entry of dependsOn.
func (l *linker) depend(d *draft, entry value) {
	fields := map[string]value{"node": entry}
	if entry.is(yaml.MappingNode) {
		fields = entry.fields("node*", "optional", "wait", "restart")
	}
	node, optional := fields["node"], fields["optional"].boolean()
	id := l.fullID(d, node.text())
	for _, target := range l.targets(d, node, id, optional) {
		switch {
		case target == nil || target.nodeType == nil: // a mistake there is reported
		case !optional && target.template.conditional && !d.template.conditional:
			node.errorf("%q has a condition and this node has none: write {node: %[1]s, optional: true}", id)
		case !optional && target.excluded:
			node.errorf("%q is left out by its condition, and this node is not", id)
		case !target.excluded:
			d.need(target)
			d.qualify(target, fields)
		}
	}
}

// targets lists the drafts that an id stands for.
func (l *linker) targets(d *draft, at value, id string, optional bool) []*draft {
	switch t := l.templates[id]; {
	case l.byID[id] != nil:
		return []*draft{l.byID[id]}
	case t == nil:
		at.errorf("no node %q%s", id, l.suggest(id, func() []string { return sortedKeys(l.templates) }))
	case t.group != "" && t.group == d.template.group:
		return []*draft{l.byID[id+"."+d.each]}
	case optional || d.template.repeated:
		return t.drafts
	default:
		at.errorf("%q has forEach: name one copy as %[1]s.VALUE, or all with {node: %[1]s, optional: true}", id)
	}
	return nil
}

// qualify reads how one container depends on another.
func (d *draft) qualify(target *draft, fields map[string]value) {
	container, isContainer := d.spec.(*Container)
	other, onContainer := target.spec.(*Container)
	if onContainer && other.IsScheduled() {
		fields["node"].errorf("%q runs on a schedule, so nothing can wait for it", target.id)
	}
	if !isContainer || !onContainer {
		fields["wait"].errorf("is only for a container that depends on a container")
		fields["restart"].errorf("is only for a container that depends on a container")
		return
	}
	if fields["wait"].oneOf("kind of wait", waits) == waitStarted && !slices.Contains(container.NoWait, target.name) {
		container.NoWait = append(container.NoWait, target.name)
	}
	if fields["restart"].boolean() && !slices.Contains(container.RestartWith, target.name) {
		container.RestartWith = append(container.RestartWith, target.name)
	}
}
