package site

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/environments"
	"mothership/internal/site/repo"
)

var firstSettings = []cli.Setting{
	{Flag: "name", Field: "name", Usage: "the site's `NAME`; required"},
	{Flag: "organization", Field: "owner", Usage: "the `NAME` of its owner and default environment (default: the site's)"},
	{Flag: "email", Field: "email", Usage: "the `ADDRESS` that hears of failures"},
	{Flag: "country", Field: "location.country", Usage: "a two-letter `CODE` (default: that of the locale, else ZZ)"},
	{Flag: "timezone", Field: "location.timezone", Usage: "the time `ZONE` (default: this machine's)"},
	{Flag: "schedule", Field: "updateSchedule.frequency", Usage: "update `daily` (default), weekly, monthly or none"},
	{Flag: "weekday", Field: "updateSchedule.weekday", Usage: "on `DAY`, if weekly or monthly (default: Tuesday)"},
	{Flag: "hour", Field: "updateSchedule.hour", Usage: "at `HOUR` (default: 2)"},
}

func addCommand() *cli.Command {
	return &cli.Command{
		Name: "add", Summary: "Set up a new site: site.json, its environments and its checkouts",
		Example: "site-manager add --name office --email me@example.org --control-plane https://git.example/mothership.git",
		Flags: append(cli.SettingFlags(firstSettings),
			cli.String("domain", "the `DOMAIN` of the default environment"),
			cli.String("backup", "the `REPOSITORY` that backups go to (default: ask, on a terminal)"),
			cli.String("primary-node", "the `NAME` of the first Proxmox node"),
			cli.String("control-plane", "the `URL` of Mothership's own repository"),
			cli.Strings("upstream-git", "the `URL` of a repository of modules"),
			cli.String("branch", "follow `BRANCH` (default: stable, or where there is none the repository's own default)"),
			cli.Bool("force", "if there is a site, change what is given and keep the rest")),
		Run: linking(add),
	}
}

func add(ctx context.Context, call *cli.Call) error {
	env, path := call.Env, call.Env.Config.Path(site.SiteFile)
	existed := files.Exists(path)
	switch {
	case call.String("name") == "":
		return cli.Usagef("name the site with --name")
	case existed && !call.Bool("force"):
		return fmt.Errorf("%s exists: change it with 'mothership site modify', or pass --force", path)
	}
	// Config that is older than its site.json still needs its migrations.
	modules, _, err := module.List(env.Config)
	if err != nil {
		return err
	}
	fresh := !existed && modules == nil && !files.Exists(env.Config.Path("people"))
	doc := newSite(call)
	if existed {
		if doc, err = jsondoc.Read(path); err != nil {
			return err
		}
	}
	if err := describe(call, doc); err != nil {
		return err
	}
	// Everything is cloned first, so that an address that fails leaves no site behind.
	if err := cloneAll(ctx, call, doc); err != nil {
		return fmt.Errorf("%s is not written: %w", path, err)
	}
	if err := env.Config.EditOrCreate(ctx, site.SiteFile, func(written *jsondoc.Object) error { *written = *doc; return nil }); err != nil {
		return err
	}
	s, err := env.Config.Site()
	if err != nil {
		return err
	}
	if _, err := environments.Seed(ctx, env.Config, s, call.String("domain")); err != nil {
		return err
	}
	if fresh {
		if err := control.Ask(ctx, env, new(any), "update-tappaas", "migrate", "--baseline"); err != nil {
			return fmt.Errorf("the site is set up, but still needs 'update-tappaas migrate --baseline': %w", err)
		}
	}
	if err := setUpBackups(ctx, call); err != nil {
		return err
	}
	return call.Printf("site %s is set up in %s; next: 'mothership doctor' and 'mothership search'", s.Name, env.Config.Dir)
}

func newSite(call *cli.Call) *jsondoc.Object {
	name, owner := call.String("name"), cmp.Or(call.String("organization"), call.String("name"))
	link, _ := os.Readlink("/etc/localtime")
	_, timezone, _ := strings.Cut(link, "zoneinfo/")
	country := "ZZ" // the code for an unknown one
	if match := regexp.MustCompile(`^[a-z]+_([A-Z]{2})`).FindStringSubmatch(os.Getenv("LANG")); match != nil {
		country = match[1]
	}
	return jsondoc.New(
		"name", name, "displayName", name, "owner", owner, "defaultEnvironment", strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(owner)),
		"version", "1.0", "location", jsondoc.New("country", country, "timezone", cmp.Or(timezone, "UTC")),
		"hardware", jsondoc.New("nodes", []any{}), "updateSchedule", jsondoc.New("frequency", "daily", "hour", json.Number("2")),
		"automaticReboot", true, "snapshotRetention", json.Number("5"), "repositories", []any{})
}

// describe writes the options into the site, and checks the outcome.
func describe(call *cli.Call, doc *jsondoc.Object) error {
	applySettings(call, doc, firstSettings)
	if name, _, _ := strings.Cut(call.String("primary-node"), "."); name != "" && nodeIndex(doc, name) < 0 {
		doc.SetPath(nodesField, append([]any{jsondoc.New("name", name)}, nodes(doc)...))
	}
	found := call.Env.Config.Validate(site.SiteFile, doc)
	if domain := call.String("domain"); domain != "" && found.Err() == nil {
		environment := environments.New(site.Site{Doc: doc}, environments.Management)
		environment.SetPath("domains.primary", domain)
		found = environments.References{}.Check(environments.File(environments.Management), environment)
	}
	return found.NewErrors(nil)
}

func cloneAll(ctx context.Context, call *cli.Call, doc *jsondoc.Object) error {
	env := call.Env
	for i, address := range append([]string{call.String("control-plane")}, call.StringSlice("upstream-git")...) {
		address = absolute(address)
		entry := jsondoc.New("name", repo.NameOf(address), "url", address, "branch", call.String("branch"), "managed", "full")
		if i == 0 {
			entry.Set("name", env.Settings.Update.Repository)
		}
		if address == "" || listed(doc, func(other *jsondoc.Object) bool { return repo.SameOrigin(other.String("url"), address) }) {
			continue
		}
		r, err := obtain(ctx, env, doc, entry)
		if err != nil {
			return err
		}
		// One repository may hold both the modules and the control plane.
		named := listed(doc, func(other *jsondoc.Object) bool { return other.String("name") == env.Settings.Update.Repository })
		if !named && files.Exists(filepath.Join(r.Path, "cmd", "update-tappaas")) {
			entry.Set("name", env.Settings.Update.Repository)
		}
		doc.Set("repositories", append(doc.Array("repositories"), entry))
	}
	return nil
}

func listed(doc *jsondoc.Object, matches func(*jsondoc.Object) bool) bool {
	return slices.ContainsFunc(doc.Objects("repositories"), matches)
}
