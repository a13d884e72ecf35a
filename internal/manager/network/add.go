package network

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/network"
	"mothership/internal/site/zones"
)

func archetypeNames() (names []string) {
	for _, a := range zones.Archetypes {
		names = append(names, a.Name)
	}
	return names
}

func newZone(a zones.Archetype, subID int) *jsondoc.Object {
	return jsondoc.New("type", a.Type, "state", "Active", "typeId", a.TypeID, "subId", subID, "vlantag", a.TypeID*100+subID,
		"ip", fmt.Sprintf("10.%d.%d.0/24", a.TypeID, subID), "bridge", "lan", "tier", a.Tier, "isolated", a.Isolated,
		zones.AccessTo, jsondoc.List(a.AccessTo), zones.PinholeFrom, []any{})
}

// place gives a new zone the first numbers that no other has, from those that are kept for a site's own zones.
func place(a zones.Archetype, all zones.Zones, wanted ...int) (*jsondoc.Object, error) {
	for subID := 60; subID < 100; subID++ {
		wanted = append(wanted, subID)
	}
	for _, subID := range wanted {
		z := zones.Zone{Doc: newZone(a, subID)}
		if !slices.ContainsFunc(all, func(other zones.Zone) bool {
			return other.VLAN() == z.VLAN() || other.Subnet().Overlaps(z.Subnet()) || other.Doc.Int("typeId", -1) == a.TypeID && other.Doc.Int("subId", -1) == subID
		}) {
			return z.Doc, nil
		}
	}
	return nil, fmt.Errorf("every number from 60 to 99 is taken among the %s zones: give --vlan", a.Type)
}

// insert adds a zone, and lets management reach it.
func insert(doc *jsondoc.Object, name string, fields *jsondoc.Object) {
	if mgmt, found := zones.Of(doc).Find(zones.Management); found && !mgmt.Reaches(name) {
		mgmt.Doc.Set(zones.AccessTo, append(mgmt.Doc.Array(zones.AccessTo), name))
	}
	doc.Set(name, fields)
}

func archetypeOf(call *cli.Call, doc *jsondoc.Object) (zones.Archetype, error) {
	if call.IsSet("from-zone") {
		z, err := find(doc, call.String("from-zone"))
		a := zones.Archetype{Type: z.Doc.String("type"), TypeID: z.Doc.Int("typeId", z.VLAN()/100), Isolated: z.Doc.Bool("isolated", false), AccessTo: z.Doc.Strings(zones.AccessTo)}
		if i := slices.IndexFunc(zones.Archetypes, func(known zones.Archetype) bool { return z.IsType(known.Type) }); i >= 0 {
			a.Tier = z.Doc.Int("tier", zones.Archetypes[i].Tier)
		}
		return a, err
	}
	name := call.String("archetype")
	if name+call.String("type") == "" && !call.IsSet("typeId") {
		name = "service"
	}
	for _, a := range zones.Archetypes {
		if strings.EqualFold(cmp.Or(name, a.Name), a.Name) && strings.EqualFold(cmp.Or(call.String("type"), a.Type), a.Type) && (!call.IsSet("typeId") || call.Int("typeId") == a.TypeID) {
			return a, nil
		}
	}
	return zones.Archetype{}, cli.Usagef("no archetype fits that: give --archetype with one of %s", strings.Join(archetypeNames(), ", "))
}

func compose(call *cli.Call, doc *jsondoc.Object) (*jsondoc.Object, error) {
	if slices.ContainsFunc(doc.Keys(), func(name string) bool { return strings.EqualFold(name, call.Arg(0)) }) {
		return nil, fmt.Errorf("there is a zone %q already", call.Arg(0))
	}
	if jsondoc.IsComment(call.Arg(0)) {
		return nil, fmt.Errorf("%q would be a comment in %s: start the name with a letter", call.Arg(0), zones.File)
	}
	a, err := archetypeOf(call, doc)
	if err != nil {
		return nil, err
	}
	var wanted []int
	if call.Int("vlan") > 0 {
		wanted = []int{call.Int("vlan") % 100}
	}
	fields, err := place(a, zones.Of(doc), wanted...)
	if err != nil {
		return nil, err
	}
	if call.IsSet("vlan") {
		fields.Set("vlantag", call.Int("vlan"))
	}
	if call.Bool("no-activate") {
		fields.Set("state", "Inactive")
	}
	call.ApplySettings(fields, []cli.Setting{{Flag: "serves", Field: "serves"}, {Flag: "description", Field: "description"}})
	return fields, nil
}

func add(ctx context.Context, call *cli.Call) error {
	doc, err := network.ReadZones(zonesPath(call))
	if err != nil {
		return err
	}
	var fields *jsondoc.Object
	change := func(doc *jsondoc.Object) (err error) {
		if fields, err = compose(call, doc); err == nil { // in an edit this is under the lock, so that no one else takes its numbers
			insert(doc, call.Arg(0), fields)
		}
		return err
	}
	if call.Bool("check") {
		check := func(doc *jsondoc.Object) finding.List { return zones.Validate(zonesPath(call), doc) }
		if err := finding.Guarded(check, change)(doc); err != nil {
			return err
		}
		return call.PrintDocument(fields, fields)
	}
	err = edit(ctx, call, change)
	if err != nil {
		return err
	}
	return call.Printf("Added zone %s: VLAN %s, %s. %s", call.Arg(0), fields.String("vlantag"), fields.String("ip"), nextStep)
}
