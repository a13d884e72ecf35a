package identity

import (
	"context"

	"mothership/internal/component"
	"mothership/internal/controller/identity/api"
	"mothership/internal/controller/identity/driver"
	"mothership/internal/engine"
	"mothership/internal/identity"
	"mothership/internal/module"
	"mothership/internal/site/local"
)

func services() (list []component.Service) {
	for _, name := range []string{identity.ServiceOIDC, identity.ServiceProxy} {
		list = append(list, component.GraphService(name, service(name).converge))
	}
	return list
}

// A service is one that modules get from Authentik, by its name.
type service string

func (s service) converge(ctx context.Context, env local.Env, request component.ServiceRequest) (engine.Result, error) {
	client, err := api.New(env.Settings.Authentik)
	if err != nil {
		return engine.Result{}, err
	}
	if request.Verb != component.Delete {
		return provide(ctx, env, client, string(s), request)
	}
	result, err := driver.Converge(ctx, env, client, driver.Pass{Request: engine.Request{Graph: engine.Graph{Name: request.Module}}, Apply: true})
	if err == nil && request.Destroy {
		err = driver.ForgetClient(env, request.Module)
	}
	return result, err
}

// provide converges a module's application, and then hands its OIDC client to its guest.
func provide(ctx context.Context, env local.Env, client api.Client, service string, request component.ServiceRequest) (result engine.Result, err error) {
	name, verb := request.Module, request.Verb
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
	pass := driver.Pass{Request: engine.Request{Graph: identity.ApplicationGraph(name, spec), Adopt: request.Adopt}, Apply: verb.Applies()}
	if wanted { // the delivery may wait for minutes, so unlike other final steps it ends with ctx
		pass.Deliver = func(context.Context) error { return to.handOver(ctx, env, name, verb == component.Install) }
	}
	return driver.Converge(ctx, env, client, pass)
}
