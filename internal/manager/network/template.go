package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/jsondoc"
	"mothership/internal/module"
	"mothership/internal/network"
	"mothership/internal/site"
	"mothership/internal/zones"
)

const (
	// services stands for the zone of the default environment, in a profile and in a release's zones.
	services = "srv"
	baseFile = zones.File + ".orig"
)

// releaseFiles are where a repository may have zones.
var releaseFiles = []string{zones.File, "src/foundation/tappaas-cicd/manager/network-manager/" + zones.File}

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
	s, err := call.Host.Config.SiteIfAny()
	profile, name := cmp.Or(call.Arg(0), "core"), cmp.Or(call.String("name"), s.DefaultEnvironment, services)
	if err != nil {
		return err
	} else if profiles[profile] == nil {
		return cli.Usagef("the profiles are core and iot, not %q", profile)
	}
	var added []string
	err = edit(ctx, call, func(doc *jsondoc.Object) error {
		for _, z := range slices.Concat(profiles["core"], profiles[profile]) {
			if z.name == services {
				z.name = name
			}
			if doc.Has(z.name) { // also when the services' zone has taken the name of a later one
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
	return call.Printf("Added the zones %s. %s", strings.Join(added, ", "), nextStep)
}

func readRelease(call *cli.Call) (*jsondoc.Object, error) {
	s, err := call.Host.Config.SiteIfAny()
	if err != nil {
		return nil, err
	}
	path := call.String("template")
	for _, r := range s.Repositories {
		for _, file := range releaseFiles {
			if path == "" && files.Exists(filepath.Join(r.Path, file)) {
				path = filepath.Join(r.Path, file)
			}
		}
	}
	if path == "" {
		return nil, fmt.Errorf("no repository of the site has a %s: name one with --template", zones.File)
	}
	template, err := jsondoc.Read(path)
	release, name := jsondoc.New(), cmp.Or(s.DefaultEnvironment, services)
	if template.Has(name) {
		name = services
	}
	for _, z := range zones.Of(template) {
		for _, field := range []string{zones.AccessTo, zones.PinholeFrom} {
			if z.Lists(field, services) {
				z.Doc.Set(field, renamed(z.Doc.Strings(field), name))
			}
		}
		release.Set(renamed([]string{z.Name}, name)[0].(string), z.Doc)
	}
	return release, err
}

// follow merges a release into the zones. No state follows it, so a new zone comes switched off; and one that the site deleted stays away.
func follow(doc, base, release *jsondoc.Object) (changes []string) {
	before := doc.Clone()
	for _, z := range zones.Of(release.Clone()) {
		switch local := doc.Object(z.Name); {
		case local != nil:
			merged := module.Merge(base.Object(z.Name), local, z.Doc)
			for _, field := range base.Object(z.Name).Keys() {
				if !local.Has(field) { // the site took it out, and a list that came back would open the zone
					merged.Delete(field)
				}
			}
			merged.Set("state", local.Get("state"))
			doc.Set(z.Name, merged)
		case !base.Has(z.Name):
			if z.Name != zones.Management {
				z.Doc.Set("state", "Inactive")
			}
			doc.Set(z.Name, z.Doc)
		}
	}
	dropMentions(doc, func(name string) bool { return release.Has(name) && !doc.Has(name) })
	for _, z := range zones.Of(doc) {
		old := before.Object(z.Name)
		if old == nil {
			changes = append(changes, fmt.Sprintf("%s: new, and %s", z.Name, z.Doc.String("state")))
			continue
		}
		for _, field := range slices.Compact(slices.Sorted(slices.Values(append(old.Keys(), z.Doc.Keys()...)))) {
			if !jsondoc.Equal(old.Get(field), z.Doc.Get(field)) {
				changes = append(changes, fmt.Sprintf("%s.%s: %s -> %s", z.Name, field, jsondoc.Line(old.Get(field)), jsondoc.Line(z.Doc.Get(field))))
			}
		}
	}
	return changes
}

func merge(ctx context.Context, call *cli.Call) error {
	root, changes := call.Host.Config, []string{}
	release, err := readRelease(call)
	if err != nil {
		return err
	}
	base, err := jsondoc.Read(root.Path(baseFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	change := func(doc *jsondoc.Object) error { changes = append(changes, follow(doc, base, release)...); return nil }
	var doc *jsondoc.Object
	var content []byte
	if call.Bool("diff") {
		if doc, err = network.ReadZones(zonesPath(call)); err == nil {
			err = change(doc)
		}
	} else if content, err = jsondoc.Format(release); err == nil {
		if err = edit(ctx, call, change); err == nil {
			err = root.Write(ctx, site.File{Name: baseFile, Content: content})
		}
	}
	if err != nil {
		return err
	}
	err = call.PrintAs(changes, func(w io.Writer) {
		fmt.Fprintln(w, cmp.Or(strings.Join(changes, "\n"), "The zones follow the release."))
	})
	return errors.Join(err, cli.Exit(cli.PendingIf(call.Bool("diff") && len(changes) > 0)))
}
