package identity

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

// The steps of docs/portal.md, from the files of people to a signed-in admin.
func TestSigningInToThePortal(t *testing.T) {
	f := newFixture(t)
	f.manager(0, "user add desk --email desk@example.org --groups users")
	f.manager(64, "portal https://portal.example.org/portal", "is not an origin")
	said := f.Run("identity-manager", "portal", "https://Portal.example.org/")
	harness.Contains(t, said.Stderr, "is given to owner")
	_, printed, _ := strings.Cut(said.Stdout, "[portal]\n")
	f.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.ak.Certificate().Raw})))
	p := portaltest.Serve(f.Site, fmt.Sprintf("ca_file = %q\n%s", f.Path("ca.pem"), strings.Join(strings.Split(printed, "\n")[:3], "\n")))

	signIn := func(user string) string {
		var flow struct{ URL, Verifier, Token string }
		harness.Must(t, json.Unmarshal([]byte(p.Want(200, "POST /auth/start")), &flow))
		harness.Contains(t, flow.URL, "offline_access") // which Authentik needs to renew a sign-in
		request, _ := http.NewRequest(http.MethodGet, flow.URL+"&login_hint="+user, nil)
		reply, err := f.ak.Client().Transport.RoundTrip(request)
		harness.Must(t, err)
		defer reply.Body.Close()
		back, _ := url.Parse(reply.Header.Get("Location"))
		harness.Contains(t, back.String(), "https://portal.example.org/portal/callback?code=")
		redeem := fmt.Sprintf(`POST /auth/token {"code": %q, "verifier": %q}`, back.Query().Get("code"), flow.Verifier)
		harness.Must(t, json.Unmarshal([]byte(p.Want(200, redeem)), &flow))
		return p.Send("GET /me", "Authorization", "Bearer "+flow.Token).Body
	}
	harness.Contains(t, signIn("owner"), `"name":"owner"`, `"admin":true`)
	harness.Contains(t, signIn("desk"), `"name":"desk"`, `"admin":false`)

	// The role is handed out once. From then on it is the owner's to give and take.
	f.manager(0, "user modify desk --add-roles zaentrum-admin")
	f.manager(0, "user modify owner --remove-roles zaentrum-admin")
	if again := f.manager(0, "portal https://portal.example.org", "no changes"); strings.Contains(again, "issuer") {
		t.Error(again)
	}
	harness.Contains(t, signIn("desk"), `"admin":true`)
	harness.Contains(t, signIn("owner"), `"admin":false`)
}

func TestThePortalIsNotRegisteredWithoutPeopleOrAuthentik(t *testing.T) {
	t.Parallel()
	f := fixture{Site: harness.NewSite(t, "")}
	f.manager(1, "portal https://portal.example.org", "mothership identity bootstrap")
	f.manager(0, "bootstrap --org office --user owner --email owner@example.org")
	f.manager(1, "portal https://portal.example.org", "the settings name no Authentik")
}
