// Package site is site-manager: it owns site.json and the checkouts that it lists.
package site

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"mothership/internal/cli"
	"mothership/internal/environments"
	"mothership/internal/files"
	"mothership/internal/finding"
	"mothership/internal/host"
	"mothership/internal/jsondoc"
	"mothership/internal/site"
)

// Component declares site-manager.
func Component() cli.Component {
	return cli.Component{
		Name: "site-manager", Summary: "Own site.json: the site, its repositories and its updates",
		Commands: append(cli.WithOptionalNoun("site", siteVerbs), nodeCommand(), repositoryCommand()),
		Validate: func(_ context.Context, h host.Host) finding.List {
			if path := h.Config.Path(site.SiteFile); files.Exists(path) {
				return validate(h, path)
			}
			return nil
		},
		Checks: []cli.Check{{Name: "reads site.json", Run: func(_ context.Context, h host.Host) error {
			_, err := h.Config.Site()
			if errors.Is(err, site.ErrNoSite) {
				return cli.Absent("there is no site yet")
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
				return call.Report(validate(call.Host, cmp.Or(call.Arg(0), call.Host.Config.Path(site.SiteFile))))
			},
		},
	}
}

func validate(h host.Host, path string) (found finding.List) {
	doc, err := jsondoc.Read(path)
	if err != nil {
		found.Add(err)
		return found
	}
	if found = h.Config.Validate(path, doc); path != h.Config.Path(site.SiteFile) {
		return found // another file is checked on its own
	}
	return append(found, checkReferences(h, doc)...)
}

func checkReferences(h host.Host, doc *jsondoc.Object) finding.List {
	path := h.Config.Path(site.SiteFile)
	references, found := environments.ReadReferences(h.Config)
	return slices.Concat(found, references.CheckOrganization(path, "owner", doc.String("owner")),
		references.CheckEnvironment(path, "defaultEnvironment", doc.String("defaultEnvironment")))
}

// edit changes site.json, unless that would give it an error that it did not have.
func edit(ctx context.Context, h host.Host, change func(doc *jsondoc.Object) error) error {
	if s, err := h.Config.Site(); s.Doc == nil {
		return err
	}
	check := func(doc *jsondoc.Object) finding.List {
		return append(h.Config.Validate(h.Config.Path(site.SiteFile), doc), checkReferences(h, doc)...)
	}
	return h.Config.Edit(ctx, site.SiteFile, func(doc *jsondoc.Object) error {
		before := check(doc)
		if err := change(doc); err != nil {
			return err
		}
		return check(doc).NewErrors(before)
	})
}
