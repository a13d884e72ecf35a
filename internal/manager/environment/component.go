// Package environment is environment-manager: it owns environments/<name>.json.
package environment

import (
	"context"
	"io"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site/environments"
	"mothership/internal/site/local"
)

// Component declares environment-manager.
func Component() cli.Component {
	return cli.Component{
		Name: "environment-manager", Summary: "Manage the environments, which give modules an owner, a zone and a domain",
		Commands: cli.WithOptionalNoun("environment", verbs),
		Validate: func(_ context.Context, env local.Env) finding.List { return validate(env, "") },
		Checks: []cli.Check{{Name: "lists the environments", Run: func(_ context.Context, env local.Env) error {
			_, err := environments.Names(env.Config)
			return err
		}}},
	}
}

func verbs() []*cli.Command {
	return []*cli.Command{
		{Name: "list", Summary: "List the environments", Example: "environment-manager list", Run: list},
		{
			Name: "show", Args: "NAME", Summary: "Show an environment", Example: "environment-manager show lab", Complete: names,
			Run: func(_ context.Context, call *cli.Call) error {
				doc, err := environments.Read(call.Env.Config, call.Arg(0))
				if err != nil {
					return err
				}
				return call.PrintDocument(doc, doc)
			},
		},
		{
			Name: "validate", Args: "[NAME]", Summary: "Check the environments, with their zones and owners", Example: "environment-manager validate",
			Complete: names, Run: func(_ context.Context, call *cli.Call) error { return call.Report(validate(call.Env, call.Arg(0))) },
		},
		{
			Name: "add", Args: "[NAME]", Summary: "Add an environment, or without a name mgmt and the site's default",
			Example: "environment-manager add lab --domain lab.example.org --create-zone", Run: add,
			Flags: append(cli.SettingFlags(settings), cli.Bool("create-zone", "have network-manager add the zone if it is missing")),
		},
		{
			Name: "modify", Args: "NAME", Summary: "Change an environment", Example: "environment-manager modify lab --dns-mode wildcard",
			Flags: cli.SettingFlags(settings), Complete: names, Run: modify,
		},
		{
			Name: "delete", Args: "NAME", Summary: "Delete an environment; its zone stays", Example: "environment-manager delete lab",
			Flags: []cli.Flag{cli.Bool("force", "allow this for mgmt, the default environment, or one that is in use")}, Complete: names, Run: remove,
		},
		{
			Name: "reconcile", Args: "NAME", Summary: "Add an environment's zone if it is missing, and reconcile the network",
			Example: "environment-manager reconcile lab --deep --apply", Complete: names, Run: reconcile,
			Flags: []cli.Flag{
				cli.Bool("apply", "make the changes; without this, only show what would change"), cli.Bool("deep", "then each of its modules"),
				cli.Bool("no-network", "leave the network alone, unless the zone is new"),
			},
		},
	}
}

func names(env local.Env) []string {
	all, _ := environments.Names(env.Config)
	return all
}

func list(_ context.Context, call *cli.Call) error {
	references, problems := environments.ReadReferences(call.Env.Config)
	docs := []*jsondoc.Object{}
	for _, name := range references.Environments {
		if doc, err := environments.Read(call.Env.Config, name); err != nil {
			problems.Add(err)
		} else {
			docs = append(docs, doc)
		}
	}
	for _, problem := range problems {
		call.Env.Log.Warnf("%s", problem)
	}
	return call.PrintAs(docs, func(w io.Writer) {
		table.Row(w, "NAME", "OWNER", "ZONE", "DOMAIN", "DISPLAY NAME")
		for _, doc := range docs {
			table.Row(w, doc.String("name"), doc.String("ownerOrg"), references.ZoneOf(doc), doc.Object("domains").String("primary"), doc.String("displayName"))
		}
	})
}

func validate(env local.Env, only string) finding.List {
	references, found := environments.ReadReferences(env.Config)
	chosen := references.Environments
	if only != "" {
		chosen = []string{only}
	}
	for _, name := range chosen {
		if doc, err := environments.Read(env.Config, name); err != nil {
			found.Add(err)
		} else {
			found = append(found, references.Check(env.Config.Path(environments.File(name)), doc)...)
		}
	}
	return found
}
