// Package auth says who sent a request. The only credential is a bearer in the Authorization header.
//
// The portal sets no cookie, so a browser adds nothing to a request that another site makes it send.
package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"mothership/internal/addon/bearer"
	"mothership/internal/site/local"
	"mothership/internal/tool/portal/wire"
)

// SlotWriter is the role of a service account that may write slot rows.
const SlotWriter = "zaentrum-addon"

// A User is whoever a valid bearer stands for.
type User struct {
	Name    string    `json:"name"`
	Roles   []string  `json:"roles"`
	Admin   bool      `json:"admin"`
	Expires time.Time `json:"expires"`
}

// A Guard checks bearers.
type Guard struct {
	env      local.Env
	provider *provider // nil without OIDC

	mu sync.Mutex
	// checked spares the proxy a signature check for each request.
	checked     map[string]User
	checkedFrom time.Time
}

// checkedFor bounds how long a bearer outlives the key that signed it.
const checkedFor = 5 * time.Second

// New asks nothing of the provider yet, so the portal starts while that is down.
func New(env local.Env) (g *Guard, err error) {
	g = &Guard{env: env, checked: map[string]User{}}
	if env.Settings.Portal.Issuer != "" {
		g.provider, err = newProvider(env.Settings.Portal)
	}
	return g, err
}

// Identify checks the bearer of a request.
func (g *Guard) Identify(r *http.Request) (User, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return User{}, errors.New("sign in first")
	}
	g.mu.Lock()
	if time.Since(g.checkedFrom) > checkedFor {
		g.checked, g.checkedFrom = map[string]User{}, time.Now()
	}
	user := g.checked[token]
	g.mu.Unlock()
	if user.Expires.After(time.Now()) {
		return user, nil
	}
	user, err := g.verify(r.Context(), strings.TrimSpace(token))
	if err == nil {
		g.mu.Lock()
		g.checked[token] = user
		g.mu.Unlock()
	}
	return user, err
}

func (g *Guard) verify(ctx context.Context, token string) (User, error) {
	settings := g.env.Settings.Portal
	claims, err := bearer.Verify(g.env.Config, token)
	trusted := true
	if errors.Is(err, bearer.ErrForeign) && g.provider != nil {
		claims, err = g.provider.verify(ctx, token)
		client := cmp.Or(claims.Client, settings.ClientID)
		trusted = client == settings.ClientID || slices.Contains(settings.AdminClients, client)
	}
	if err != nil {
		return User{}, fmt.Errorf("the token is refused: %w", err)
	}
	roles := append(append([]string{}, claims.Groups...), claims.RealmAccess.Roles...)
	slices.Sort(roles)
	return User{
		Name: cmp.Or(claims.Username, claims.Subject), Roles: slices.Compact(roles), Expires: claims.Expiry.Time(),
		Admin: trusted && slices.Contains(roles, settings.AdminRole),
	}, nil
}

type userKey struct{}

// UserOf returns the user of a request that has passed SignedIn or Admin.
func UserOf(r *http.Request) User {
	user, _ := r.Context().Value(userKey{}).(User)
	return user
}

// SignedIn lets any user through.
func (g *Guard) SignedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, err := g.Identify(r)
		if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, user)))
	})
}

// Admin lets admins through, and users with one of the other roles.
func (g *Guard) Admin(next http.Handler, others ...string) http.Handler {
	return g.SignedIn(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user := UserOf(r); !user.Admin && !slices.ContainsFunc(user.Roles, func(role string) bool { return slices.Contains(others, role) }) {
			http.Error(w, fmt.Sprintf("this needs the role %q, on a token issued to the portal", g.env.Settings.Portal.AdminRole), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}))
}

// Route adds the routes of signing in.
func (g *Guard) Route(routes *http.ServeMux) {
	routes.Handle("GET /.well-known/jwks.json", wire.Func(func(*http.Request) (any, error) { return bearer.PublicKeys(g.env.Config) }))
	routes.Handle("GET /api/portal/me", g.SignedIn(wire.Func(func(r *http.Request) (any, error) { return UserOf(r), nil })))
	routes.Handle("GET /api/portal/auth", wire.Func(func(*http.Request) (any, error) {
		return map[string]any{"oidc": g.provider != nil, "origin": g.env.Settings.Portal.Origin()}, nil
	}))
	if g.provider != nil {
		routes.Handle("POST /api/portal/auth/start", wire.Func(g.provider.start))
		routes.Handle("POST /api/portal/auth/token", wire.Func(g.provider.redeem))
	}
}
