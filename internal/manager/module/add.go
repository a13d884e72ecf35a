package module

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/finding"
	"mothership/internal/host"
	"mothership/internal/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
)

func addCommand() *cli.Command {
	return &cli.Command{
		Name: "add", Args: "MODULE", Summary: "Install a module from the working folder or a catalog",
		Example: "module-manager add website\nmodule-manager add website --environment lab --memory 8192", OtherFlags: "field",
		Flags: append(outputFlags(),
			cli.String("environment", "install it in environment `NAME` (default: the site's default)"),
			cli.String("instance", "call it `NAME`"), cli.String("variant", "the older spelling of --environment `NAME`"),
			cli.Strings("field", "override a known field, as `FIELD=VALUE`; --FIELD VALUE is the same"),
			cli.Strings("set", "set any field, as `FIELD=VALUE`"), forkFlag()),
		Complete: func(h host.Host) (names []string) {
			s, _ := h.Config.Site()
			entries, _ := module.Catalogs(s)
			for _, entry := range entries {
				names = append(names, entry.Name)
			}
			return names
		},
		Run: add,
	}
}

func add(ctx context.Context, call *cli.Call) error {
	s, err := call.Host.Config.Site()
	if err != nil {
		return err
	}
	name := cmp.Or(call.String("instance"), module.InstanceName(s, call.Arg(0), cmp.Or(call.String("environment"), call.String("variant"))))
	if m, found, _ := module.Find(call.Host.Config, name); found && m.Archived() {
		return revive(ctx, call, name)
	}
	in, err := findRelease(call.Host.Config, s, call.Arg(0))
	if err != nil {
		return err
	}
	in.Environment = cmp.Or(call.String("environment"), call.String("variant"), s.DefaultEnvironment)
	if in.Release.IsFoundation() {
		if in.Environment = cmp.Or(call.String("environment"), call.String("variant"), "mgmt"); in.Environment != "mgmt" {
			return fmt.Errorf("%q is a foundation module, and lives in the environment mgmt only", in.Release.Name)
		}
	}
	in.Instance = cmp.Or(call.String("instance"), module.InstanceName(s, in.Release.Name, in.Environment))
	if in.Release.IsFoundation() && in.Instance != in.Release.Name && in.Release.Fields.String("kind") != "machine" {
		return fmt.Errorf("%q is a foundation module, and has one instance only", in.Release.Name)
	}
	if in.Instance == module.ControlPlane && in.Release.Name != module.ControlPlane {
		return fmt.Errorf("%q is the name of the control plane: give another --instance", in.Instance)
	}
	release, err := lock(ctx, call.Host, in.Instance)
	if err != nil {
		return err
	}
	defer release()
	session := open(ctx, call, s)
	defer session.Close()
	in.Adjust = func(fields *jsondoc.Object, resumed bool) error { return adjust(call, in, fields, resumed) }
	m, err := session.Install(ctx, in)
	if err != nil {
		return err
	}
	return call.Printf("installed %s", strings.TrimSpace(m.Name+" "+m.Version()))
}

func revive(ctx context.Context, call *cli.Call, name string) error {
	if call.IsSet("field") || call.IsSet("set") {
		return fmt.Errorf("module %q is archived, and comes back with the config it had: change that with 'module-manager modify %[1]s'", name)
	}
	return changeInstance(ctx, call, name, func(session *lifecycle.Session, m module.Module) error {
		if err := session.Revive(ctx, m); err != nil {
			return err
		}
		return call.Printf("brought %s back from the archive", name)
	})
}

// adjust gives a new instance its zone, its guest's number and the overrides, and refuses what would not validate.
func adjust(call *cli.Call, in lifecycle.Installation, fields *jsondoc.Object, resumed bool) error {
	c, err := newChecker(call.Host, call.Bool("allow-fork"))
	if err != nil {
		return err
	}
	m := module.Module{Name: in.Instance, Doc: fields, Fields: fields}
	if zone := c.zoneOf(m); zone != "" && fields.String("zone0") == "" {
		fields.Set("zone0", zone)
	}
	if in.Instance != in.Release.Name && m.VMID() != 0 && !resumed {
		fields.Set("vmid", json.Number(strconv.Itoa(c.nextVMID(m))))
		for _, key := range []string{"mac0", "mac1"} {
			if fields.Has(key) { // emptied, since the merge would bring a missing one back
				fields.Set(key, "")
			}
		}
	}
	known := append(module.KnownFields(), fields.Keys()...)
	for _, override := range call.StringSlice("field") {
		if key, _, _ := strings.Cut(override, "="); fields.GetPath(key) == nil && !slices.Contains(known, key) {
			return cli.Usagef("--%s is no option, and no field of %s%s; --set makes a new field", key, in.Release.Name, finding.Suggest(key, known))
		}
	}
	if err := assign(fields, append(call.StringSlice("field"), call.StringSlice("set")...), nil); err != nil {
		return err
	}
	return c.checkNew(in.Path, m).NewErrors(nil)
}

// nextVMID is the first number after the module's own that no module has, installed or on offer.
func (c checker) nextVMID(m module.Module) int {
	s, _ := c.host.Config.Site()
	entries, _ := module.Catalogs(s)
	for vmid := m.VMID() + 1; ; vmid++ {
		if c.sharing(m.Name, vmid) == "" && !slices.ContainsFunc(entries, func(e module.Entry) bool { return e.Doc.Int("vmid", 0) == vmid }) {
			return vmid
		}
	}
}

// findRelease prefers a release in the working folder, which is how a module is tried before it is published.
func findRelease(root site.Root, s site.Site, name string) (in lifecycle.Installation, err error) {
	if err := module.CheckName(name); err != nil {
		return in, err
	}
	if in.Path, err = filepath.Abs(module.File(name)); err != nil {
		return in, err
	}
	if !files.Exists(in.Path) || sameFile(filepath.Dir(in.Path), root.Dir) {
		entry, err := module.Lookup(s, name)
		if err != nil {
			return in, err
		}
		name, in.Path = entry.Name, entry.Path
	}
	in.Release, err = module.ReadFile(name, in.Path)
	return in, err
}

func sameFile(a, b string) bool {
	left, _ := os.Stat(a)
	right, _ := os.Stat(b)
	return os.SameFile(left, right)
}
