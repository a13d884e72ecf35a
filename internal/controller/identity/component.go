// Package identity is identity-controller: it owns our users, groups, roles and applications in Authentik.
package identity

import (
	"context"
	"errors"
	"fmt"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/controller/identity/api"
	"mothership/internal/controller/identity/driver"
	"mothership/internal/engine"
	"mothership/internal/identity"
	"mothership/internal/site/local"
)

const program = "identity-controller"

// Component declares identity-controller.
func Component() cli.Component {
	return cli.Component{
		Name: program, Summary: "Keep Authentik's users, groups and applications as declared",
		Commands: cli.EngineCommands(program, serveRequest),
		Services: services(),
		Checks:   checks(),
	}
}

func serveRequest(ctx context.Context, env local.Env, request engine.Request, apply bool) (engine.Result, error) {
	client, err := api.New(env.Settings.Authentik)
	if errors.As(err, new(component.Absent)) {
		if request.Graph.Name != identity.People { // people's files are of use by themselves, and an application is not
			return engine.Result{}, fmt.Errorf("%s is not registered: %s", request.Graph.Name, err.Error())
		}
		return engine.Skipped(request, apply, err), nil
	}
	if err != nil {
		return engine.Result{}, err
	}
	return driver.Converge(ctx, env, client, driver.Pass{Request: request, Apply: apply})
}
