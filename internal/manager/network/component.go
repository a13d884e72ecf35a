// Package network is network-manager: it owns zones.json, and brings every plane of the network to it.
package network

import (
	"context"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/network"
	"mothership/internal/site/local"
	"mothership/internal/site/zones"
)

const program = "network-manager"

// Component declares network-manager.
func Component() cli.Component {
	return cli.Component{
		Name: program, Summary: "Manage the zones, and apply them to the firewall, nodes, switches and access points",
		Commands: cli.WithOptionalNoun("zone", verbs),
		Validate: func(_ context.Context, env local.Env) finding.List {
			if !files.Exists(env.Config.Path(zones.File)) {
				return nil
			}
			return validate(env, "", false)
		},
		Checks: []cli.Check{{Name: "reads the zones", Run: func(_ context.Context, env local.Env) error {
			_, _, err := zones.Read(env.Config)
			return err
		}}},
	}
}

func verbs() []*cli.Command {
	file := func(more ...cli.Flag) []cli.Flag {
		return append(more, cli.String("zones-file", "read this `FILE` in place of the site's zones"))
	}
	force := func() cli.Flag { return cli.Bool("force", "go on even if modules are in a zone that is not live") }
	state := func(name, to, summary string) *cli.Command {
		return &cli.Command{Name: name, Args: "ZONE", Summary: summary, Example: name + " guest", Flags: []cli.Flag{force()}, Run: setState(to)}
	}
	commands := []*cli.Command{
		{
			Name: "list", Summary: "List the zones", Example: "list --state Active", Run: list,
			Flags: file(cli.String("state", "only those in a `STATE`"), cli.String("type", "only those of a `TYPE`"), cli.String("tier", "only those of a `TIER`")),
		},
		{Name: "show", Args: "ZONE", Summary: "Show a zone", Example: "show home", Flags: file(), Run: show},
		{Name: "exists", Args: "ZONE", Summary: "Succeed if there is such a zone", Example: "exists home", Flags: file(), Run: exists},
		{
			Name: "add", Args: "ZONE", Summary: "Add a zone, with the next free VLAN and subnet", Example: "add cameras --archetype iot-cams", Run: add,
			Flags: []cli.Flag{
				cli.String("archetype", "its `KIND`: "+strings.Join(archetypeNames(), ", ")+" (default: service)"), cli.String("type", "the first archetype of this `TYPE`"),
				cli.Int("typeId", "the first archetype with this `NUMBER`"), cli.String("from-zone", "take its kind and access from this `ZONE`"),
				cli.Int("vlan", "its `TAG`"), cli.String("serves", "the `ENVIRONMENT` that it serves"), cli.String("description", "any `TEXT`"),
				cli.Bool("no-activate", "add it as Inactive"), cli.Bool("check", "only show the zone"),
			},
		},
		{
			Name: "modify", Args: "ZONE", Summary: "Change a zone's fields", Example: "modify home --set access-to=internet,dmz", Run: modify,
			Flags: []cli.Flag{cli.Strings("set", "`FIELD=VALUE`; a list has commas, and an empty value removes any other field"), force()},
		},
		{Name: "delete", Args: "ZONE", Summary: "Delete a zone, and every mention of it in the others", Example: "delete cameras", Flags: []cli.Flag{force()}, Run: remove},
		state("enable", "Active", "Have the devices carry a zone"),
		state("disable", "Inactive", "Have a zone removed from the devices"),
		state("manual", "Manual", "Leave a zone on the devices as it is"),
		{
			Name: "bind", Args: "ZONE", Summary: "Bind a Client, Guest or IoT zone to an environment", Example: "bind home --environment family", Run: bind,
			Flags: []cli.Flag{cli.String("environment", "its `NAME`"), cli.Bool("unbind", "serve none")},
		},
		{
			Name: "init", Args: "[PROFILE]", Summary: "Add the zones of a profile, core or iot, that the site lacks", Example: "init core", Run: initialise,
			Flags: []cli.Flag{cli.String("name", "the `NAME` of the services' zone (default: the site's default environment)")},
		},
		{
			Name: "merge", Summary: "Merge a release's zones, and keep the site's edits", Example: "merge --diff", Run: merge,
			Flags: []cli.Flag{cli.Bool("diff", "only show what would change"), cli.String("template", "the release's `FILE` (default: that of the first repository with one)")},
		},
		{
			Name: "validate", Args: "[FILE]", Summary: "Check the zones, the modules' zones and the switch files; or one file on its own", Example: "validate --strict",
			Flags: file(cli.Bool("strict", "count warnings as errors"), cli.Bool("effective", "check the zones after resolving which environments they serve")),
			Run:   runValidate,
		},
		{
			Name: "distribute", Summary: "Copy the zones to each node over SSH, for scripts that run there", Example: "distribute --dry-run", Run: distribute,
			Flags: []cli.Flag{cli.Bool("dry-run", "only list the nodes")},
		},
		{
			Name: "reconcile", Summary: "Show one plan for every device, or apply it", Example: "reconcile --apply", Run: reconcile,
			Flags: []cli.Flag{
				cli.Bool("apply", "make the changes; without this, only show what would change"),
				cli.String("only", "one `PLANE`: "+strings.Join(network.PlaneNames, ", ")),
				cli.Bool("adopt", "take over a VLAN on the firewall that has a zone's tag and is not ours"), force(),
			},
		},
		{
			Name: "graph", Summary: "Draw which zone reaches which", Example: "graph --format mermaid", Run: graph,
			Flags: file(cli.String("format", "`table` or mermaid (default: table)"), cli.Bool("mermaid", "the same as --format mermaid")),
		},
		{
			Name: "explain", Args: "FROM TO [PORT]", Summary: "Say whether traffic passes between zones, modules, addresses or the internet, and by which rule",
			Example: "explain home nextcloud 443/tcp", Flags: file(), Run: explain,
		},
	}
	for _, command := range commands {
		if command.Example = program + " " + command.Example; strings.HasPrefix(command.Args, "ZONE") || command.Name == "explain" {
			command.Complete = func(env local.Env) []string { all, _, _ := zones.Read(env.Config); return all.Names() }
		}
	}
	return commands
}
