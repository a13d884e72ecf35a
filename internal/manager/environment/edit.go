package environment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/environments"
	"mothership/internal/site/zones"
)

var settings = []cli.Setting{
	{Flag: "display", Field: "displayName", Usage: "the `NAME` that people see"},
	{Flag: "owner", Field: "ownerOrg", Usage: "its `ORGANIZATION` (default for a new one: the site's owner)"},
	{Flag: "zone", Field: "network.zone", Usage: "its `ZONE` (default for a new environment: the zone of the same name)"},
	{Flag: "domain", Field: "domains.primary", Usage: "the `DOMAIN` under which its modules are published"},
	{Flag: "dns-mode", Field: "domains.dnsMode", Usage: "`per-service` or wildcard"},
}

func add(ctx context.Context, call *cli.Call) error {
	root, name := call.Env.Config, call.Arg(0)
	s, err := root.Site()
	if err != nil {
		return err
	}
	if name == "" {
		return seed(ctx, call, s)
	}
	if err := site.CheckName("environment", name); err != nil {
		return err
	}
	path, doc := root.Path(environments.File(name)), environments.New(s, name)
	call.ApplySettings(doc, settings)
	references, found := environments.ReadReferences(root)
	zone := references.ZoneOf(doc)
	_, exists := references.Zones.Find(zone)
	create := call.Bool("create-zone") && !exists && !files.Exists(path)
	if create {
		references.Zones = nil
	}
	if err := append(found, references.Check(path, doc)...).Err(); err != nil {
		return err
	}
	if create {
		if status, err := control.Run(ctx, call.Env, call.Env.Log.Writer(), "network-manager", "add", zone); status != cli.ExitOK {
			return cmp.Or(err, fmt.Errorf("environment %q is not added, since its zone was not", name))
		}
	}
	if err := environments.Create(ctx, root, doc); err != nil {
		return err
	}
	return call.Printf("added environment %s, in zone %s", name, zone)
}

func seed(ctx context.Context, call *cli.Call, s site.Site) error {
	for _, setting := range settings {
		if setting.Flag != "domain" && call.IsSet(setting.Flag) {
			return cli.Usagef("--%s needs the NAME of an environment", setting.Flag)
		}
	}
	added, err := environments.Seed(ctx, call.Env.Config, s, call.String("domain"))
	if err != nil {
		return err
	}
	return call.Printf("added: %s", cmp.Or(strings.Join(added, ", "), "nothing, since both exist"))
}

func modify(ctx context.Context, call *cli.Call) error {
	root, name := call.Env.Config, call.Arg(0)
	references, found := environments.ReadReferences(root)
	_, err := environments.Read(root, name)
	if err = cmp.Or(err, found.Err()); err != nil {
		return err
	}
	path := root.Path(environments.File(name))
	check := func(doc *jsondoc.Object) finding.List { return references.Check(path, doc) }
	err = root.Edit(ctx, environments.File(name), finding.Guarded(check, func(doc *jsondoc.Object) error {
		if call.ApplySettings(doc, settings) == 0 {
			return cli.Usagef("give something to change; see '%s --help'", call.FullName())
		}
		if doc.Object("domains").Len() == 0 {
			doc.Delete("domains")
		}
		return nil
	}))
	if err != nil {
		return err
	}
	return call.Printf("changed environment %s", name)
}

func remove(ctx context.Context, call *cli.Call) error {
	root, name := call.Env.Config, call.Arg(0)
	// A file that cannot be read can still be deleted.
	if _, err := environments.Read(root, name); err != nil && (site.CheckName("", name) != nil || !files.Exists(root.Path(environments.File(name)))) {
		return err
	}
	if !call.Bool("force") {
		if err := mayDelete(root, name); err != nil {
			return fmt.Errorf("environment %q is kept: %w; --force deletes it anyway", name, err)
		}
	}
	if err := root.Write(ctx, site.File{Name: environments.File(name)}); err != nil {
		return err
	}
	return call.Printf("deleted environment %s", name)
}

func mayDelete(root site.Root, name string) error {
	s, err := root.SiteIfAny()
	if err != nil {
		return err
	}
	if name == environments.Management || name == s.DefaultEnvironment {
		return fmt.Errorf("every site has %s and its default environment", environments.Management)
	}
	var users []string
	members, err := lifecycle.Members(root, s)
	for _, m := range members[name] {
		users = append(users, "module "+m.Name)
	}
	all, _, zonesErr := zones.Read(root)
	for _, zone := range all {
		if _, served := zone.Serves(); slices.Contains(served, name) {
			users = append(users, "zone "+zone.Name)
		}
	}
	if users != nil {
		return fmt.Errorf("it is in use by %s", finding.Some(users))
	}
	return cmp.Or(err, zonesErr)
}
