package opnsense

import (
	"context"
	"fmt"
	"slices"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/controller/opnsense/api"
	"mothership/internal/controller/opnsense/driver"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/network"
	"mothership/internal/network/firewall"
)

func service(name string) cli.Service {
	return cli.EngineService(name, func(ctx context.Context, call *cli.Call, owner string, verb component.ServiceVerb) (engine.Result, error) {
		env := call.Env
		client, err := api.New(env.Settings.OPNsense)
		if err != nil {
			return engine.Result{}, err
		}
		m, err := module.Read(env.Config, owner)
		if err != nil {
			return engine.Result{}, err
		}
		g := firewall.EmptyGraph(m, name)
		var notes, warnings []string
		options := firewall.Options{Service: name}
		if verb != component.Delete {
			s, err := network.Zones(env.Config)
			if err == nil {
				options.Spared = s.SparedByUpdate(m)
				g, warnings, err = s.ServiceGraph(m, name, verb == component.Install)
			}
			if err != nil {
				return engine.Result{}, err
			}
		}
		result, err := driver.Converge(ctx, env, client, engine.Request{Graph: g, Adopt: call.Bool("adopt")}, options, cli.Applies(verb))
		if slices.ContainsFunc(result.Steps, func(s engine.Step) bool { return s.Fault != nil && s.Fault.Reason == engine.FaultForeign }) {
			notes = append(notes, fmt.Sprintf("To take it over: %s service %s update %s --adopt", program, name, owner))
		}
		result.Notes = append(result.Notes, notes...)
		result.Warnings = append(result.Warnings, warnings...)
		return result, err
	})
}
