// Package auth signs browsers in and out, and guards the routes. The only credential is in the Authorization header.
//
// The portal sets no cookie, so a browser adds nothing to a request that another site makes it send.
package auth

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/access"
	"mothership/internal/addon/signin"
	"mothership/internal/addon/wire"
	"mothership/internal/site/local"
)

// SlotWriter is the role of a service account that may write slot rows.
const SlotWriter = "zaentrum-addon"

// checkedFor bounds how long a credential works after another program has ended it.
const checkedFor = time.Second

// A Guard checks credentials.
type Guard struct {
	env     local.Env
	checker *access.Checker
	store   signin.Store
	flow    *flow // nil without OIDC
	// pairing lets one request at a time use a link.
	pairing sync.Mutex
	// addonBearers holds a *recent.Reading[string] for each paired device.
	addonBearers sync.Map

	mu sync.Mutex
	// checked spares the proxy a signature check for each request.
	checked     map[string]access.User
	checkedFrom time.Time
}

// New asks nothing of the provider yet, so the portal starts while that is down.
func New(env local.Env) (*Guard, error) {
	checker, err := access.New(env)
	if err != nil {
		return nil, err
	}
	g := &Guard{env: env, checker: checker, store: checker.Store}
	if checker.Provider != nil {
		g.flow, err = newFlow(env, checker)
	}
	return g, err
}

// Identify checks the credential of a request.
func (g *Guard) Identify(r *http.Request) (access.User, error) {
	credential := access.CredentialOf(r)
	g.mu.Lock()
	if time.Since(g.checkedFrom) > checkedFor {
		g.checked, g.checkedFrom = map[string]access.User{}, time.Now()
	}
	checked := g.checked // once it is replaced, what this call adds to it is lost, as it should be
	user, known := checked[credential]
	g.mu.Unlock()
	if known && (user.Expires.IsZero() || user.Expires.After(time.Now())) {
		return user, nil
	}
	if g.flow != nil && signin.IsCredential(credential) {
		if err := g.flow.keepAlive(r.Context(), credential); err != nil {
			return access.User{}, err
		}
	}
	user, err := g.checker.Check(r.Context(), credential)
	if err == nil {
		g.mu.Lock()
		checked[credential] = user
		g.mu.Unlock()
	}
	return user, err
}

// forget makes the next request of everyone be checked afresh.
func (g *Guard) forget() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.checkedFrom = time.Time{}
}

// WhileSignedIn returns the request with a context that ends with its sign-in, or when its user is no longer an admin.
func (g *Guard) WhileSignedIn(r *http.Request, first access.User) (_ *http.Request, stop func()) {
	ctx, stop := context.WithCancel(r.Context())
	r = r.WithContext(ctx)
	probe := r.Clone(ctx)
	go func() {
		defer stop()
		for tick := time.Tick(checkedFor / 2); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			if user, err := g.Identify(probe); err != nil || first.Admin && !first.Unmarked && !user.Admin {
				return
			}
		}
	}()
	return r, stop
}

type userKey struct{}

// UserOf returns the user of a request that has passed SignedIn or Admin.
func UserOf(r *http.Request) access.User {
	user, _ := r.Context().Value(userKey{}).(access.User)
	return user
}

// SignedIn lets any user through.
func (g *Guard) SignedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, err := g.Identify(r)
		if err != nil {
			wire.Fail(w, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, user)))
	})
}

// Admin lets admins through, and users with one of the other roles.
func (g *Guard) Admin(next http.Handler, others ...string) http.Handler {
	return g.SignedIn(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user := UserOf(r); {
		case user.Handed:
			wire.Fail(w, addon.Forbidden.Errorf("addons receive this bearer, so it opens no admin route"))
		case !user.Admin && !slices.ContainsFunc(user.Roles, func(role string) bool { return slices.Contains(others, role) }):
			wire.Fail(w, addon.Forbidden.Errorf("this needs the role %q, on a token issued to the portal", g.env.Settings.Portal.AdminRole))
		default:
			next.ServeHTTP(w, r)
		}
	}))
}

// Acting guards logs, actions and the list of devices.
func (g *Guard) Acting(next http.Handler) http.Handler {
	return g.Admin(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !UserOf(r).MayAct() {
			wire.Fail(w, addon.Forbidden.Errorf("this needs a sign-in to the portal, or a bearer of 'mothership addon token'"))
			return
		}
		next.ServeHTTP(w, r)
	}))
}

// Reconfirm asks the provider now whether the user of a request still has the role. The executor then sees the answer.
func (g *Guard) Reconfirm(r *http.Request) error {
	if session := UserOf(r).Session; session == nil || session.Paired {
		return nil
	}
	defer g.forget()
	return g.flow.renew(r.Context(), access.CredentialOf(r), 0)
}
