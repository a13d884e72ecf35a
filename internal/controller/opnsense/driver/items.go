package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"mothership/internal/controller/opnsense/api"
	"mothership/internal/engine"
	"mothership/internal/network/firewall"
)

// notYet stands for an interface or an item that an earlier step has yet to make.
const notYet = "(new)"

// fields are what an item should have, with its interface and references filled in.
func (d *driver) fields(kind string, item firewall.Item) firewall.Fields {
	fields := firewall.Fields{}
	maps.Copy(fields, item.Fields)
	switch {
	case kind == firewall.KindVLAN:
		fields["if"] = cmp.Or(d.bridge(item.On.Bridge).Device, notYet)
	case kind == firewall.KindForward:
		fields["port"] = d.resolver.port()
	case item.On != nil:
		fields["interface"] = cmp.Or(d.interfaceOf(*item.On).Identifier, notYet)
	}
	for name, key := range item.Refs {
		fields[name] = cmp.Or(d.ids[key], notYet)
	}
	if kind == firewall.KindHandler {
		fields["header"] = strings.Join(append(d.othersHeaders(item), split(fields["header"])...), ",")
	}
	if fields["ForwardAuth"] == "1" && !d.signInEnforced {
		fields["enabled"] = "0"
	}
	return fields
}

// othersHeaders lists those of a handler's headers that are not ours, and so stay on it.
func (d *driver) othersHeaders(handler firewall.Item) []string {
	id := d.ids[engine.Key{Kind: firewall.KindHandler, Name: handler.Refs["reverse"].Name}]
	return slices.DeleteFunc(split(d.items[firewall.KindHandler][id]["header"]), func(header string) bool {
		owner, _ := firewall.OwnerOf(firewall.KindHeader, d.items[firewall.KindHeader][header]["description"])
		return owner == d.graph.Name
	})
}

// renamed reports whether an item's description no longer says what, or whose, it is.
func (d *driver) renamed(kind string, item firewall.Item, live *object) bool {
	c := collections[kind]
	have := d.items[kind][live.State][c.description]
	_, zone := firewall.OwnerOf(kind, have)
	// A VLAN that TAPPaaS described, and an item that is known by its other fields, are as they should be.
	return live.Owner == "" || c.name == nil && (kind != firewall.KindVLAN || zone != "") && firewall.Identity(have) != firewall.Identity(item.Initial[c.description])
}

func (d *driver) diffItem(node engine.Node, item firewall.Item, live *object) engine.Diff {
	c, want := collections[node.Kind], d.fields(node.Kind, item)
	switch {
	case d.items[node.Kind] == nil:
		return engine.ByHand("this takes %s; without that, set up by hand: %v", c.needs, item.Fields)
	case want["if"] == notYet:
		return engine.ByHand("the firewall has no interface %q to carry it", item.On.Bridge)
	case want["interface"] == notYet && d.graph.Name != firewall.ZonesOwner:
		return engine.ByHand("the firewall has no interface for %s yet: run 'mothership network reconcile --apply'", cmp.Or(item.On.Zone, item.On.Bridge))
	}
	zone := zoneOf(node.Key(), item.Initial[c.description])
	if live == nil {
		diff := engine.Missing(node.Kind)
		if firewall.Blocks(item.Fields) {
			diff.Changes[0] = withEffect(diff.Changes[0], node.Kind, zone)
		}
		return diff
	}
	var changes []engine.Change
	have := d.items[node.Kind][live.State]
	if d.renamed(node.Kind, item, live) {
		changes = append(changes, engine.Describe(engine.Harmless, "it was %q", have[c.description]))
	}
	for _, change := range differences(have, want) {
		changes = append(changes, withEffect(change, node.Kind, zone))
	}
	return engine.UpdateFor(changes...)
}

func differences(have, want firewall.Fields) (changes []engine.Change) {
	for name, value := range want {
		if have[name] != value && normal(have[name]) != normal(value) {
			changes = append(changes, engine.Set(engine.Harmless, name, cmp.Or(have[name], "none"), cmp.Or(value, "none")))
		}
	}
	slices.SortFunc(changes, func(a, b engine.Change) int { return cmp.Compare(a.Field, b.Field) })
	return changes
}

// write sets an item's fields, and leaves its others. A new one gets an id of our choosing, so a repeated request makes no second.
func (d *driver) write(ctx context.Context, w work, item firewall.Item) error {
	c, fields, key := collections[w.Kind], d.fields(w.Kind, item), w.Node.Key()
	if w.Live == nil || d.renamed(w.Kind, item, w.Live) {
		maps.Copy(fields, item.Initial)
	}
	id := cmp.Or(d.ids[key], uuid.NewString())
	if w.Kind == firewall.KindVLAN {
		fields["vlanif"] = cmp.Or(d.items[w.Kind][id]["vlanif"], d.freeDevice(item.On.Tag))
		d.links = nil
	}
	if err := d.save(ctx, c.subsystem, fmt.Sprintf("%s/set_%s/%s", c.controller, c.verb, id), map[string]any{c.key: api.Nest(fields)}); err != nil {
		return err
	}
	d.ids[key], d.items[w.Kind][id] = id, fields
	return nil
}

func (d *driver) delete(ctx context.Context, w work) error {
	c := collections[w.Kind]
	if w.Kind == firewall.KindVLAN {
		if err := d.unassign(ctx, w); err != nil {
			return err
		}
	}
	return d.save(ctx, c.subsystem, fmt.Sprintf("%s/del_%s/%s", c.controller, c.verb, w.Live.State), nil)
}

// save makes one change, once it is on record that its subsystem needs a reload.
func (d *driver) save(ctx context.Context, subsystem, path string, body any) error {
	if err := d.pending.set(subsystem, true); err != nil {
		return err
	}
	return d.api.Post(ctx, path, body)
}
