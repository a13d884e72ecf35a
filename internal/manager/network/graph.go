package network

import (
	"context"
	"io"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/diagram"
	"mothership/internal/cli/table"
	"mothership/internal/network"
	"mothership/internal/site/zones"
)

func graph(_ context.Context, call *cli.Call) error {
	s, err := network.ZonesAt(call.Env.Config, zonesPath(call))
	if err != nil {
		return err
	}
	nodes := reach(s.Zones)
	switch format := call.String("format"); {
	case format == "mermaid" || call.Bool("mermaid"):
		return call.PrintAs(nodes, func(w io.Writer) {
			diagram.Mermaid(w, append(nodes, diagram.Node{ID: zones.Internet, Label: zones.Internet}))
		})
	case format != "" && format != "table":
		return cli.Usagef("--format is table or mermaid, not %q", format)
	}
	return call.PrintAs(nodes, func(w io.Writer) {
		table.Row(w, "ZONE", "REACHES")
		for _, node := range nodes {
			table.Row(w, node.Label, strings.Join(node.Needs, ", "))
		}
	})
}

// reach has a node for each live zone, which needs what its access-to allows. A property test holds the firewall's rules to the same.
func reach(all zones.Zones) []diagram.Node {
	live := slices.DeleteFunc(slices.Clone(all), func(z zones.Zone) bool { return !z.Live() || !z.Subnet().IsValid() })
	isWAN := func(z zones.Zone) bool { return z.IsType("WAN") } // it is the internet
	nodes, targets := []diagram.Node{}, append(slices.DeleteFunc(slices.Clone(live), isWAN).Names(), zones.Internet)
	for _, from := range live {
		node := diagram.Node{ID: from.Name, Label: from.Name, Needs: []string{}}
		listed := from.Doc.Strings(zones.AccessTo)
		everything := from.Reaches(zones.All)
		for _, to := range targets {
			if to != from.Name && (everything || slices.Contains(listed, to)) {
				node.Needs = append(node.Needs, to)
			}
		}
		if !from.Provisioned() {
			node.Label += " (rules by hand)"
		}
		nodes = append(nodes, node)
	}
	return nodes
}
