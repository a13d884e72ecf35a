package topology

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/files/finding"
)

// A linker resolves what the drafts say of each other.
type linker struct {
	*compiler
	live   []*draft
	byID   map[string]*draft
	byName map[engine.Key]*draft
}

func (c *compiler) link(constraints value) []engine.Node {
	l := &linker{compiler: c, byID: map[string]*draft{}, byName: map[engine.Key]*draft{}}
	for _, d := range c.drafts {
		l.add(d)
	}
	for _, d := range l.live {
		for _, dependency := range d.dependsOn {
			l.depend(d, dependency)
		}
	}
	for _, d := range l.containers() {
		l.mount(d)
		l.shareNetwork(d)
		l.join(d)
	}
	l.assignAddresses()
	l.checkReach()
	l.checkPorts()
	l.checkDataVolumes()
	for _, constraint := range constraints.list() {
		l.constrain(constraint)
	}
	return l.nodes()
}

func (l *linker) add(d *draft) {
	if l.byID[d.id] != nil {
		d.at.errorf("there is another node %q", d.id)
		return
	}
	if l.byID[d.id] = d; d.excluded || d.nodeType == nil {
		return
	}
	// Podman tells Web from web, but DNS does not.
	key := engine.Key{Kind: d.nodeType.kind, Name: strings.ToLower(d.name)}
	if other := l.byName[key]; other != nil && d.template == other.template {
		d.nameAt.errorf("every copy has the name %q: put ${each.…} in it", d.name)
	} else if other != nil {
		d.nameAt.errorf("node %q has the name %q too", other.id, d.name)
	}
	l.byName[key], l.live = d, append(l.live, d)
}

func (l *linker) containers() []*draft {
	return slices.DeleteFunc(slices.Clone(l.live), func(d *draft) bool { return d.nodeType.kind != KindContainer })
}

func (d *draft) need(others ...*draft) {
	if d.at.spend(len(others) * nodeCost) {
		d.needs = append(d.needs, others...)
	}
}

// mount adds an edge to each volume that a container mounts.
func (l *linker) mount(d *draft) {
	for name, at := range d.volumesAt {
		if volume := l.byName[engine.Key{Kind: KindVolume, Name: strings.ToLower(name)}]; volume != nil && volume.name == name {
			d.need(volume)
		} else if node := l.byID[name]; node != nil && node.name != "" {
			at.errorf("%q is the id of a node: give the volume's name, %q", name, node.name)
		} else {
			at.errorf("no container:volume has the name %q%s", name, l.suggest(name, l.volumeNames))
		}
	}
}

func (l *linker) volumeNames() (names []string) {
	for _, d := range l.live {
		if d.nodeType.kind == KindVolume {
			names = append(names, d.name)
		}
	}
	return names
}

// join puts a container on the networks that it depends on, else on one made for the topology.
func (l *linker) join(d *draft) {
	container := d.spec.(*Container)
	for _, need := range d.needs {
		if need.nodeType.kind == KindNetwork {
			container.Networks = append(container.Networks, need.name)
		}
	}
	if container.Networks = slices.Compact(slices.Sorted(slices.Values(container.Networks))); container.NetworkMode != "" && len(container.Networks) > 0 {
		d.at.errorf("it has a networkMode, so it cannot join the network %q", container.Networks[0])
	}
	if container.NetworkMode != "" || len(container.Networks) > 0 {
		return
	}
	name := l.name + "-default"
	key := engine.Key{Kind: KindNetwork, Name: strings.ToLower(name)}
	if l.byName[key] == nil {
		l.add(&draft{id: "network/" + name, name: name, nodeType: networkType, at: d.at})
	}
	if network := l.byName[key]; network != nil {
		container.Networks = []string{network.name}
		d.need(network)
	}
}

func (l *linker) checkReach() {
	for _, d := range l.containers() {
		networks := d.spec.(*Container).Networks
		for _, need := range d.needs {
			if other, ok := need.spec.(*Container); ok && other.Job == nil && len(networks) > 0 && len(other.Networks) > 0 &&
				!slices.ContainsFunc(other.Networks, func(n string) bool { return slices.Contains(networks, n) }) {
				d.at.report(finding.Warning, "it shares no network with %q, so it cannot reach it by name: add that network to its dependsOn", need.id)
			}
		}
	}
}

func (l *linker) checkPorts() {
	type use struct {
		Port
		by *draft
	}
	taken := map[uint16][]use{}
	for _, d := range l.containers() {
		for _, port := range d.spec.(*Container).Ports {
			if i := slices.IndexFunc(taken[port.Host], func(u use) bool { return u.Clashes(port) }); i >= 0 {
				d.portsAt[port].errorf("host port %s is also published by node %q", port.HostSide(), taken[port.Host][i].by.id)
			} else if port.Host != 0 {
				taken[port.Host] = append(taken[port.Host], use{port, d})
			}
		}
	}
}

func (l *linker) checkDataVolumes() {
	servers := map[string]*draft{}
	for _, d := range l.containers() {
		spec := d.spec.(*Container)
		data := spec.DataVolume + " " + spec.Env["PGDATA"].Text
		if other := servers[data]; other != nil && spec.DataVolume != "" {
			d.volumesAt[spec.DataVolume].errorf("node %q keeps its data there too, and two servers would corrupt it", other.id)
		}
		servers[data] = d
	}
}

// constrain puts all nodes of one type before all of another.
func (l *linker) constrain(constraint value) {
	fields := constraint.fields("before*", "after*")
	first, second := types[fields["before"].oneOf("type", typeNames())], types[fields["after"].oneOf("type", typeNames())]
	earlier := slices.DeleteFunc(slices.Clone(l.live), func(d *draft) bool { return d.nodeType != first })
	for _, d := range l.live {
		if d.nodeType == second {
			d.need(earlier...)
		}
	}
}

func (l *linker) nodes() []engine.Node {
	var g engine.Graph
	for _, d := range l.live {
		node := engine.Node{ID: d.id, Kind: d.nodeType.kind, Name: d.id}
		for _, need := range d.needs {
			node.Needs = append(node.Needs, need.id)
		}
		node.Needs = slices.Compact(slices.Sorted(slices.Values(node.Needs)))
		g.Nodes = append(g.Nodes, node)
	}
	// Ids stand in for names here, so that a cycle is found beside a name that is given twice.
	slices.SortFunc(g.Nodes, func(a, b engine.Node) int { return cmp.Compare(a.ID, b.ID) })
	var cycle *engine.CycleError
	if _, _, err := g.Sorted(); errors.As(err, &cycle) {
		l.byID[cycle.First].at.errorf("%s", err)
	}
	for i := range g.Nodes {
		d := l.byID[g.Nodes[i].ID]
		if g.Nodes[i].Name = d.name; d.spec != nil {
			var err error
			if g.Nodes[i].Spec, err = json.Marshal(d.spec); err != nil {
				d.at.errorf("%s", err)
			}
		}
	}
	return g.Nodes
}
