package module

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/files/finding"
	"mothership/internal/module"
	"mothership/internal/site/local"
)

func forkFlag() cli.Flag {
	return cli.Bool("allow-fork", "accept a foundation module whose source is not official")
}

func validateCommand() *cli.Command {
	return &cli.Command{
		Name: "validate", Args: "[MODULE|FILE...]", Summary: "Check the installed modules and the catalogs, or files on their own",
		Example: "module-manager validate\nmodule-manager validate website/website.json", Flags: []cli.Flag{forkFlag()}, Complete: installedNames,
		Run: func(ctx context.Context, call *cli.Call) error {
			var found finding.List
			var names []string
			for _, arg := range call.Args().Slice() {
				if strings.Contains(arg, "/") || strings.EqualFold(filepath.Ext(arg), ".json") {
					found = append(found, validateFile(arg, call.Bool("allow-fork"))...)
				} else {
					names = append(names, arg)
				}
			}
			if names != nil || call.NArg() == 0 {
				found = append(found, validateSite(ctx, call.Env, call.Bool("allow-fork"), names...)...)
			}
			return call.Report(found)
		},
	}
}

// validateFile checks a module or a catalog without the site.
func validateFile(path string, allowFork bool) (found finding.List) {
	m, err := module.ReadFile(strings.TrimSuffix(filepath.Base(path), ".json"), path)
	if err != nil && !errors.As(err, &found) {
		found.Add(err)
	}
	if module.IsCatalog(m.Doc) {
		return module.CheckCatalog(path, m.Doc, "")
	}
	if m.Doc != nil {
		found = append(found, checker{allowFork: allowFork}.checkFields(path, m)...)
	}
	return of(m.Name, found)
}

func of(name string, found finding.List) finding.List {
	for i := range found {
		found[i].Module = name
	}
	return found
}

// validateSite checks the named modules, or without names all of them and the catalogs.
func validateSite(ctx context.Context, env local.Env, allowFork bool, names ...string) (found finding.List) {
	c, err := newChecker(env, allowFork)
	if err != nil {
		found.Add(err)
		return found
	}
	if found = c.problems; names == nil {
		found, names = append(found, c.checkWhole()...), slices.Collect(maps.Keys(c.byName))
		for _, file := range c.unreadable {
			names = append(names, file.Name)
		}
	}
	components := sync.OnceValue(func() []control.Installed { return control.Providers(ctx, env) })
	for _, name := range names {
		path := env.Config.Path(module.File(name))
		if m, ok := c.byName[name]; ok {
			found = append(found, of(name, c.checkInstalled(path, m, components))...)
		} else if slices.ContainsFunc(c.unreadable, func(file module.Unreadable) bool { return file.Name == name }) {
			found = append(found, validateFile(path, allowFork)...)
			found.Add(module.CheckName(name))
		} else {
			_, err := module.Read(env.Config, name)
			found.Add(err)
		}
	}
	return found
}
