package module

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/appstore"
	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/environments"
	"mothership/internal/site/local"
)

func addCommand() *cli.Command {
	return &cli.Command{
		Name: "add", Args: "MODULE", Summary: "Install a module from a catalog, from a folder such as ./shop, or from a Compose file",
		Example: "module-manager add website\nmodule-manager add website --environment lab --memory 8192", OtherFlags: "field",
		Flags: append(slices.Concat(outputFlags(), dataFlags(), routeFlags()),
			cli.String("environment", "install it in environment `NAME` (default: the site's default)"),
			cli.String("instance", "call it `NAME`"), cli.String("variant", "the older spelling of --environment `NAME`"),
			cli.Strings("field", "override a known field, as `FIELD=VALUE`; --FIELD VALUE is the same"),
			cli.Strings("set", "set any field, as `FIELD=VALUE`"), variableFlag(), allowFlag(), dryRunFlag(), forkFlag()),
		Complete: offeredNames, Run: add,
	}
}

func offeredNames(env local.Env) (names []string) {
	s, _ := env.Config.Site()
	entries, _ := module.Catalogs(s)
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

func add(ctx context.Context, call *cli.Call) error {
	s, err := call.Env.Config.Site()
	if err != nil {
		return err
	}
	environment := cmp.Or(call.String("environment"), call.String("variant"))
	in, err := findRelease(call.Env, s, call.Arg(0))
	if err == nil && isPath(call.Arg(0)) && module.IsComposeFile(in.Path) {
		in.Release.Name, err = projectName(ctx, call, in.Path)
	}
	if call.Bool("dry-run") {
		return dryRun(ctx, call, s, in, err)
	}
	asked := call.Arg(0)
	if isPath(asked) {
		asked = in.Release.Name
	}
	name := cmp.Or(call.String("instance"), module.InstanceName(s, asked, environment))
	if m, found, _ := module.Find(call.Env.Config, name); found && m.Archived() {
		// An archived module needs no release, but its name may be given for another module.
		if dir, _ := m.Dir(s); err != nil || name == asked || !call.IsSet("instance") || files.Same(dir, filepath.Dir(in.Path)) {
			return revive(ctx, call, name)
		}
	}
	if err == nil {
		err = place(&in, s, environment, call.String("instance"))
	}
	if err == nil {
		in.Adjust, err = adjustmentOf(ctx, call, s, in)
	}
	if err != nil {
		return err
	}
	release, err := lock(ctx, call.Env, in.Instance)
	if err != nil {
		return err
	}
	defer release()
	session := open(ctx, call, s)
	defer session.Close()
	m, err := session.Install(ctx, in)
	if err != nil {
		return err
	}
	return call.Printf("installed %s", strings.TrimSpace(m.Name+" "+m.Version()))
}

// place settles the environment and the name of a new instance. Either may be "", for the default.
func place(in *lifecycle.Installation, s site.Site, environment, instance string) error {
	name, foundation := in.Release.Name, in.Release.IsFoundation()
	if in.Environment = cmp.Or(environment, s.DefaultEnvironment); foundation {
		in.Environment = cmp.Or(environment, environments.Management)
	}
	in.Instance = cmp.Or(instance, module.InstanceName(s, name, in.Environment))
	switch {
	case foundation && in.Environment != environments.Management:
		return fmt.Errorf("%q is a foundation module, and lives in the environment mgmt only", name)
	case foundation && in.Instance != name && in.Release.Fields.String("kind") != "machine":
		return fmt.Errorf("%q is a foundation module, and has one instance only", name)
	case in.Instance == module.ControlPlane && name != module.ControlPlane:
		return fmt.Errorf("%q is the name of the control plane: give another --instance", in.Instance)
	}
	return nil
}

func revive(ctx context.Context, call *cli.Call, name string) error {
	if call.IsSet("field") || call.IsSet("set") || call.IsSet("var") || call.IsSet("allow") || asksForRoute(call) {
		return fmt.Errorf("module %q is archived, and comes back with the config it had: change that with 'mothership set %[1]s'", name)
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
	c, err := newChecker(call.Env, call.Bool("allow-fork"))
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
	known, _ := c.known(m)
	for _, override := range call.StringSlice("field") {
		if key, _, _ := strings.Cut(override, "="); fields.GetPath(key) == nil && !fields.Has(key) && !known.Has(key) {
			return cli.Usagef("--%s is neither an option nor a field of %s%s; --set makes a new field", key, in.Release.Name,
				finding.Suggest(key, append(known.Names(), fields.Keys()...)))
		}
	}
	if err := assign(fields, known, append(call.StringSlice("field"), call.StringSlice("set")...), nil); err != nil {
		return err
	}
	if err := assignVariables(fields, filepath.Dir(in.Path), call.StringSlice("var")); err != nil {
		return err
	}
	if err := cmp.Or(assignAllowed(fields, call.StringSlice("allow")), assignRoute(call, fields, true)); err != nil {
		return err
	}
	return c.checkNew(in.Path, m).NewErrors(nil)
}

// nextVMID is the first number after the module's own that no module has, installed or on offer.
func (c checker) nextVMID(m module.Module) int {
	offered := map[int]bool{}
	entries, _ := module.Catalogs(c.site)
	for _, entry := range entries {
		offered[entry.Doc.Int("vmid", 0)] = true
	}
	for vmid := m.VMID() + 1; ; vmid++ {
		if c.sharing(m.Name, vmid) == "" && !offered[vmid] {
			return vmid
		}
	}
}

// findRelease prefers a release in the working folder, which is how a module is tried before it is published.
func findRelease(env local.Env, s site.Site, name string) (in lifecycle.Installation, err error) {
	if dir, isApp := appAt(name); isApp {
		return releaseOf(module.Entry{Name: filepath.Base(dir), Path: filepath.Join(dir, appstore.ConfigFile), InStore: true})
	}
	if isPath(name) {
		if name, in.Path, err = releaseAt(name); err != nil {
			return in, err
		}
		if files.Same(filepath.Dir(in.Path), env.Config.Dir) {
			return in, fmt.Errorf("%s is in the config root, which holds the installed modules: give the folder of a release", in.Path)
		}
		in.Release, err = module.ReadRelease(name, in.Path, files.Read)
		return in, err
	}
	if err := module.CheckName(name); err != nil {
		return in, err
	}
	if in.Path, err = filepath.Abs(module.File(name)); err != nil {
		return in, err
	}
	if !files.Exists(in.Path) || files.Same(filepath.Dir(in.Path), env.Config.Dir) {
		entry, err := module.Lookup(s, name)
		if err != nil {
			return in, fmt.Errorf("%w%s", err, cmp.Or(finding.Suggest(name, offeredNames(env)),
				": run this in the folder of its "+module.File(name)+", or list it in a repository's src/module-catalog.json and pull that with 'update-tappaas pull'"))
		}
		return releaseOf(entry)
	}
	in.Release, err = module.ReadRelease(name, in.Path, files.Read)
	return in, err
}
