package network

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/network"
	"mothership/internal/site/zones"
)

func zonesPath(call *cli.Call) string {
	return cmp.Or(call.String("zones-file"), call.Env.Config.Path(zones.File))
}

func find(doc *jsondoc.Object, name string) (zones.Zone, error) {
	all := zones.Of(doc)
	z, found := all.Find(name)
	if !found {
		return z, fmt.Errorf("there is no zone %q%s", name, finding.Suggest(name, all.Names()))
	}
	return z, nil
}

func list(_ context.Context, call *cli.Call) error {
	doc, err := network.ReadZones(zonesPath(call))
	if err != nil {
		return err
	}
	var chosen zones.Zones
	for _, z := range zones.Of(doc) {
		matches := true
		for _, field := range []string{"state", "type", "tier"} {
			matches = matches && (!call.IsSet(field) || strings.EqualFold(call.String(field), z.Doc.String(field)))
		}
		if matches {
			chosen = append(chosen, z)
		}
	}
	return call.PrintAs(append([]string{}, chosen.Names()...), func(w io.Writer) {
		table.Row(w, "NAME", "STATE", "TYPE", "VLAN", "SUBNET", "ACCESS TO")
		for _, z := range chosen {
			table.Row(w, z.Name, z.Doc.String("state"), z.Doc.String("type"), z.Doc.String("vlantag"), z.Doc.String("ip"), strings.Join(z.Doc.Strings(zones.AccessTo), ", "))
		}
	})
}

func named(call *cli.Call) (zones.Zone, error) {
	doc, err := network.ReadZones(zonesPath(call))
	if err != nil {
		return zones.Zone{}, err
	}
	return find(doc, call.Arg(0))
}

func show(_ context.Context, call *cli.Call) error {
	z, err := named(call)
	if err != nil {
		return err
	}
	return call.PrintDocument(z.Doc, z.Doc)
}

func exists(_ context.Context, call *cli.Call) error {
	z, err := named(call)
	if err != nil {
		return err
	}
	return call.Printf("%s exists", z.Name)
}
