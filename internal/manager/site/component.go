// Package site is site-manager: it owns site.json and the checkouts that it lists.
package site

import (
	"cmp"
	"context"
	"errors"

	"mothership/internal/cli"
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
		Commands: append(cli.WithOptionalNoun("site", siteVerbs), repositoryCommand()),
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
		updateCommand(),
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
	return h.Config.Validate(path, doc)
}
