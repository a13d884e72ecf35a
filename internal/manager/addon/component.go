// Package addon is addon-manager: the command line of the addon registry, and the module service portal:addon.
package addon

import (
	"context"
	"errors"

	"mothership/internal/addon"
	"mothership/internal/addon/bearer"
	"mothership/internal/addon/manifest"
	"mothership/internal/cli"
	"mothership/internal/cluster"
	"mothership/internal/files"
	"mothership/internal/finding"
	"mothership/internal/host"
	"mothership/internal/module"
)

// Component declares addon-manager.
func Component() cli.Component {
	return cli.Component{
		Name: "addon-manager", Summary: "Register addons, so that the portal shows them",
		Commands: []*cli.Command{addCommand(), listCommand(), showCommand(), refreshCommand(), removeCommand(), validateCommand(), tokenCommand()},
		Services: []cli.Service{service()},
		Setup: func(ctx context.Context, h host.Host) error {
			_, err := bearer.Key(ctx, h.Config)
			return errors.Join(err, files.MakeDir(addon.Open(h).Dir, 0o775))
		},
		Validate: validateSite,
		Checks: []cli.Check{{Name: "reads the registry", Run: func(_ context.Context, h host.Host) error {
			s, err := addon.Open(h).Read()
			return errors.Join(append(s.Problems(), err)...)
		}}},
	}
}

func look(ctx context.Context, h host.Host) cluster.View {
	return cluster.NewView(cluster.Containers(ctx, h))
}

func keys(h host.Host) []string {
	s, _ := addon.Open(h).Read()
	return s.Keys()
}

func installed(h host.Host, key string) (addon.Record, error) {
	s, err := addon.Open(h).Read()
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
				return call.Report(validateSite(ctx, call.Host))
			}
			var found finding.List
			for _, path := range call.Args().Slice() {
				found = append(found, validateFile(path, call.Host.Settings.Portal.Origin())...)
			}
			return call.Report(found)
		},
	}
}

func validateFile(path, origin string) (found finding.List) {
	var m manifest.Manifest
	raw, err := files.Read(path)
	if len(raw) > cluster.ManifestLimit {
		found.Errorf(path, "", "larger than the limit of %d KiB", cluster.ManifestLimit>>10)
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

func validateSite(_ context.Context, h host.Host) finding.List {
	found := addon.Open(h).Validate()
	modules, _, err := module.List(h.Config)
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
