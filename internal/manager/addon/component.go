// Package addon is addon-manager: the command line of the addon registry, and the module service portal:addon.
package addon

import (
	"context"
	"errors"

	"mothership/internal/addon"
	"mothership/internal/addon/bearer"
	"mothership/internal/addon/manifest"
	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/component/observe"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/module"
	"mothership/internal/site/local"
)

// Component declares addon-manager.
func Component() cli.Component {
	return cli.Component{
		Name: "addon-manager", Summary: "Register addons, so that the portal shows them",
		Commands: []*cli.Command{
			addCommand(), listCommand(), showCommand(), refreshCommand(), removeCommand(), validateCommand(), tokenCommand(), linkCommand(),
		},
		Services: []component.Service{service()},
		Setup: func(ctx context.Context, env local.Env) error {
			_, err := bearer.Key(ctx, env.Config)
			return errors.Join(err, files.MakeDir(addon.Open(env).Dir, 0o775))
		},
		Validate: validateSite,
		Checks: []cli.Check{{Name: "reads the registry", Run: func(_ context.Context, env local.Env) error {
			s, err := addon.Open(env).Read()
			return errors.Join(append(s.Problems(), err)...)
		}}},
	}
}

func look(ctx context.Context, env local.Env) observe.View {
	return observe.NewView(observe.Containers(ctx, env))
}

func keys(env local.Env) []string {
	s, _ := addon.Open(env).Read()
	return s.Keys()
}

func installed(env local.Env, key string) (addon.Record, error) {
	s, err := addon.Open(env).Read()
	if err != nil {
		return addon.Record{}, err
	}
	return s.Get(key)
}

func validateCommand() *cli.Command {
	return &cli.Command{
		Name: "validate", Args: "[FILE...]", Summary: "Check manifest files, or the registry and the modules that are addons",
		Example: "addon-manager validate manifest.json",
		Run: func(ctx context.Context, call *cli.Call) error {
			if !call.Args().Present() {
				return call.Report(validateSite(ctx, call.Env))
			}
			var found finding.List
			for _, path := range call.Args().Slice() {
				found = append(found, validateFile(path, call.Env.Settings.Portal.Origin())...)
			}
			return call.Report(found)
		},
	}
}

func validateFile(path, origin string) (found finding.List) {
	var m manifest.Manifest
	raw, err := files.Read(path)
	if len(raw) > observe.ManifestLimit {
		found.Errorf(path, "", "larger than the limit of %d KiB", observe.ManifestLimit>>10)
		return found
	}
	if err == nil {
		m, err = manifest.Decode(path, raw)
	}
	if err != nil {
		found.Add(err)
		return found
	}
	return m.Validate(path, "", origin)
}

func validateSite(_ context.Context, env local.Env) finding.List {
	found := addon.Open(env).Validate()
	modules, _, err := module.List(env.Config)
	if err != nil {
		found.Add(err)
	}
	for _, m := range modules {
		if _, err := addressOf(m); err != nil && position(m, serviceName) >= 0 {
			found.Add(err)
		}
	}
	return found
}
