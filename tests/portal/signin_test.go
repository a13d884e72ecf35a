package portal

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"

	"mothership/internal/addon/bearer"
	"mothership/internal/site"
	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

// A provider is an OIDC provider that signs in an admin at once. A code works once, and only with its PKCE verifier.
type provider struct {
	*httptest.Server
	key   *rsa.PrivateKey
	codes sync.Map
}

func startWithProvider(t *testing.T) (*portaltest.Portal, *portaltest.World, *provider) {
	t.Parallel()
	routes, idp := http.NewServeMux(), new(provider)
	idp.key, _ = rsa.GenerateKey(rand.Reader, 2048)
	idp.Server = httptest.NewServer(routes)
	t.Cleanup(idp.Close)
	routes.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer": "%[1]s", "authorization_endpoint": "%[1]s/authorize", "token_endpoint": "%[1]s/token", "jwks_uri": "%[1]s/keys"}`, idp.URL)
	})
	routes.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: &idp.key.PublicKey}}})
	})
	routes.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		code := rand.Text()
		idp.codes.Store(code, r.FormValue("code_challenge_method")+r.FormValue("code_challenge")+r.FormValue("client_id")+r.FormValue("redirect_uri"))
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
	})
	routes.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if asked, _ := idp.codes.LoadAndDelete(r.FormValue("code")); asked != "S256"+oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))+"portal"+r.FormValue("redirect_uri") {
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, `{"token_type": "Bearer", "access_token": %q}`, idp.token(`"groups": ["zaentrum-admin"], "preferred_username": "sso-admin"`))
	})
	s := harness.NewSite(t, "")
	return portaltest.Serve(s, fmt.Sprintf("issuer = %q\nclient_id = 'portal'", idp.URL)), portaltest.NewWorld(s), idp
}

// token signs the usual claims, overridden by members of JSON.
func (p *provider) token(members string) string {
	claims := map[string]any{"iss": p.URL, "aud": "portal", "azp": "portal", "sub": "1", "exp": time.Now().Add(time.Hour).Unix()}
	if err := json.Unmarshal([]byte("{"+members+"}"), &claims); err != nil {
		panic(err)
	}
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: p.key}, nil)
	token, _ := jwt.Signed(signer).Claims(claims).Serialize()
	return token
}

func TestWhoMayDoWhat(t *testing.T) {
	p, _, idp := startWithProvider(t)
	key, err := bearer.Key(t.Context(), site.Root{Dir: p.Path("config")})
	harness.Must(t, err)
	expired, _ := bearer.Sign(key, "admin", "zaentrum-admin", time.Now().Add(-time.Second))
	const admin = `"groups": ["zaentrum-admin"]`
	for name, c := range map[string]struct {
		token  string
		status int
	}{
		"local": {p.Token, 200}, "none": {"", 401}, "expired local": {expired, 401},
		"another site's": {strings.TrimSpace(harness.NewSite(t, "").Run("addon-manager", "token").Stdout), 401},
		"Authentik":      {idp.token(admin), 200}, "Keycloak": {idp.token(`"realm_access": {"roles": ["zaentrum-admin"]}`), 200},
		"no role": {idp.token(`"groups": ["staff"]`), 403}, "another client": {idp.token(admin + `, "azp": "wiki"`), 403},
		"another audience": {idp.token(admin + `, "aud": "wiki"`), 401}, "expired": {idp.token(admin + `, "exp": 1`), 401},
	} {
		if reply := p.Send("GET /addons", "Authorization", "Bearer "+c.token); reply.Status != c.status {
			t.Errorf("%s: %d %s", name, reply.Status, reply.Body)
		}
	}
	user := "Bearer " + idp.token("")
	for status, lines := range map[int][]string{
		200: {"GET /me", "GET /launchpad", "GET /slots/x"},
		403: {"POST /addons", "DELETE /addons/a", "GET /operator", "GET /site", "POST /apps", "PATCH /tiles/a", "DELETE /spaces/a", "POST /extensions"},
	} {
		for _, line := range lines {
			if none := p.Send(line, "Authorization", ""); none.Status != 401 || none.Header.Get("WWW-Authenticate") != "Bearer" || p.Send(line, "Authorization", user).Status != status {
				t.Error(line)
			}
		}
	}
	p.Want(400, `POST /auth/token {"code": "unknown", "verifier": "x"}`, "invalid_grant")
	p.Want(200, "GET /cli/discovery", `"clientId":"portal"`)
	if info, err := os.Stat(p.Path("config/.state/keys")); err != nil || info.Mode().Perm() != 0o700 {
		t.Error("others can read the private key")
	}
	lacks(t, p.Read("config/.state/portal/jwks.json"), `"d"`)
}

func TestTheLocalBearerWorksWhileTheProviderIsDown(t *testing.T) {
	p, _, idp := startWithProvider(t)
	idp.Close()
	p.Want(502, "POST /auth/start", "addon-manager token")
	p.Want(200, "GET /addons")
}

func TestAnotherSiteChangesNothing(t *testing.T) {
	p, w := start(t)
	w.Addon("a", `{"service": "a"}`)
	if got := p.Send(install("a"), "Origin", "https://other.internal", "Sec-Fetch-Site", "cross-site"); got.Status != 403 {
		t.Error(got)
	}
	for _, path := range []string{"/addons", "/apps/a/api"} {
		if got := p.Send("OPTIONS "+path, "Origin", "https://other.internal", "Access-Control-Request-Method", "POST"); got.Header.Get("Access-Control-Allow-Origin") != "" {
			t.Error(got)
		}
	}
	p.Want(200, "GET /addons", "[]")
}

func TestSignInByOIDCInABrowser(t *testing.T) {
	p, _, _ := startWithProvider(t)
	b := portaltest.NewBrowser(t)
	b.Go(p.URL + "/portal/callback?code=x&state=y")
	b.Await("main", "was not started in this tab")
	b.Go(p.URL + "/portal/operator")
	b.Await("#sso")
	b.Shoot("sign-in")
	b.Press("#sso")
	b.Await("body", "sso-admin", "There are no containers")
	b.Press("#sign-out")
	b.Await("main", "Sign in")
	b.Type("#token", p.Token+"\r")
	b.Await("main", "There are no containers")
}
