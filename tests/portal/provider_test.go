package portal

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"

	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

// A provider is an OIDC provider that signs in an admin at once. A code works once, and only with its PKCE verifier.
// As in Authentik, only the scope offline_access brings a refresh token, which works once too.
type provider struct {
	*httptest.Server
	key    *rsa.PrivateKey
	grants sync.Map
	// lifetime is that of its tokens, in seconds.
	lifetime atomic.Int64
	// disabled makes it refuse every grant.
	disabled atomic.Bool
}

type grant struct {
	proof   string
	offline bool
}

func startWithProvider(t *testing.T) (*portaltest.Portal, *portaltest.World, *provider) {
	t.Parallel()
	routes, idp := http.NewServeMux(), new(provider)
	idp.key, _ = rsa.GenerateKey(rand.Reader, 2048)
	idp.lifetime.Store(3600)
	idp.Server = httptest.NewServer(routes)
	t.Cleanup(idp.Close)
	routes.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer": "%[1]s", "authorization_endpoint": "%[1]s/authorize", "token_endpoint": "%[1]s/token", "jwks_uri": "%[1]s/keys",
			"scopes_supported": ["openid", "profile", "offline_access"]}`, idp.URL)
	})
	routes.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: &idp.key.PublicKey}}})
	})
	routes.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		code := rand.Text()
		idp.grants.Store(code, grant{
			r.FormValue("code_challenge_method") + r.FormValue("code_challenge") + r.FormValue("client_id") + r.FormValue("redirect_uri"),
			strings.Contains(r.FormValue("scope"), "offline_access"),
		})
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
	})
	routes.HandleFunc("POST /token", idp.redeem)
	s := harness.NewSite(t, "")
	return portaltest.Serve(s, fmt.Sprintf("issuer = %q\nclient_id = 'portal'", idp.URL)), portaltest.NewWorld(s), idp
}

func (p *provider) redeem(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	key, proof := r.FormValue("code"), "S256"+oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))+r.FormValue("client_id")+r.FormValue("redirect_uri")
	if r.FormValue("grant_type") == "refresh_token" {
		key, proof = r.FormValue("refresh_token"), r.FormValue("client_id")
	}
	found, _ := p.grants.LoadAndDelete(key)
	given, known := found.(grant)
	if !known || given.proof != proof || p.disabled.Load() {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error": "invalid_grant"}`)
		return
	}
	var refresh string
	if given.offline {
		refresh = rand.Text()
		p.grants.Store(refresh, grant{"portal", true})
	}
	fmt.Fprintf(w, `{"token_type": "Bearer", "access_token": %q, "refresh_token": %q}`, p.token(`"groups": ["zaentrum-admin"], "preferred_username": "sso-admin"`), refresh)
}

// token signs the usual claims, overridden by members of JSON.
func (p *provider) token(members string) string {
	claims := map[string]any{"iss": p.URL, "aud": "portal", "azp": "portal", "sub": "1", "exp": time.Now().Unix() + p.lifetime.Load()}
	if err := json.Unmarshal([]byte("{"+members+"}"), &claims); err != nil {
		panic(err)
	}
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: p.key}, nil)
	token, _ := jwt.Signed(signer).Claims(claims).Serialize()
	return token
}
