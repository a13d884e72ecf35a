package driver

import (
	"mothership/internal/controller/opnsense/api"
	"mothership/internal/engine"
)

// outpostURI is where Authentik's outpost answers Caddy's question about a visitor.
const outpostURI = "/outpost.goauthentik.io/auth/caddy"

// enforcesSignIn reports whether Caddy asks Authentik about the visitors of a handler that has ForwardAuth.
// With the factory settings, Caddy ignores that field and serves everybody.
// With another URI, any page of Authentik that answers 200 would let a visitor in.
func enforcesSignIn(caddy api.Model) bool {
	general := caddy.Section("general")
	return general.Field("AuthProvider") == "authentik" && general.Field("AuthToDomain") != "" && general.Field("AuthToUri") == outpostURI
}

func (d *driver) diffSignIn() engine.Diff {
	if d.signInEnforced {
		return engine.Diff{}
	}
	return engine.ByHand("Caddy cannot ask for a sign-in, so the app is not published: under Services > Caddy > General Settings > Auth Provider, "+
		"choose Authentik, give its address and the URI %s, and run this again", outpostURI)
}
