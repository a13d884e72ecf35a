// Package opnsense is opnsense-controller: it owns our VLANs, DHCP, rules, aliases, NAT, DNS overrides and proxy entries on the firewall.
package opnsense

import (
	"context"
	"encoding/json"
	"errors"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/controller/opnsense/api"
	"mothership/internal/controller/opnsense/driver"
	"mothership/internal/engine"
	"mothership/internal/network/firewall"
	"mothership/internal/site/local"
)

const program = "opnsense-controller"

// Component declares opnsense-controller.
func Component() cli.Component {
	return cli.Component{
		Name: program, Summary: "Keep the OPNsense firewall as the zones and modules declare",
		Commands: cli.EngineCommands(program, serveRequest),
		Services: services(),
		Checks:   checks(),
	}
}

func serveRequest(ctx context.Context, env local.Env, request engine.Request, apply bool) (engine.Result, error) {
	client, err := api.New(env.Settings.OPNsense)
	if errors.As(err, new(component.Absent)) {
		return engine.Skipped(request, apply, err), nil
	}
	var options firewall.Options
	if err == nil && request.Options != nil {
		err = json.Unmarshal(request.Options, &options)
	}
	if err != nil {
		return engine.Result{}, err
	}
	return driver.Converge(ctx, env, client, request, options, apply)
}
