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
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/network"
	"mothership/internal/site"
	"mothership/internal/site/zones"
)

// baseFile keeps the release that was last merged.
const baseFile = zones.File + ".orig"

// releaseFiles are where a repository may have zones.
var releaseFiles = []string{zones.File, "src/foundation/tappaas-cicd/manager/network-manager/" + zones.File}

func readRelease(call *cli.Call) (*jsondoc.Object, error) {
	s, err := call.Env.Config.SiteIfAny()
	if err != nil {
		return nil, err
	}
	path := call.String("template")
	for _, r := range s.Trusted() {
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
	return changesBetween(before, doc)
}

func changesBetween(before, after *jsondoc.Object) (changes []string) {
	for _, z := range zones.Of(after) {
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
	release, err := readRelease(call)
	if err != nil {
		return err
	}
	base, err := jsondoc.Read(call.Env.Config.Path(baseFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var changes []string
	if call.Bool("diff") {
		doc, err := network.ReadZones(zonesPath(call))
		if err != nil {
			return err
		}
		changes = follow(doc, base, release)
	} else if changes, err = takeRelease(ctx, call, base, release); err != nil {
		return err
	}
	err = call.PrintAs(append([]string{}, changes...), func(w io.Writer) {
		fmt.Fprintln(w, cmp.Or(strings.Join(changes, "\n"), "The zones follow the release."))
	})
	return errors.Join(err, cli.Exit(cli.PendingIf(call.Bool("diff") && len(changes) > 0)))
}

func takeRelease(ctx context.Context, call *cli.Call, base, release *jsondoc.Object) (changes []string, err error) {
	content, err := jsondoc.Format(release)
	if err != nil {
		return nil, err
	}
	if err := edit(ctx, call, func(doc *jsondoc.Object) error { changes = follow(doc, base, release); return nil }); err != nil {
		return nil, err
	}
	return changes, call.Env.Config.Write(ctx, site.File{Name: baseFile, Content: content})
}
