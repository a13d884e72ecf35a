// Package network compiles the zones into a request for each plane, and refuses what would lock the mothership out.
package network

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/network/equipment"
	"mothership/internal/network/firewall"
	"mothership/internal/site"
	"mothership/internal/site/environments"
	"mothership/internal/site/local"
	"mothership/internal/site/zones"
)

// ReadZones reads a zones file, which must exist.
func ReadZones(path string) (*jsondoc.Object, error) {
	doc, err := jsondoc.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no %s: make one with 'mothership network init'", path)
	}
	return doc, err
}

// Zones reads the site's zones in their effective view. A file with errors gives none.
func Zones(root site.Root) (firewall.Site, error) { return ZonesAt(root, root.Path(zones.File)) }

// ZonesAt is Zones for a file in any place.
func ZonesAt(root site.Root, path string) (s firewall.Site, err error) {
	doc, err := ReadZones(path)
	if err != nil {
		return s, err
	}
	effective, found := environments.EffectiveZones(root, path, doc)
	if err := append(zones.Validate(path, doc), found...).Err(); err != nil {
		return s, err
	}
	own, err := root.SiteIfAny()
	return firewall.NewSite(root, own, zones.Of(effective)), err
}

// A Network is all that the planes' requests are made from.
type Network struct {
	firewall.Site
	Inventory equipment.Inventory
	Modules   []module.Module
	record    record
	devices   []place
}

// Load reads the network, and refuses one with errors or one that would cut the mothership's way to a device.
func Load(ctx context.Context, env local.Env) (*Network, error) {
	n, root := &Network{}, env.Config
	var err error
	if n.Site, err = Zones(root); err != nil {
		return nil, err
	}
	if n.Inventory, err = equipment.Read(root); err != nil {
		return nil, err
	}
	if n.record, err = readRecord(root); err != nil {
		return nil, err
	}
	var unreadable []module.Unreadable
	if n.Modules, unreadable, err = module.List(root); err != nil {
		return nil, err
	}
	for _, m := range unreadable {
		env.Log.Warnf("a module's trunks are left alone: %s", m.Err)
	}
	if err := n.Inventory.Check(root, n.Zones).Err(); err != nil {
		return nil, err
	}
	n.findDevices(ctx, env.Settings)
	return n, n.checkPaths()
}

// Lock keeps two applies apart, since some devices' lists are read and then written whole.
func Lock(ctx context.Context, root site.Root) (files.Lock, error) {
	return files.WaitLock(ctx, root.LockFile("network"), files.Exclusive)
}

// CutsOff is an error if applying the zones would leave a module without its own.
func (n *Network) CutsOff() error {
	if err := CheckModules(n.Root, n.Modules, n.Zones).Err(); err != nil {
		return fmt.Errorf("a module would be cut off, so this needs 'mothership network reconcile --force': %w", err)
	}
	return nil
}

// CheckModules finds the modules whose zones are missing or not live.
func CheckModules(root site.Root, modules []module.Module, all zones.Zones) (found finding.List) {
	for _, m := range modules {
		for _, field := range []string{"zone0", "zone1"} {
			name := m.Fields.String(field)
			if z, _ := all.Find(name); name != "" && !z.Live() && !m.Archived() {
				found.Errorf(root.Path(module.File(m.Name)), field, "there is no live zone %q: enable it, or move the module", name)
			}
		}
	}
	return found
}
