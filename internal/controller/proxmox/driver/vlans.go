package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/engine"
	"mothership/internal/guest"
	"mothership/internal/site/zones"
)

// adjust edits a list of VLANs such as "2-100 210". A range is somebody's own choice, so nothing is cut out of one.
func adjust(list string, want guest.VLANs, separator string) (adjusted string, added, dropped []int) {
	parts := slices.DeleteFunc(items(list), func(part string) bool {
		tag, err := strconv.Atoi(part)
		if drop := err == nil && slices.Contains(want.Drop, tag) && !slices.Contains(want.Add, tag); !drop {
			return false
		}
		dropped = append(dropped, tag)
		return true
	})
	added = zones.Without(want.Add, zones.Tags(parts))
	for _, tag := range added {
		parts = append(parts, strconv.Itoa(tag))
	}
	return strings.Join(parts, separator), added, dropped
}

// carriesEveryVLAN reports whether a card has neither a tag nor trunks. On a VLAN-aware bridge, Proxmox then gives it VLANs 2 to 4094.
func carriesEveryVLAN(nic api.Properties) bool {
	return nic.Get("tag") == "" && nic.Get("trunks") == ""
}

// adjustTrunks is adjust for a card. It never narrows a card that carries every VLAN, and never opens one to every VLAN.
func adjustTrunks(nic api.Properties, want guest.VLANs) (adjusted api.Properties, added, dropped []int) {
	if carriesEveryVLAN(nic) {
		return nic, nil, nil
	}
	trunks, added, dropped := adjust(nic.Get("trunks"), want, ";")
	adjusted = nic.With("trunks", trunks)
	if carriesEveryVLAN(adjusted) {
		adjusted = nic.With("trunks", placeholder)
	}
	return adjusted, added, dropped
}

// wanted is what of a link's VLANs this pass brings about.
func (d *Driver) wanted(vlans guest.VLANs) guest.VLANs {
	if d.AddOnly {
		vlans.Drop = nil
	}
	return vlans
}

func vlanChange(added, dropped []int) engine.Diff {
	return engine.UpdateFor(engine.VLANChanges("VLANs", added, dropped)...)
}

// A trunk is a node of KindTrunk. The change takes effect at once, and keeps the card's address, tag and queues.
type trunk struct{ guest.Trunk }

func (t *trunk) observe(d *Driver, read reader) { d.readConfig(read, t.Identity) }
func (t *trunk) identity() guest.Identity       { return t.Identity }
func (t *trunk) exists(*Driver) bool            { return false } // obstacle says whether the guest is ours
func (t *trunk) key() string                    { return fmt.Sprint("net", t.NIC) }

func (t *trunk) diff(d *Driver) engine.Diff {
	if change, blocked := d.obstacle(t.Identity); blocked {
		return change
	}
	nic := api.Properties(d.configs[t.VMID][t.key()])
	if nic == "" {
		return engine.ByHand("it has no %s: run 'mothership update %s --allow-disruption'", t.key(), t.Module)
	}
	_, added, dropped := adjustTrunks(nic, d.wanted(t.VLANs))
	return vlanChange(added, dropped)
}

func (t *trunk) do(ctx context.Context, d *Driver, _ engine.Action) error {
	config, err := d.configAt(ctx, d.path(t.Identity))
	if err != nil {
		return err
	}
	nic, _, _ := adjustTrunks(api.Properties(config[t.key()]), d.wanted(t.VLANs))
	return d.client.Do(ctx, http.MethodPut, d.path(t.Identity)+"/config", api.Params{t.key(): string(nic), "digest": config["digest"]})
}

// placeholder is all that a bridge or an untagged card lists once its last VLAN has gone. An empty list would mean every VLAN.
const placeholder = "4094"

// A bridge is a node of KindBridge.
type bridge struct{ guest.Bridge }

// A network is a node's interfaces. edited says that someone has changed them and not applied that.
type network struct {
	interfaces []api.Fields
	edited     bool
}

func (b *bridge) exists(*Driver) bool { return false } // its VLANs are adjusted, and the bridge is never ours

func (b *bridge) observe(d *Driver, read reader) {
	if d.cluster.Online(b.Node) {
		read("network of "+b.Node, func(ctx context.Context) (err error) {
			var n network
			n.interfaces, n.edited, err = d.client.Network(ctx, b.Node)
			d.mu.Lock()
			defer d.mu.Unlock()
			d.networks[b.Node] = n
			return err
		})
	}
}

// isDynamic reports whether an interface has an address that is not written in its config. The API saves only static ones.
func isDynamic(live api.Fields) bool {
	saved := []string{"", "static", "manual"}
	return !slices.Contains(saved, live["method"]) || !slices.Contains(saved, live["method6"])
}

// compare returns the bridge's new list of VLANs, and the change that this is.
func (b *bridge) compare(d *Driver, n network) (live api.Fields, vids string, change engine.Diff) {
	live = find(n.interfaces, "iface", b.Name)
	vids, added, dropped := adjust(cmp.Or(live["bridge_vids"], "2-4094"), d.wanted(b.VLANs), " ")
	if change = vlanChange(added, dropped); vids == "" {
		vids = placeholder
		change.Changes = append(change.Changes, engine.Describe(engine.Harmless, "list the unused VLAN %s, since an empty list means every VLAN", placeholder))
	}
	switch {
	case len(b.Add) == 0 && (!live.Bool("bridge_vlan_aware") || vids == live["bridge_vids"]):
		change = engine.Diff{}
	case live["type"] != "bridge":
		change = engine.ByHand("node %s has no bridge %q, or the token lacks the role PVESDNUser on /sdn to see it", b.Node, b.Name)
	case !live.Bool("bridge_vlan_aware"):
		change = engine.ByHand("make bridge %s of node %s VLAN aware, at its console: doing that from here could cut the node off", b.Name, b.Node)
	case isDynamic(live) && change.Action != "":
		change = engine.ByHand("bridge %s of node %s takes an address by DHCP or SLAAC, which an edit through Proxmox would end: "+
			"set its bridge-vids to %q in /etc/network/interfaces there, and run 'ifreload -a'", b.Name, b.Node, vids)
	case n.edited && change.Action != "":
		change = engine.ByHand("node %s has network edits that are not applied: apply or revert them in Proxmox", b.Node)
	}
	return live, vids, change
}

func (b *bridge) diff(d *Driver) engine.Diff {
	if !d.cluster.Online(b.Node) {
		return engine.ByHand("node %s is down: run this again once it is up", b.Node)
	}
	_, _, change := b.compare(d, d.networks[b.Node])
	return change
}

func (b *bridge) do(ctx context.Context, d *Driver, _ engine.Action) error {
	var n network
	var err error
	if n.interfaces, n.edited, err = d.client.Network(ctx, b.Node); err != nil {
		return err
	}
	live, vids, change := b.compare(d, n)
	if change.Action == engine.Manual {
		return rejected("%s", change.Changes[0])
	}
	params := api.Params{"type": "bridge", "bridge_vlan_aware": "1", "bridge_vids": vids}
	for _, key := range []string{"cidr", "cidr6", "gateway", "gateway6", "bridge_ports", "autostart"} {
		if live[key] != "" { // without its address, the interface would lose it
			params[key] = live[key]
		}
	}
	path := "/nodes/" + url.PathEscape(b.Node) + "/network"
	if err = d.client.Do(ctx, http.MethodPut, path+"/"+url.PathEscape(b.Name), params); err == nil {
		err = d.client.Do(ctx, http.MethodPut, path, nil)
	}
	if err != nil {
		return errors.Join(err, d.client.Do(context.WithoutCancel(ctx), http.MethodDelete, path, nil))
	}
	return nil
}
