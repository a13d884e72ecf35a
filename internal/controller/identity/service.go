package identity

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/controller/identity/api"
	"mothership/internal/controller/identity/driver"
	"mothership/internal/engine"
	"mothership/internal/identity"
	"mothership/internal/module"
	"mothership/internal/site/local"
)

func service(name string) cli.Service {
	return cli.EngineService(name, func(ctx context.Context, call *cli.Call, owner string, verb component.ServiceVerb) (engine.Result, error) {
		client, err := api.New(call.Env.Settings.Authentik)
		if err != nil {
			return engine.Result{}, err
		}
		if verb != component.Delete {
			return provide(ctx, call.Env, client, owner, name, verb)
		}
		result, err := driver.Converge(ctx, call.Env, client, engine.Graph{Name: owner}, false, true)
		if err == nil && call.Bool("destroy") {
			err = driver.ForgetClient(call.Env, owner)
		}
		return result, err
	})
}

// provide converges a module's application, and then hands its OIDC client to its guest.
func provide(ctx context.Context, env local.Env, client api.Client, name, service string, verb component.ServiceVerb) (result engine.Result, err error) {
	s, err := env.Config.SiteIfAny()
	if err != nil {
		return result, err
	}
	m, err := module.Read(env.Config, name)
	if err != nil {
		return result, err
	}
	spec, err := identity.ApplicationOf(env.Config, s, m, service)
	var to delivery
	var wanted bool
	if err == nil && service == identity.ServiceOIDC {
		to, wanted, err = deliveryOf(env, m)
	}
	if err != nil {
		return result, err
	}
	result, err = driver.Converge(ctx, env, client, identity.ApplicationGraph(name, spec), false, cli.Applies(verb))
	if err == nil && wanted && cli.Applies(verb) && result.OK() {
		var notes []string
		notes, err = to.handOver(ctx, env, name, verb == component.Install)
		result.Notes = append(result.Notes, notes...)
	}
	return result, err
}
