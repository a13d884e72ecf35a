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
		result, err := driver.Converge(ctx, call.Env, client, driver.Pass{Request: engine.Request{Graph: engine.Graph{Name: owner}}, Apply: true})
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
	pass := driver.Pass{Request: engine.Request{Graph: identity.ApplicationGraph(name, spec)}, Apply: cli.Applies(verb)}
	if wanted { // the delivery may wait for minutes, so unlike other final steps it ends with ctx
		pass.Deliver = func(context.Context) error { return to.handOver(ctx, env, name, verb == component.Install) }
	}
	return driver.Converge(ctx, env, client, pass)
}
