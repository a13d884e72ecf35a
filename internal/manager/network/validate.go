package network

import (
	"cmp"
	"context"

	"mothership/internal/cli"
	"mothership/internal/files/finding"
	"mothership/internal/module"
	"mothership/internal/network"
	"mothership/internal/network/equipment"
	"mothership/internal/site/environments"
	"mothership/internal/site/local"
	"mothership/internal/site/zones"
)

// validate checks a file on its own, or with "" the site's zones and all that refers to them.
func validate(env local.Env, file string, effectiveView bool) (found finding.List) {
	path := cmp.Or(file, env.Config.Path(zones.File))
	doc, err := network.ReadZones(path)
	if found.Add(err); err != nil {
		return found
	}
	effective, unbound := environments.EffectiveZones(env.Config, path, doc)
	if effectiveView {
		doc = effective
	}
	if found = zones.Validate(path, doc); file != "" && !effectiveView {
		return found
	}
	if found = append(found, unbound...); file != "" {
		return found
	}
	modules, _, err := module.List(env.Config)
	found.Add(err)
	inventory, err := equipment.Read(env.Config)
	found.Add(err)
	return append(append(found, network.CheckModules(env.Config, modules, zones.Of(doc))...), inventory.Check(env.Config, zones.Of(doc))...)
}

func runValidate(_ context.Context, call *cli.Call) error {
	found := validate(call.Env, cmp.Or(call.Arg(0), call.String("zones-file")), call.Bool("effective"))
	for i := range found {
		if call.Bool("strict") {
			found[i].Severity = finding.Error
		}
	}
	return call.Report(found)
}
