package switches

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/jsondoc"
	"mothership/internal/lan"
	"mothership/internal/network"
	"mothership/internal/site"
	"mothership/internal/zones"
)

// A manualSwitch is taken to be as it was last confirmed.
type manualSwitch struct {
	name string
	spec lan.Switch
	root site.Root
}

// unconfirmed stands for the untagged VLAN of a port that nobody has confirmed.
const unconfirmed = -1

func confirmed(port *jsondoc.Object) carried {
	return carried{untagged: port.Int("nativeVlan", unconfirmed), tagged: zones.Tags(port.Strings("taggedVlans"))}
}

func (m manualSwitch) read(context.Context) (map[string]carried, string, error) {
	inventory, err := lan.Read(m.root)
	ports := map[string]carried{}
	for _, port := range m.spec.Ports {
		ports[port.Name] = confirmed(inventory.Actual.Object(lan.Switches).Object(m.name).Object("ports").Object(port.Name))
	}
	return ports, fmt.Sprintf("then run: switch-controller confirm %q", m.name), err
}

func (manualSwitch) write(context.Context, []edit) error { return errors.New("it is set by hand") }

func confirm(ctx context.Context, call *cli.Call) error {
	n, err := network.Load(ctx, call.Host)
	if err != nil {
		return err
	}
	plane, err := n.Plane(network.Switch)
	if err != nil {
		return err
	}
	var names []string
	err = call.Host.Config.Edit(ctx, lan.ActualFile, func(doc *jsondoc.Object) error {
		for _, node := range plane.Request.Graph.Nodes {
			var spec lan.Switch
			if err := node.Decode(&spec); err != nil {
				return err
			}
			if spec.Vendor == lan.ByHand && (call.Arg(0) == "" || call.Arg(0) == node.Name) {
				record(lan.Child(lan.Child(doc, lan.Switches), node.Name), spec)
				names = append(names, node.Name)
			}
		}
		if names == nil {
			return fmt.Errorf("no switch %swith ports of ours is set by hand; see 'switch-controller list'", call.Arg(0)+" ")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return call.Printf("Recorded as set: %s.", cmp.Or(strings.Join(names, ", "), "nothing"))
}

func record(entry *jsondoc.Object, spec lan.Switch) {
	for _, port := range spec.Ports {
		fields := lan.Child(lan.Child(entry, "ports"), port.Name)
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
