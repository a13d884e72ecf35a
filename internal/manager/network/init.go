package network

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site/zones"
)

// services stands for the zone of the default environment, in a profile and in a release's zones.
const services = "srv"

type starter struct {
	name, archetype string
	subID           int
	accessTo        []string
	pinholesFrom    []string
}

var profiles = map[string][]starter{
	"core": {
		{name: zones.Management, archetype: "control"},
		{name: "dmz", archetype: "dmz", subID: 10, pinholesFrom: []string{zones.Internet}},
		{name: services, archetype: "service", accessTo: []string{"dmz"}, pinholesFrom: []string{"dmz"}},
		{name: "home", archetype: "trusted-client", subID: 10},
		{name: "guest", archetype: "guest", subID: 10},
	},
	"iot": {
		{name: "iotLocal", archetype: "iot-local", subID: 10, pinholesFrom: []string{services}},
		{name: "iotCloud", archetype: "iot-cloud", subID: 20, pinholesFrom: []string{services}},
		{name: "iotCams", archetype: "iot-cams", subID: 30, pinholesFrom: []string{services}},
		{name: "iotUntrust", archetype: "iot-untrust", subID: 40},
	},
}

// renamed gives the services' zone its name on this site, wherever a template mentions it.
func renamed(names []string, name string) []any {
	list := jsondoc.List(names)
	if i := slices.Index(names, services); i >= 0 {
		list[i] = name
	}
	return list
}

func initialise(ctx context.Context, call *cli.Call) error {
	s, err := call.Env.Config.SiteIfAny()
	profile, name := cmp.Or(call.Arg(0), "core"), cmp.Or(call.String("name"), s.DefaultEnvironment, services)
	if err != nil {
		return err
	} else if profiles[profile] == nil {
		return cli.Usagef("the profiles are core and iot, not %q", profile)
	}
	var added []string
	var note string
	err = edit(ctx, call, func(doc *jsondoc.Object) error {
		for _, z := range slices.Concat(profiles["core"], profiles[profile]) {
			if z.name == services {
				z.name = name
			} else if taken, _ := zones.Of(doc).Find(name); z.name == name && taken.IsType("Service") {
				// On a site called "home", the people's devices must still not share the services' zone.
				z.name += "Clients"
				note = fmt.Sprintf("The services have %s, so phones and laptops belong in %s. ", name, z.name)
			}
			if doc.Has(z.name) {
				continue
			}
			a := zones.Archetypes[slices.Index(archetypeNames(), z.archetype)]
			fields, err := place(a, zones.Of(doc), z.subID)
			if err != nil {
				return err
			}
			fields.Set(zones.AccessTo, renamed(slices.Concat(a.AccessTo, z.accessTo), name))
			fields.Set(zones.PinholeFrom, renamed(z.pinholesFrom, name))
			if z.name == zones.Management { // it is there before any of this
				fields.Set("state", "Manual")
			}
			insert(doc, z.name, fields)
			added = append(added, z.name)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case added == nil:
		return call.Printf("The site has every zone of the profile %s.", profile)
	}
	return call.Printf("Added the zones %s. %s%s", strings.Join(added, ", "), note, nextStep)
}
