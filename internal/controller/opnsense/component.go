// Package opnsense is opnsense-controller: it owns our VLANs, DHCP, rules, aliases, NAT, DNS overrides and proxy entries on the firewall.
package opnsense

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/controller/opnsense/api"
	"mothership/internal/controller/opnsense/driver"
	"mothership/internal/engine"
	"mothership/internal/firewall"
	"mothership/internal/host"
	"mothership/internal/module"
	"mothership/internal/network"
)

const program = "opnsense-controller"

// Component declares opnsense-controller.
func Component() cli.Component {
	c := cli.Component{
		Name: program, Summary: "Keep the OPNsense firewall as the zones and modules declare",
		Commands: cli.EngineCommands(program, serveRequest), ServiceFlags: []cli.Flag{cli.Bool("adopt", "take over someone else's item that is in the way")},
		Checks: []cli.Check{
			{Name: "OPNsense answers", Run: func(ctx context.Context, h host.Host) error {
				client, err := api.New(h.Settings.OPNsense)
				if err == nil {
					_, err = client.Interfaces(ctx)
				}
				return err
			}},
			{Name: "saves and deletes a rule that is switched off", Deep: true, Run: liveCheck},
		},
	}
	for _, name := range []string{firewall.ServiceRules, firewall.ServiceProxy, firewall.ServiceDNS, firewall.ServiceNAT} {
		c.Services = append(c.Services, service(name))
	}
	return c
}

func serveRequest(ctx context.Context, h host.Host, request engine.Request, apply bool) (engine.Result, error) {
	client, err := api.New(h.Settings.OPNsense)
	if errors.As(err, new(cli.Absent)) {
		return engine.Skipped(request, apply, err), nil
	}
	var options firewall.Options
	if err == nil && request.Options != nil {
		err = json.Unmarshal(request.Options, &options)
	}
	if err != nil {
		return engine.Result{}, err
	}
	return driver.Converge(ctx, h, client, request, options, apply)
}

func service(name string) cli.Service {
	return cli.EngineService(name, func(ctx context.Context, call *cli.Call, owner string, verb component.ServiceVerb) (engine.Result, error) {
		h := call.Host
		client, err := api.New(h.Settings.OPNsense)
		if err != nil {
			return engine.Result{}, err
		}
		m, err := module.Read(h.Config, owner)
		if err != nil {
			return engine.Result{}, err
		}
		g, notes := firewall.EmptyGraph(m, name), []string(nil)
		options := firewall.Options{Service: name}
		if verb != component.Delete {
			s, err := network.Zones(h.Config)
			if err == nil {
				options.Spared = s.SparedByUpdate(m)
				g, notes, err = s.ServiceGraph(m, name, verb == component.Install)
			}
			if err != nil {
				return engine.Result{}, err
			}
		}
		result, err := driver.Converge(ctx, h, client, engine.Request{Graph: g, Adopt: call.Bool("adopt")}, options, cli.Applies(verb))
		if slices.ContainsFunc(result.Steps, func(s engine.Step) bool { return s.Fault != nil && s.Fault.Reason == engine.FaultForeign }) {
			notes = append(notes, fmt.Sprintf("To take it over: %s service %s update %s --adopt", program, name, owner))
		}
		result.Notes = append(result.Notes, notes...)
		return result, err
	})
}

// liveCheck reloads nothing, so no packet ever meets its rule.
func liveCheck(ctx context.Context, h host.Host) error {
	client, err := api.New(h.Settings.OPNsense)
	if err != nil {
		return err
	}
	id, rule := uuid.NewString(), firewall.Fields{"enabled": "0", "action": "block", "source_net": "192.0.2.1", "description": "zztest-" + rand.Text()[:8]}
	return errors.Join(client.Post(ctx, "firewall/filter/set_rule/"+id, map[string]any{"rule": rule}), client.Post(ctx, "firewall/filter/del_rule/"+id, nil))
}
