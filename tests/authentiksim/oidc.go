package authentiksim

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"
)

var signingKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	return key
})

// A grant is what an authorization code stands for.
type grant struct {
	provider, claims    Object
	challenge, redirect string
}

// serveOIDC is the code flow, for the providers that the API has made. There is no login page: login_hint names the user.
func (a *Authentik) serveOIDC(w http.ResponseWriter, r *http.Request) {
	base := a.URL + "/application/o/"
	slug, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/application/o/"), "/")
	w.Header().Set("Content-Type", "application/json")
	var reply any
	switch {
	case slug == "authorize":
		a.authorize(w, r)
		return
	case slug == "token":
		reply = a.redeem(r)
	case a.Find(Applications, "slug", slug) == nil:
	case rest == "jwks/":
		reply = jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: &signingKey().PublicKey}}}
	case rest == ".well-known/openid-configuration":
		reply = Object{
			"issuer": base + slug + "/", "authorization_endpoint": base + "authorize/", "token_endpoint": base + "token/", "jwks_uri": base + slug + "/jwks/",
			"scopes_supported": a.scopesOf(a.Find(OIDC, "pk", a.Find(Applications, "slug", slug)["provider"])),
		}
	}
	if reply == nil {
		w.WriteHeader(http.StatusBadRequest)
		reply = Object{"error": "invalid_request"}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

// scopesOf lists the scopes that a provider has the mapping of.
func (a *Authentik) scopesOf(provider Object) (names []string) {
	mappings, _ := provider["property_mappings"].([]any)
	for _, key := range mappings {
		names = append(names, a.Find(scopes, "pk", key)["scope_name"].(string))
	}
	return names
}

func (a *Authentik) authorize(w http.ResponseWriter, r *http.Request) {
	client, redirect := r.FormValue("client_id"), r.FormValue("redirect_uri")
	provider, user := a.Find(OIDC, "client_id", client), a.Find(Users, "username", r.FormValue("login_hint"))
	if provider == nil || !slices.ContainsFunc(provider["redirect_uris"].([]any), func(uri any) bool { return uri.(Object)["url"] == redirect }) {
		http.Error(w, "the client or its redirect URI is not known", http.StatusBadRequest)
		return
	}
	app := a.Find(Applications, "provider", provider["pk"])
	if user == nil || !slices.ContainsFunc(a.Rows[Bindings], func(b Object) bool {
		return b["target"] == app["pk"] && slices.Contains(user["groups"].([]any), b["group"])
	}) {
		http.Error(w, "permission denied", http.StatusForbidden)
		return
	}
	claims := Object{"iss": a.URL + "/application/o/" + app["slug"].(string) + "/", "sub": "hashed", "aud": client, "azp": client, "exp": time.Now().Add(time.Hour).Unix()}
	// The groups come with the scope "profile", if the provider has its mapping.
	if slices.Contains(strings.Fields(r.FormValue("scope")), "profile") && slices.Contains(a.scopesOf(provider), "profile") {
		var groups []any
		for _, key := range user["groups"].([]any) {
			groups = append(groups, a.Find(Groups, "pk", key)["name"])
		}
		claims["preferred_username"], claims["groups"] = user["username"], groups
	}
	code := rand.Text()
	a.grants[code] = grant{provider, claims, r.FormValue("code_challenge"), redirect}
	http.Redirect(w, r, redirect+"?"+url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
}

func (a *Authentik) redeem(r *http.Request) any {
	g := a.grants[r.FormValue("code")]
	delete(a.grants, r.FormValue("code"))
	if g.challenge != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) || g.redirect != r.FormValue("redirect_uri") ||
		g.provider["client_id"] != r.FormValue("client_id") || g.provider["signing_key"] == nil ||
		g.provider["client_type"] != "public" && g.provider["client_secret"] != r.FormValue("client_secret") {
		return nil
	}
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: signingKey()}, nil)
	token, _ := jwt.Signed(signer).Claims(g.claims).Serialize()
	return Object{"token_type": "Bearer", "access_token": token}
}
