package opnsense

import (
	"context"
	"fmt"
	"slices"

	"mothership/internal/component"
	"mothership/internal/controller/opnsense/api"
	"mothership/internal/controller/opnsense/driver"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/network"
	"mothership/internal/network/firewall"
	"mothership/internal/site/local"
)

func services() (list []component.Service) {
	for _, name := range []string{firewall.ServiceRules, firewall.ServiceProxy, firewall.ServiceDNS, firewall.ServiceNAT} {
		list = append(list, component.GraphService(name, service(name).converge))
	}
	return list
}

// A service is one that modules get from the firewall, by its name.
type service string

func (s service) converge(ctx context.Context, env local.Env, request component.ServiceRequest) (engine.Result, error) {
	client, err := api.New(env.Settings.OPNsense)
	if err != nil {
		return engine.Result{}, err
	}
	m, err := module.Read(env.Config, request.Module)
	if err != nil {
		return engine.Result{}, err
	}
	g, options := firewall.EmptyGraph(m, string(s)), firewall.Options{Service: string(s)}
	var warnings []string
	if request.Verb != component.Delete {
		zoned, err := network.Zones(env.Config)
		if err != nil {
			return engine.Result{}, err
		}
		options.Spared = zoned.SparedByUpdate(m)
		if g, warnings, err = zoned.ServiceGraph(m, string(s), request.Verb == component.Install); err != nil {
			return engine.Result{}, err
		}
	}
	result, err := driver.Converge(ctx, env, client, engine.Request{Graph: g, Adopt: request.Adopt}, options, request.Verb.Applies())
	if slices.ContainsFunc(result.Steps, func(step engine.Step) bool { return step.HasFault(engine.FaultForeign) }) {
		result.Notes = append(result.Notes, fmt.Sprintf("To take it over: %s service %s update %s --adopt", program, s, m.Name))
	}
	result.Warnings = append(result.Warnings, warnings...)
	return result, err
}
