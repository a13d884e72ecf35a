package switches

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"mothership/internal/engine"
	"mothership/internal/host"
	"mothership/internal/lan"
	"mothership/internal/zones"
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
	lan.Port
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
	spec   lan.Switch
	vendor vendor
	ports  map[string]carried
	byHand string
	err    error
}

type driver struct {
	host    host.Host
	addOnly bool
	units   map[string]*unit
}

func converge(ctx context.Context, h host.Host, request engine.Request, apply bool) (engine.Result, error) {
	d := &driver{host: h, addOnly: request.AddOnly, units: map[string]*unit{}}
	// One at a time: a new UniFi network touches the trunks of every switch.
	return engine.Converge[struct{}](ctx, d, request, apply, engine.Options{Log: h.Log, Jobs: 1, Tries: 1})
}

func (d *driver) Kinds() []string { return []string{lan.KindSwitch} }

// Observe reads every switch at once. One that cannot be read becomes a step, so that the others go on.
// It lists no objects, since a switch is never made or removed.
func (d *driver) Observe(ctx context.Context, g engine.Graph) ([]engine.Object[struct{}], error) {
	var reads sync.WaitGroup
	defer reads.Wait()
	controller := openUniFi(ctx, d.host)
	for _, node := range g.Nodes {
		u := &unit{}
		if err := node.Decode(&u.spec); err != nil {
			return nil, err
		}
		switch d.units[node.Name] = u; u.spec.Vendor {
		case lan.UniFi:
			u.vendor = &unifiSwitch{name: node.Name, spec: u.spec, open: controller}
		case lan.MikroTik:
			u.vendor = &routerOS{name: node.Name, spec: u.spec, settings: d.host.Settings.RouterOS}
		default:
			u.vendor = manualSwitch{node.Name, u.spec, d.host.Config}
		}
		reads.Go(func() { u.ports, u.byHand, u.err = u.vendor.read(ctx) })
	}
	return nil, nil
}

func compare(spec lan.Switch, port lan.Port, live carried) edit {
	if port.Access {
		return edit{Port: port, drop: live.tagged, move: live.untagged != port.VLAN || live.loose}
	}
	kept := zones.Without(live.tagged, spec.Drop)
	return edit{Port: port, add: zones.Without(spec.Add, append([]int{live.untagged}, live.tagged...)), drop: zones.Without(live.tagged, kept)}
}

func (e edit) String() string {
	var parts []string
	if e.move {
		parts = append(parts, fmt.Sprint("untagged VLAN ", max(e.VLAN, 1)))
	}
	if len(e.add) > 0 {
		parts = append(parts, fmt.Sprint("add tagged ", e.add))
	}
	if len(e.drop) > 0 {
		parts = append(parts, fmt.Sprint("drop tagged ", e.drop))
	}
	return strings.Join(parts, ", ")
}

// edits lists what can be written, and what is left to a person.
func (d *driver) edits(u *unit) (edits []edit, byHand []string) {
	for _, port := range u.spec.Ports {
		live, exists := u.ports[port.Name]
		e := compare(u.spec, port, live)
		if d.addOnly && (u.spec.Vendor != lan.ByHand || len(e.add) == 0) { // a person is told all of a port at once
			e.drop, e.move = nil, false
		}
		switch {
		case !exists:
			byHand = append(byHand, fmt.Sprintf("it has no port %q that can carry VLANs: correct that with 'switch-controller remove-port'", port.Name))
		case e.String() == "":
		case port.Access && live.uplink:
			byHand = append(byHand, fmt.Sprintf("port %s is its uplink, and as a device's port would cut it off: give it the type uplink", port.Name))
		case live.fixed != "" && (!live.allows || e.move || len(e.drop) > 0) || u.spec.Vendor == lan.ByHand:
			byHand = append(byHand, strings.TrimSpace(fmt.Sprintf("port %s: %s %s", port.Name, e, live.fixed)))
		default:
			edits = append(edits, e)
		}
	}
	if u.byHand != "" && (u.spec.Vendor != lan.ByHand || byHand != nil) {
		byHand = append(byHand, u.byHand)
	}
	return edits, byHand
}

func (d *driver) Diff(node engine.Node, _ *engine.Object[struct{}]) engine.Change {
	u := d.units[node.Name]
	if u.err != nil {
		return engine.Unreadable(u.err)
	}
	edits, byHand := d.edits(u)
	if edits == nil && byHand != nil {
		return engine.Change{Action: engine.Manual, Reasons: byHand}
	}
	var reasons []string
	for _, e := range edits {
		reasons = append(reasons, fmt.Sprintf("port %s: %s", e.Name, e))
	}
	for _, step := range byHand {
		reasons = append(reasons, "by hand: "+step)
	}
	return engine.UpdateFor(reasons)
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
		return fmt.Errorf("it took the change, and port %s still needs: %s", left[0].Name, left[0])
	case byHand != nil:
		return engine.NeedsPerson("the rest is set; %s", strings.Join(byHand, "; "))
	}
	return nil
}
