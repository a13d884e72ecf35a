package driver

import "mothership/internal/network/firewall"

// unwanted says what to do about a port forward, or a rule of the mothership's, that the zones do not allow.
// Such an item is left to a person, since it may be that person's own way in.
func (d *driver) unwanted(o object) string {
	if d.graph.Name != firewall.ZonesOwner {
		return ""
	}
	description := d.items[o.Kind][o.State][collections[o.Kind].description]
	if why := d.options.Refused.Of(o.Kind, description); why != "" && o.Kind == firewall.KindNAT {
		return why + ", or take this port forward out of the module's natRules and update the module"
	}
	if why := d.options.Spared.Of(o.Kind, description); why != "" && o.Kind == firewall.KindRule {
		return why + ", or take this pinhole out of the mothership's module and update that"
	}
	return ""
}
