// Package site is site-manager: it owns site.json and the checkouts that it lists.
package site

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
	"mothership/internal/site/environments"
	"mothership/internal/site/local"
)

// Component declares site-manager.
func Component() cli.Component {
	return cli.Component{
		Name: "site-manager", Summary: "Manage site.json: the site, its repositories and its updates",
		Commands: append(cli.WithOptionalNoun("site", siteVerbs), planCommand(), nodeCommand(), repositoryCommand()),
		Validate: func(_ context.Context, env local.Env) finding.List {
			if path := env.Config.Path(site.SiteFile); files.Exists(path) {
				return validate(env, path)
			}
			return nil
		},
		Checks: []cli.Check{{Name: "reads site.json", Run: func(_ context.Context, env local.Env) error {
			_, err := env.Config.Site()
			if errors.Is(err, site.ErrNoSite) {
				return component.Absent("there is no site yet")
			}
			return err
		}}},
	}
}

func siteVerbs() []*cli.Command {
	return []*cli.Command{
		addCommand(), showCommand(), modifyCommand(), reconcileCommand(), testCommand(), updateCommand(),
		{
			Name: "validate", Args: "[FILE]", Summary: "Check site.json", Example: "site-manager validate",
			Run: func(_ context.Context, call *cli.Call) error {
				return call.Report(validate(call.Env, cmp.Or(call.Arg(0), call.Env.Config.Path(site.SiteFile))))
			},
		},
	}
}

func validate(env local.Env, path string) (found finding.List) {
	doc, err := jsondoc.Read(path)
	if err != nil {
		found.Add(err)
		return found
	}
	if found = env.Config.Validate(path, doc); path != env.Config.Path(site.SiteFile) {
		return found // another file is checked on its own
	}
	return append(found, checkReferences(env, doc)...)
}

func checkReferences(env local.Env, doc *jsondoc.Object) finding.List {
	path := env.Config.Path(site.SiteFile)
	references, found := environments.ReadReferences(env.Config)
	return slices.Concat(found, references.CheckOrganization(path, "owner", doc.String("owner")),
		references.CheckEnvironment(path, "defaultEnvironment", doc.String("defaultEnvironment")))
}

// edit changes site.json, unless that would give it an error that it did not have.
func edit(ctx context.Context, env local.Env, change func(doc *jsondoc.Object) error) error {
	if s, err := env.Config.Site(); s.Doc == nil {
		return err
	}
	check := func(doc *jsondoc.Object) finding.List {
		return append(env.Config.Validate(env.Config.Path(site.SiteFile), doc), checkReferences(env, doc)...)
	}
	return env.Config.Edit(ctx, site.SiteFile, finding.Guarded(check, change))
}
