// Package driver is the driver of the engine for the SSIDs of access points.
package driver

import (
	"context"
	"maps"
	"slices"

	"mothership/internal/device/unifi"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/network/equipment"
	"mothership/internal/site/local"
)

// ownFile lists the SSIDs that have been declared. A WLAN has no field for an owner, so only these are ever deleted.
const ownFile = "ssids.json"

type (
	object = engine.Object[unifi.Record]
	work   = engine.Work[unifi.Record]
)

type driver struct {
	env     local.Env
	addOnly bool

	inventory equipment.Inventory
	own       map[string]bool
	ssids     map[string]equipment.SharedSSID
	manual    map[string]map[string]equipment.SSID
	wireless  *wireless
	// unreadable says why the UniFi controller could not be read.
	unreadable error
}

// Converge plans a request, and with apply also does its steps.
func Converge(ctx context.Context, env local.Env, request engine.Request, apply bool) (engine.Result, error) {
	d := &driver{env: env, addOnly: request.AddOnly, own: map[string]bool{}, ssids: map[string]equipment.SharedSSID{}, manual: map[string]map[string]equipment.SSID{}}
	return engine.Converge[unifi.Record](ctx, d, request, apply, engine.Options{Log: env.Log, Locks: env.Config, Jobs: 1, Tries: 1})
}

// Locks is shared with the switches, since both write UniFi's networks.
func (d *driver) Locks(engine.Graph) []string { return []string{equipment.Lock} }

// FinalSteps records which SSIDs are ours.
func (d *driver) FinalSteps(bool) []engine.FinalStep {
	if d.wireless == nil {
		return nil
	}
	return []engine.FinalStep{{
		Key: engine.Key{Kind: "record", Name: ownFile}, Change: engine.Describe(engine.Harmless, "record which SSIDs are ours"), Routine: true,
		Do: func(context.Context) error { return files.WriteJSON(d.env.Config.State(ownFile), d.own, files.Public) },
	}}
}

func (d *driver) Kinds() []string { return []string{equipment.KindSSID, equipment.KindAP} }

func (d *driver) Observe(ctx context.Context, g engine.Graph) (objects []object, err error) {
	if _, err := files.ReadJSON(d.env.Config.State(ownFile), &d.own); err != nil {
		return nil, err
	}
	for _, node := range g.Nodes {
		var ssid equipment.SharedSSID
		var several map[string]equipment.SSID
		if node.Kind == equipment.KindAP {
			err = node.Decode(&several)
			d.manual[node.Name] = several
		} else {
			err = node.Decode(&ssid)
			d.ssids[node.Name], d.own[node.Name] = ssid, true
		}
		if err != nil {
			return nil, err
		}
	}
	if d.inventory, err = equipment.Read(d.env.Config); err != nil {
		return nil, err
	}
	if d.releaseManual(); len(d.own) == 0 {
		return nil, nil
	}
	if d.wireless, d.unreadable = openWireless(ctx, d.env); len(d.ssids) == 0 && d.unreadable != nil {
		return nil, d.unreadable
	} else if d.unreadable != nil {
		return nil, nil
	}
	for _, name := range slices.Sorted(maps.Keys(d.own)) {
		if wlan := unifi.Find(d.wireless.snapshot[unifi.WLANs], "name", name); wlan != nil {
			objects = append(objects, object{
				Key: engine.Key{Kind: equipment.KindSSID, Name: name}, Owner: g.Name, State: wlan, Removal: engine.Undeclared(engine.DropsVLAN, equipment.KindSSID),
			})
		} else if _, declared := d.ssids[name]; !declared {
			delete(d.own, name)
		}
	}
	return objects, nil
}

// releaseManual gives up the SSIDs of a UniFi access point that is now set by hand: they are still wanted there.
func (d *driver) releaseManual() {
	for _, ap := range equipment.Entries(d.inventory.Desired, equipment.AccessPoints) {
		for name := range d.manual[ap.Name] {
			if _, managed := d.ssids[name]; !managed && ap.Word("vendor") == equipment.UniFi {
				delete(d.own, name)
			}
		}
	}
}

func (d *driver) Diff(node engine.Node, live *object) engine.Diff {
	switch {
	case node.Kind == equipment.KindAP:
		return diffByHand(node.Name, d.manual[node.Name], d.inventory, d.addOnly)
	case d.unreadable != nil:
		return engine.Unreadable(d.unreadable)
	case live == nil:
		return d.wireless.diffMissing(node.Name, d.ssids[node.Name])
	case d.addOnly: // moving an SSID takes its clients off their path
		return engine.Diff{}
	}
	return d.wireless.diff(node.Name, d.ssids[node.Name], live.State)
}

func (d *driver) Do(ctx context.Context, w work) error {
	var wlan unifi.Record
	if w.Live != nil {
		wlan = w.Live.State
	}
	if w.Action != engine.Delete {
		return d.wireless.write(ctx, w.Name, d.ssids[w.Name], wlan)
	}
	err := d.wireless.remove(ctx, wlan)
	if err == nil {
		delete(d.own, w.Name)
	}
	return err
}
