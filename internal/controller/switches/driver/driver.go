// Package driver is the driver of the engine for the VLANs of switch ports.
package driver

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"mothership/internal/engine"
	"mothership/internal/network/equipment"
	"mothership/internal/site/local"
	"mothership/internal/site/zones"
)

// carried is what one port carries.
type carried struct {
	untagged int
	tagged   []int
	// fixed says why it has to be changed by hand, and uplink that it is the switch's own way to the rest.
	fixed  string
	uplink bool
	// allows says that it carries any VLAN that the switch is told of, so adding one needs no change to it.
	allows bool
	// loose says that a device's port lets more through than its untagged VLAN.
	loose bool
}

// An edit is the difference between that and a port's spec.
type edit struct {
	equipment.Port
	add, drop []int
	move      bool // its untagged VLAN changes
}

// A vendor reads and writes one switch.
type vendor interface {
	// read returns the ports by name, and any step that only a person may take on the switch as a whole.
	read(ctx context.Context) (ports map[string]carried, byHand string, err error)
	write(ctx context.Context, edits []edit) error
}

// A unit is one switch in a run.
type unit struct {
	spec   equipment.Switch
	vendor vendor
	ports  map[string]carried
	byHand string
	err    error
}

type driver struct {
	env     local.Env
	addOnly bool
	units   map[string]*unit
}

// Converge plans a request, and with apply also does its steps.
func Converge(ctx context.Context, env local.Env, request engine.Request, apply bool) (engine.Result, error) {
	d := &driver{env: env, addOnly: request.AddOnly, units: map[string]*unit{}}
	// One at a time: a new UniFi network touches the trunks of every switch.
	return engine.Converge[struct{}](ctx, d, request, apply, engine.Options{Log: env.Log, Locks: env.Config, Jobs: 1, Tries: 1})
}

// Locks keeps other applies away, since some of a switch's lists are read and then written whole.
func (d *driver) Locks(engine.Graph) []string { return []string{equipment.Lock} }

func (d *driver) Kinds() []string { return []string{equipment.KindSwitch} }

// Observe reads every switch at once. One that cannot be read becomes a step, so that the others go on.
// It lists no objects, since a switch is never made or removed.
func (d *driver) Observe(ctx context.Context, g engine.Graph) ([]engine.Object[struct{}], error) {
	var reads sync.WaitGroup
	defer reads.Wait()
	controller := openUniFi(ctx, d.env)
	for _, node := range g.Nodes {
		u := &unit{}
		if err := node.Decode(&u.spec); err != nil {
			return nil, err
		}
		switch d.units[node.Name] = u; u.spec.Vendor {
		case equipment.UniFi:
			u.vendor = &unifiSwitch{name: node.Name, spec: u.spec, open: controller}
		case equipment.MikroTik:
			u.vendor = &routerOS{name: node.Name, spec: u.spec, settings: d.env.Settings.RouterOS}
		default:
			u.vendor = manualSwitch{node.Name, u.spec, d.env.Config}
		}
		reads.Go(func() { u.ports, u.byHand, u.err = u.vendor.read(ctx) })
	}
	return nil, nil
}

func compare(spec equipment.Switch, port equipment.Port, live carried) edit {
	if port.Access {
		return edit{Port: port, drop: live.tagged, move: live.untagged != port.VLAN || live.loose}
	}
	kept := zones.Without(live.tagged, spec.Drop)
	return edit{Port: port, add: zones.Without(spec.Add, append([]int{live.untagged}, live.tagged...)), drop: zones.Without(live.tagged, kept)}
}

func (e edit) changes() (changes []engine.Change) {
	if e.move { // the port leaves the VLAN that it had
		changes = append(changes, engine.Describe(engine.DropsVLAN, "untagged VLAN %d", max(e.VLAN, 1)))
	}
	changes = append(changes, engine.VLANChanges("tagged", e.add, e.drop)...)
	for i := range changes {
		changes[i].Part = "port " + e.Name
	}
	return changes
}

// edits lists what can be written, and what is left to a person.
func (d *driver) edits(u *unit) (edits []edit, byHand []engine.Change) {
	manual := u.spec.Vendor == equipment.ByHand
	tell := func(format string, args ...any) {
		byHand = append(byHand, engine.Describe(engine.Harmless, format, args...))
	}
	for _, port := range u.spec.Ports {
		live, exists := u.ports[port.Name]
		e := d.portEdit(u, port)
		switch changes := e.changes(); {
		case !exists:
			tell("it has no port %q that can carry VLANs: correct that with 'switch-controller remove-port'", port.Name)
		case len(changes) == 0:
		case port.Access && live.uplink:
			tell("port %s is its uplink, and as a device's port would cut it off: give it the type uplink", port.Name)
		case manual:
			byHand = append(byHand, changes...)
		case !live.permits(e):
			byHand = append(byHand, changes...)
			tell("port %s %s", port.Name, live.fixed)
		default:
			edits = append(edits, e)
		}
	}
	if u.byHand != "" && (!manual || byHand != nil) {
		tell("%s", u.byHand)
	}
	return edits, byHand
}

// portEdit is what this pass changes on a port.
func (d *driver) portEdit(u *unit, port equipment.Port) edit {
	e := compare(u.spec, port, u.ports[port.Name])
	if d.addOnly && (u.spec.Vendor != equipment.ByHand || len(e.add) == 0) { // a person is told all of a port at once
		e.drop, e.move = nil, false
	}
	return e
}

// permits reports whether an edit can be made through the switch's API.
func (c carried) permits(e edit) bool {
	return c.fixed == "" || c.allows && !e.move && len(e.drop) == 0
}

func (d *driver) Diff(node engine.Node, _ *engine.Object[struct{}]) engine.Diff {
	u := d.units[node.Name]
	if u.err != nil {
		return engine.Unreadable(u.err)
	}
	edits, byHand := d.edits(u)
	if edits == nil && byHand != nil {
		return engine.Diff{Action: engine.Manual, Changes: byHand}
	}
	var changes []engine.Change
	for _, e := range edits {
		changes = append(changes, e.changes()...)
	}
	for _, change := range byHand {
		change.Part = strings.TrimSuffix("by hand: "+change.Part, ": ")
		changes = append(changes, change)
	}
	return engine.UpdateFor(changes...)
}

// Do reads the switch back, since a write may be accepted and have no effect.
func (d *driver) Do(ctx context.Context, w engine.Work[struct{}]) (err error) {
	u := d.units[w.Name]
	edits, _ := d.edits(u)
	if err = u.vendor.write(ctx, edits); err == nil {
		u.ports, u.byHand, err = u.vendor.read(ctx)
	}
	switch left, byHand := d.edits(u); {
	case err != nil:
		return err
	case left != nil:
		return fmt.Errorf("it took the change, and still needs: %s", left[0].changes()[0])
	case byHand != nil:
		return engine.NeedsPerson("the rest is set; %s", strings.Join(engine.Reasons(byHand), "; "))
	}
	return nil
}
