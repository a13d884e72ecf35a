// Package environments reads and checks environments/<name>.json, and knows what those files and others may refer to.
package environments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
	"mothership/internal/site/zones"
)

// Management is the environment, and the zone, of the foundation modules.
const Management = zones.Management

// File is the name of an environment's file in the config root.
func File(name string) string { return filepath.Join("environments", name+".json") }

// Read reads an environment.
func Read(root site.Root, name string) (*jsondoc.Object, error) {
	if err := site.CheckName("environment", name); err != nil {
		return nil, err
	}
	doc, err := jsondoc.Read(root.Path(File(name)))
	if errors.Is(err, fs.ErrNotExist) {
		known, _ := Names(root)
		err = fmt.Errorf("there is no environment %q%s: add it with 'mothership environment add %[1]s'", name, finding.Suggest(name, known))
	}
	return doc, err
}

// Names lists the environments.
func Names(root site.Root) ([]string, error) { return namesIn(root.Path("environments")) }

func namesIn(dir string) (names []string, err error) {
	paths, err := files.Matching(dir, "*.json")
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".json"))
	}
	return names, err
}

// References holds what config may refer to. A kind of which the site has none is not in use, and is not checked.
type References struct {
	Environments, Organizations []string
	Zones                       zones.Zones
}

// ReadReferences reads them all. What cannot be read is a finding.
func ReadReferences(root site.Root) (r References, found finding.List) {
	var err error
	r.Environments, err = Names(root)
	found.Add(err)
	r.Zones, _, err = zones.Read(root)
	found.Add(err)
	for _, folder := range []string{"identities", "people"} {
		if r.Organizations == nil {
			r.Organizations, err = namesIn(root.Path(folder, "organizations"))
			found.Add(err)
		}
	}
	return r, found
}

// New returns a new environment of a site, in the zone of its own name.
func New(s site.Site, name string) *jsondoc.Object {
	return jsondoc.New("name", name, "displayName", name, "ownerOrg", cmp.Or(s.Doc.String("owner"), s.Name), "network", jsondoc.New("zone", name))
}

// Seed writes mgmt and the site's default environment, which gets the domain, unless they exist. It lists those that it wrote.
func Seed(ctx context.Context, root site.Root, s site.Site, domain string) (added []string, err error) {
	for _, name := range []string{Management, s.DefaultEnvironment} {
		if files.Exists(root.Path(File(name))) {
			continue
		}
		doc := New(s, name)
		if domain != "" && name == s.DefaultEnvironment {
			doc.SetPath("domains.primary", domain)
		}
		if err := cmp.Or(site.CheckName("environment", name), References{}.Check(root.Path(File(name)), doc).Err()); err != nil {
			return added, err
		}
		if err := Create(ctx, root, doc); err != nil {
			return added, err
		}
		added = append(added, name)
	}
	return added, nil
}

// Create writes a new environment, and never replaces one.
func Create(ctx context.Context, root site.Root, doc *jsondoc.Object) error {
	name := doc.String("name")
	return root.EditOrCreate(ctx, File(name), func(existing *jsondoc.Object) error {
		if existing.Len() > 0 {
			return fmt.Errorf("environment %q exists: change it with 'mothership environment modify %[1]s'", name)
		}
		*existing = *doc
		return nil
	})
}
