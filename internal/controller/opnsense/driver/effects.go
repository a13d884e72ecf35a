package driver

import (
	"cmp"
	"slices"

	"mothership/internal/engine"
	"mothership/internal/network/firewall"
)

// zoneOf names the zone that a VLAN or a rule is for. It is "" for the items of modules.
func zoneOf(key engine.Key, description string) string {
	_, zone := firewall.OwnerOf(key.Kind, description)
	if key.Kind == firewall.KindVLAN { // the name of a displaced VLAN is only for display
		return cmp.Or(zone, key.Name)
	}
	return zone
}

// withEffect gives a change to an item of a zone the effect that it has there.
// Any change to a zone's rule may narrow it. A VLAN is moved only by its tag, its parent or its removal.
func withEffect(change engine.Change, kind, zone string) engine.Change {
	movesVLAN := change.Op == engine.OpUndeclared || change.Field == "tag" || change.Field == "if"
	switch {
	case kind == firewall.KindVLAN && movesVLAN:
		change.Effect, change.Zone = engine.MovesVLAN, zone
	case kind == firewall.KindRule && zone != "":
		change.Effect, change.Zone = engine.NarrowsZone, zone
	case change.Op == engine.OpChanged && slices.Contains(gates, kind):
		change.Effect = engine.Interrupts
	}
	return change
}

// removal describes the pruning of an item.
func (d *driver) removal(o object) engine.Change {
	description := d.items[o.Kind][o.State][collections[o.Kind].description]
	if why := d.options.Refused.Of(o.Kind, description); why != "" {
		return engine.Describe(engine.Removes, "%s, or it is closed", why)
	}
	return withEffect(engine.Undeclared(engine.Removes, o.Kind), o.Kind, zoneOf(o.Key, description))
}

// gates are the kinds of item that decide who reaches a module. Any change to one may cut its users off.
var gates = []string{firewall.KindRule, firewall.KindNAT, firewall.KindHandler, firewall.KindAccessList}
