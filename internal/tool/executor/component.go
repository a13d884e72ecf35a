// Package executor is portal-executor, the executor of the portal's actions.
//
// It trusts nothing that the portal says. It checks the user's credential for each request, and runs only a plan that it has made itself.
package executor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"mothership/internal/addon"
	"mothership/internal/addon/access"
	"mothership/internal/addon/action"
	"mothership/internal/addon/bearer"
	"mothership/internal/addon/wire"
	"mothership/internal/cli"
	"mothership/internal/component/observe"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
)

// addonBearerLife is that of a paired device's bearers for addons.
const addonBearerLife = 15 * time.Minute

// Component declares portal-executor.
func Component() cli.Component {
	return cli.Component{
		Name: "portal-executor", Summary: "Carry out what admins ask for in the portal, and record it",
		Commands: []*cli.Command{{
			Name: "serve", Summary: "Take the portal's requests", Example: "portal-executor serve",
			Run: func(ctx context.Context, call *cli.Call) error { return serve(ctx, call.Env) },
		}, listCommand()},
	}
}

type executor struct {
	env     local.Env
	checker *access.Checker
	tickets tickets
	runner  *runner
	// followers has a place for each log that may be open at once.
	followers chan struct{}
}

func serve(ctx context.Context, env local.Env) error {
	if err := env.Settings.Portal.Check(); err != nil {
		return err
	}
	checker, err := access.New(env)
	if err != nil {
		return err
	}
	waiting, cancel := context.WithTimeoutCause(ctx, time.Second, errors.New("another portal-executor is running for this site"))
	lock, err := files.WaitLock(waiting, env.Config.LockFile("actions"), files.Exclusive)
	cancel()
	if err != nil {
		return err
	}
	defer lock.Release()
	e := &executor{env: env, checker: checker, runner: newRunner(ctx, env), followers: make(chan struct{}, mostFollowers)}
	defer e.runner.group.Wait()
	socket := action.Socket(env.Settings.RunDir)
	listener, err := observe.ListenOnSocket(ctx, socket)
	if err != nil {
		return fmt.Errorf("%w; set run_dir in the settings to a folder that this user can write", err)
	}
	server := &http.Server{Handler: e.routes(), ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	env.Log.Infof("serving %s", socket)
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady) // there may be no systemd to tell
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func (e *executor) routes() http.Handler {
	routes := http.NewServeMux()
	for pattern, answer := range map[string]func(*http.Request, access.User) (any, error){
		"POST /actions/plan": e.offer,
		"POST /actions":      e.confirm,
		"GET /actions":       e.recent,
		"POST /bearer":       e.addonBearer,

		"GET /modules/{name}/backups": e.backups,
	} {
		routes.Handle(pattern, wire.Func(func(r *http.Request) (any, error) {
			user, err := e.admin(r)
			if err != nil {
				return nil, err
			}
			return answer(r, user)
		}))
	}
	routes.HandleFunc("GET /modules/{name}/logs", e.logs)
	return routes
}

func (e *executor) admin(r *http.Request) (access.User, error) {
	user, err := e.checker.Check(r.Context(), access.CredentialOf(r))
	if err == nil && !user.MayAct() {
		err = addon.Forbidden.Errorf("this needs an admin's sign-in to the portal, or a bearer of 'mothership addon token'")
	}
	return user, err
}

func (e *executor) recent(*http.Request, access.User) (any, error) { return e.runner.recent(), nil }

// backups asks the repository, whose password only the site's user has.
func (e *executor) backups(r *http.Request, _ access.User) (any, error) {
	name := r.PathValue("name")
	if err := site.CheckName("module", name); err != nil {
		return nil, addon.BadRequest.Errorf("%w", err)
	}
	listing, err := e.preview(r.Context(), "backup", "show", name, "--json")
	return json.RawMessage(listing), err
}

// addonBearer signs for a paired device, since the portal cannot.
func (e *executor) addonBearer(r *http.Request, user access.User) (any, error) {
	if user.Session == nil || !user.Session.Paired {
		return nil, addon.Forbidden.Errorf("only a paired device gets its bearers here")
	}
	key, err := bearer.Key(r.Context(), e.env.Config)
	if err != nil {
		return nil, err
	}
	token, err := bearer.SignForAddons(key, user.ID, user.Name, e.env.Settings.Portal.AdminRole, time.Now().Add(addonBearerLife))
	return action.AddonBearer{Token: token}, err
}
