package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"mothership/internal/files/jsondoc"
	"mothership/internal/network"
	"mothership/internal/network/equipment"
	"mothership/internal/site"
	"mothership/internal/site/zones"
)

// A manualSwitch is taken to be as it was last confirmed.
type manualSwitch struct {
	name string
	spec equipment.Switch
	root site.Root
}

// unconfirmed stands for the untagged VLAN of a port that nobody has confirmed.
const unconfirmed = -1

func confirmed(port *jsondoc.Object) carried {
	return carried{untagged: port.Int("nativeVlan", unconfirmed), tagged: zones.Tags(port.Strings("taggedVlans"))}
}

func (m manualSwitch) read(context.Context) (map[string]carried, string, error) {
	inventory, err := equipment.Read(m.root)
	ports := map[string]carried{}
	for _, port := range m.spec.Ports {
		ports[port.Name] = confirmed(inventory.Actual.Object(equipment.Switches).Object(m.name).Object("ports").Object(port.Name))
	}
	return ports, fmt.Sprintf("then run: switch-controller confirm %q", m.name), err
}

func (manualSwitch) write(context.Context, []edit) error { return errors.New("it is set by hand") }

// Confirm records the wanted VLANs as set, on the switches that are set by hand.
func Confirm(n *network.Network, actual *jsondoc.Object, only string) (names []string, err error) {
	plane, err := n.Plane(network.Switch)
	if err != nil {
		return nil, err
	}
	for _, node := range plane.Request.Graph.Nodes {
		var spec equipment.Switch
		if err := node.Decode(&spec); err != nil {
			return nil, err
		}
		if spec.Vendor == equipment.ByHand && (only == "" || only == node.Name) {
			record(jsondoc.Child(jsondoc.Child(actual, equipment.Switches), node.Name), spec)
			names = append(names, node.Name)
		}
	}
	if names == nil {
		return nil, fmt.Errorf("no switch %swith ports of ours is set by hand; see 'switch-controller list'", only+" ")
	}
	return names, nil
}

func record(entry *jsondoc.Object, spec equipment.Switch) {
	for _, port := range spec.Ports {
		fields := jsondoc.Child(jsondoc.Child(entry, "ports"), port.Name)
		live := confirmed(fields)
		e := compare(spec, port, live)
		tagged := append(zones.Without(live.tagged, e.drop), e.add...)
		slices.Sort(tagged)
		fields.Set("taggedVlans", jsondoc.List(tagged))
		if fields.Set("mode", "trunk"); port.Access {
			fields.Set("mode", "access")
			fields.Set("nativeVlan", port.VLAN)
		}
	}
}
