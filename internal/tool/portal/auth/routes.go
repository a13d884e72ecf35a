package auth

import (
	"net/http"
	"strings"

	"mothership/internal/addon"
	"mothership/internal/addon/access"
	"mothership/internal/addon/bearer"
	"mothership/internal/addon/signin"
	"mothership/internal/addon/wire"
)

// Route adds the routes of signing in and out.
func (g *Guard) Route(routes *http.ServeMux) {
	routes.Handle("GET /.well-known/jwks.json", wire.Func(func(*http.Request) (any, error) { return bearer.PublicKeys(g.env.Config) }))
	routes.Handle("GET /api/portal/me", g.SignedIn(wire.Func(func(r *http.Request) (any, error) { return UserOf(r), nil })))
	routes.Handle("GET /api/portal/auth", wire.Func(func(*http.Request) (any, error) {
		return map[string]any{"oidc": g.flow != nil, "origin": g.env.Settings.Portal.Origin()}, nil
	}))
	routes.Handle("POST /api/portal/auth/pair", wire.Func(g.pair))
	routes.Handle("POST /api/portal/auth/end", wire.Func(g.signOut))
	routes.Handle("GET /api/portal/devices", g.Acting(wire.Func(func(*http.Request) (any, error) { return g.store.Sessions() })))
	routes.Handle("DELETE /api/portal/devices/{id}", g.Acting(wire.Func(g.revoke)))
	if g.flow != nil {
		routes.Handle("POST /api/portal/auth/start", wire.Func(g.flow.start))
		routes.Handle("POST /api/portal/auth/token", wire.Func(g.flow.redeem))
	}
}

// signedIn is the answer to a sign-in.
type signedIn struct {
	Token string `json:"token"`
}

func (g *Guard) pair(r *http.Request) (any, error) {
	var link struct{ Code string }
	if err := wire.Read(r, &link); err != nil {
		return nil, err
	}
	g.pairing.Lock()
	defer g.pairing.Unlock()
	credential, err := g.store.Pair(link.Code, deviceName(r.UserAgent()))
	if err == nil {
		g.env.Log.Infof("paired a device: %s", deviceName(r.UserAgent()))
		g.store.Prune()
	}
	return signedIn{credential}, err
}

// signedOut is the answer to a sign-out.
type signedOut struct {
	// Next is the provider's page that ends its own session.
	Next string `json:"next,omitempty"`
	// Warning says what the provider could not be told.
	Warning string `json:"warning,omitempty"`
}

// signOut ends a session without asking the provider first, so that it works while the provider is down.
func (g *Guard) signOut(r *http.Request) (any, error) {
	defer g.forget()
	credential := access.CredentialOf(r)
	if !signin.IsCredential(credential) {
		return signedOut{}, g.endBearer(r)
	}
	session, _, err := g.store.Open(credential)
	if err != nil {
		return nil, err
	}
	if session.Paired || g.flow == nil {
		return signedOut{}, g.store.End(session.ID)
	}
	return g.flow.end(r.Context(), credential, g.forget)
}

func (g *Guard) endBearer(r *http.Request) error {
	user, err := g.Identify(r)
	if err != nil {
		return err
	}
	if user.Handed {
		return addon.Forbidden.Errorf("addons receive this bearer, so it signs nobody out")
	}
	return g.store.Mark(user.ID, signin.Mark{Ended: true, Until: user.Expires})
}

func (g *Guard) revoke(r *http.Request) (any, error) {
	defer g.forget()
	err := g.store.End(r.PathValue("id"))
	if err == nil {
		g.env.Log.Infof("%q revoked device %s", UserOf(r).Name, r.PathValue("id"))
	}
	return nil, err
}

// deviceName is enough to tell an owner's few devices apart. It copies no text from the header.
func deviceName(agent string) string {
	first := func(otherwise string, marksAndNames ...string) string {
		for i := 0; i < len(marksAndNames); i += 2 {
			if strings.Contains(agent, marksAndNames[i]) {
				return marksAndNames[i+1]
			}
		}
		return otherwise
	}
	browser := first("A program", "Edg", "Edge", "Firefox", "Firefox", "FxiOS", "Firefox", "CriOS", "Chrome", "Chrome", "Chrome", "Safari", "Safari")
	system := first("another system", "Android", "Android", "iPhone", "iPhone", "iPad", "iPad", "Windows", "Windows", "Mac", "macOS", "Linux", "Linux")
	return browser + " on " + system
}
