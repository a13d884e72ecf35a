package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/controller/opnsense/api"
	"mothership/internal/engine"
	"mothership/internal/network/firewall"
)

func (d *driver) bridge(name string) api.Interface {
	for _, i := range d.interfaces {
		if i.Identifier != "" && (i.Identifier == name || strings.EqualFold(i.Description, name)) {
			return i
		}
	}
	return api.Interface{}
}

// links is an index of the VLANs' devices, and of the interfaces.
type links struct {
	byTag, byDescription map[string]string
	interfaces           map[string]api.Interface // by device
}

func (d *driver) index() *links {
	if d.links == nil {
		d.links = &links{map[string]string{}, map[string]string{}, map[string]api.Interface{}}
		for _, vlan := range d.items[firewall.KindVLAN] {
			d.links.byTag[vlan["tag"]], d.links.byDescription[vlan["descr"]] = vlan["vlanif"], vlan["vlanif"]
		}
		for _, i := range d.interfaces {
			if i.Device != "" {
				d.links.interfaces[i.Device] = i
			}
		}
	}
	return d.links
}

// deviceOf names the device of a link's VLAN. While its tag is about to change, that is the one with the zone's name.
func (d *driver) deviceOf(link firewall.Link) string {
	return cmp.Or(d.index().byTag[strconv.Itoa(link.Tag)], d.index().byDescription["Zone "+link.Zone])
}

// interfaceOf is the interface of a link. It has no identifier until it is assigned.
func (d *driver) interfaceOf(link firewall.Link) api.Interface {
	if link.Tag == 0 {
		return d.bridge(link.Bridge)
	}
	return d.index().interfaces[d.deviceOf(link)]
}

// assignedVLANs maps the identifier of each interface that is a VLAN to that VLAN's id.
func (d *driver) assignedVLANs() map[string]string {
	byDevice, assigned := map[string]string{}, map[string]string{}
	for id, vlan := range d.items[firewall.KindVLAN] {
		byDevice[vlan["vlanif"]] = id
	}
	for _, i := range d.interfaces {
		if i.Identifier != "" {
			assigned[i.Identifier] = byDevice[i.Device]
		}
	}
	return assigned
}

// freeDevice names a new VLAN's device. An assigned one cannot be renamed, so an earlier one may still bear this tag's name.
func (d *driver) freeDevice(tag int) string {
	name := fmt.Sprint("vlan0.", tag)
	for _, vlan := range d.items[firewall.KindVLAN] {
		if vlan["vlanif"] == name {
			return name + ".1"
		}
	}
	return name
}

// probeAssignment finds out whether this version, as 26.7 does, can assign interfaces.
func (d *driver) probeAssignment(ctx context.Context) error {
	err := d.api.Get(ctx, "interfaces/assignment/search_item", new(any))
	if d.assignable = err == nil; api.Lacks(err) {
		return nil
	}
	return err
}

func (d *driver) diffAssignment(link firewall.Link) engine.Diff {
	switch {
	case d.interfaceOf(link).Identifier != "":
		return engine.Diff{}
	case !d.assignable:
		return engine.ByHand("under Interfaces > Assignments, add the device %s with the description %s", cmp.Or(d.deviceOf(link), d.freeDevice(link.Tag)), link.Zone)
	}
	return engine.Diff{Action: engine.Create, Changes: []engine.Change{engine.Describe(engine.Harmless, "its VLAN is no interface yet")}}
}

// assign comes after all VLANs are saved, and their devices have to exist for it.
func (d *driver) assign(ctx context.Context, link firewall.Link) error {
	if err := d.reload(ctx, vlansSubsystem); err != nil {
		return err
	}
	fields := firewall.Fields{"if": d.deviceOf(link), "descr": strings.ReplaceAll(link.Zone, "-", "_")}
	return d.save(ctx, "assignments", "interfaces/assignment/add_item", map[string]any{"interface": fields})
}

// diffAddress can only ever ask a person: no version has an API that enables an interface or gives it an address.
func (d *driver) diffAddress(link firewall.Link, address string) engine.Diff {
	live := d.interfaceOf(link)
	if live.Enabled && slices.ContainsFunc(live.IPv4, func(ip struct{ IPAddr string }) bool { return ip.IPAddr == address }) {
		return engine.Diff{}
	}
	return engine.ByHand("under Interfaces > [%s], enable it with the static IPv4 address %s, apply that, and run this again", cmp.Or(live.Description, link.Zone), address)
}

// diffListen matters only where Dnsmasq is confined to some interfaces.
func (d *driver) diffListen(link firewall.Link) engine.Diff {
	if d.listening == "" || slices.Contains(split(d.listening), d.interfaceOf(link).Identifier) {
		return engine.Diff{}
	}
	return engine.UpdateFor(engine.Describe(engine.Harmless, "Dnsmasq does not listen on its interface"))
}

func (d *driver) listen(ctx context.Context, link firewall.Link) error {
	return d.setListening(ctx, append(split(d.listening), d.interfaceOf(link).Identifier))
}

func (d *driver) setListening(ctx context.Context, identifiers []string) error {
	list := strings.Join(identifiers, ",")
	err := d.setDnsmasq(ctx, "interface", list)
	if err == nil {
		d.listening = list
	}
	return err
}

func (d *driver) setDnsmasq(ctx context.Context, field, value string) error {
	return d.save(ctx, firewall.Dnsmasq, "dnsmasq/settings/set", map[string]any{"dnsmasq": firewall.Fields{field: value}})
}

// settleAssignments finishes what a run that was cut short has staged, since a staged interface can no longer be edited.
func (d *driver) settleAssignments(ctx context.Context) error {
	if !d.pending.Subsystems[assignmentsSubsystem.name] {
		return nil
	}
	if err := d.reload(ctx, assignmentsSubsystem); err != nil {
		return err
	}
	interfaces, err := d.api.Interfaces(ctx)
	if err == nil {
		d.interfaces, d.links = interfaces, nil
	}
	return err
}

// unassign frees a VLAN that is to be deleted. Removing an interface would take anyone's items on it along.
func (d *driver) unassign(ctx context.Context, w work) error {
	if err := d.settleAssignments(ctx); err != nil {
		return err
	}
	device := d.items[firewall.KindVLAN][w.Live.State]["vlanif"]
	live := d.index().interfaces[device]
	if live.Identifier == "" {
		return nil
	}
	for _, kind := range []string{firewall.KindRule, firewall.KindNAT, firewall.KindRange} {
		for id, fields := range d.items[kind] {
			if slices.Contains(split(fields["interface"]), live.Identifier) && d.describe(kind, id).Owner != firewall.ZonesOwner {
				return engine.NeedsPerson("the %s %q is on its interface: remove that, and run this again", kind, fields[collections[kind].description])
			}
		}
	}
	if others := slices.DeleteFunc(split(d.listening), func(i string) bool { return i == live.Identifier }); len(others) > 0 && len(others) < len(split(d.listening)) {
		if err := d.setListening(ctx, others); err != nil {
			return err
		}
	}
	if !d.assignable {
		return engine.NeedsPerson("under Interfaces > Assignments, delete %s (%s), and run this again", live.Description, device)
	}
	if err := d.save(ctx, "assignments", "interfaces/assignment/set_item/"+live.Identifier, map[string]any{"interface": firewall.Fields{"lock": "0"}}); err != nil {
		return err
	}
	if err := d.save(ctx, "assignments", "interfaces/assignment/del_item/"+live.Identifier, nil); err != nil {
		return err
	}
	return d.reload(ctx, assignmentsSubsystem) // until then the removal is only staged, and the VLAN counts as assigned
}
