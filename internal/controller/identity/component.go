// Package identity is identity-controller: it owns our users, groups, roles and applications in Authentik.
package identity

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/controller/identity/authentik"
	"mothership/internal/controller/identity/driver"
	"mothership/internal/engine"
	"mothership/internal/host"
	"mothership/internal/identity"
	"mothership/internal/module"
)

const program = "identity-controller"

// Component declares identity-controller.
func Component() cli.Component {
	return cli.Component{
		Name: program, Summary: "Keep Authentik's users, groups and applications as declared",
		Commands: cli.EngineCommands(program, serveRequest),
		Services: []cli.Service{service(identity.ServiceOIDC), service(identity.ServiceProxy)},
		Checks: []cli.Check{
			{Name: "Authentik answers", Run: func(ctx context.Context, h host.Host) error {
				api, err := authentik.New(h.Settings.Authentik)
				if err == nil {
					err = api.Call(ctx, http.MethodGet, "/core/users/me/", nil, new(any))
				}
				return err
			}},
			{Name: "makes and deletes a group and a user", Deep: true, Run: liveCheck},
		},
	}
}

func serveRequest(ctx context.Context, h host.Host, request engine.Request, apply bool) (engine.Result, error) {
	api, err := authentik.New(h.Settings.Authentik)
	if errors.As(err, new(cli.Absent)) {
		if request.Graph.Name != identity.People { // people's files are of use by themselves, and an application is not
			return engine.Result{}, fmt.Errorf("%s is not registered: %s", request.Graph.Name, err.Error())
		}
		return engine.Skipped(request, apply, err), nil
	}
	if err != nil {
		return engine.Result{}, err
	}
	return driver.Converge(ctx, h, api, request.Graph, request.Adopt, apply)
}

func service(name string) cli.Service {
	return cli.EngineService(name, func(ctx context.Context, call *cli.Call, owner string, verb component.ServiceVerb) (engine.Result, error) {
		api, err := authentik.New(call.Host.Settings.Authentik)
		if err != nil {
			return engine.Result{}, err
		}
		if verb != component.Delete {
			return provide(ctx, call.Host, api, owner, name, verb)
		}
		result, err := driver.Converge(ctx, call.Host, api, engine.Graph{Name: owner}, false, true)
		if err == nil && call.Bool("destroy") {
			err = driver.ForgetClient(call.Host, owner)
		}
		return result, err
	})
}

// provide converges a module's application, and then hands its OIDC client to its guest.
func provide(ctx context.Context, h host.Host, api authentik.Client, name, service string, verb component.ServiceVerb) (result engine.Result, err error) {
	s, err := h.Config.SiteIfAny()
	if err != nil {
		return result, err
	}
	m, err := module.Read(h.Config, name)
	if err != nil {
		return result, err
	}
	spec, err := identity.ApplicationOf(h.Config, s, m, service)
	var to delivery
	var wanted bool
	if err == nil && service == identity.ServiceOIDC {
		to, wanted, err = deliveryOf(h, m)
	}
	if err != nil {
		return result, err
	}
	result, err = driver.Converge(ctx, h, api, identity.ApplicationGraph(name, spec), false, cli.Applies(verb))
	if err == nil && wanted && cli.Applies(verb) && result.OK() {
		var notes []string
		notes, err = to.handOver(ctx, h, name, verb == component.Install)
		result.Notes = append(result.Notes, notes...)
	}
	return result, err
}

func liveCheck(ctx context.Context, h host.Host) error {
	api, err := authentik.New(h.Settings.Authentik)
	if err != nil {
		return err
	}
	name := "zztest-" + strings.ToLower(rand.Text()[:8])
	var group authentik.Group
	var user authentik.User
	if err := api.Call(ctx, http.MethodPost, "/core/groups/", authentik.Body{"name": name}, &group); err != nil {
		return err
	}
	err = api.Call(ctx, http.MethodPost, "/core/users/", authentik.Body{"username": name, "name": name, "is_active": false, "groups": []string{group.PK}}, &user)
	if err == nil {
		err = api.Call(ctx, http.MethodDelete, fmt.Sprintf("/core/users/%d/", user.PK), nil, nil)
	}
	return errors.Join(err, api.Call(ctx, http.MethodDelete, "/core/groups/"+group.PK+"/", nil, nil))
}
