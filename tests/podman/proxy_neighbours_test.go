package podman

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"mothership/tests/authentiksim"
	"mothership/tests/harness"
	"mothership/tests/opnsim"
)

// outpost answers as Authentik's outpost does: it lets the cookie of a session in, and sends all others to sign in.
func outpost(api http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.URL.Path, "/outpost.goauthentik.io/"):
			api.ServeHTTP(w, r)
		case r.Header.Get("X-Forwarded-Host") != "wiki.example.org":
			http.NotFound(w, r)
		case r.URL.Path != "/outpost.goauthentik.io/auth/caddy":
			fmt.Fprint(w, "the outpost")
		case r.Header.Get("Cookie") == "session=ada":
			w.Header().Set("X-Authentik-Username", "ada")
		default:
			http.Redirect(w, r, "/outpost.goauthentik.io/start", http.StatusFound)
		}
	}
}

func aSignInComesFirst(r *routed) {
	r.release("1", notebook("web", "1", ""))
	r.Write("up/shop/shop.json", `{"version": "1", "dependsOn": ["podman:topology", "network:proxy"], "integratesWith": ["identity:accessControl"]}`)
	r.Publish("up")
	r.Run("site-manager", "repository", "add", r.Path("up"), "--name", "modules")
	r.says(1, "mothership add shop --domain wiki.example.org", "is not served without one")

	without := r.Read("mothership.toml")
	authentik := authentiksim.Start(r.T)
	authentik.Edit(func() { authentik.Add(authentiksim.Groups, authentiksim.Object{"name": "users"}) })
	front := harness.ServeDevice(r.T, outpost(authentik.Config.Handler))
	r.writePair("authentik", front.TLS.Certificates[0])
	r.Write("home/.authentik-credentials.txt", authentiksim.Login)
	r.Write("mothership.toml", fmt.Sprintf("%s\n[authentik]\nurl = %q\nca_file = %q\n", without, front.URL, r.Path("authentik.pem")))
	r.says(0, "mothership add shop --domain wiki.example.org")
	r.trustOwnCA()
	r.gets(inside, wikiURL, "302", "X-Authentik-Username", "root")
	r.gets(inside, wikiURL+"/echo", "302", "Upgrade", "websocket", "Connection", "Upgrade")
	r.gets(inside, wikiURL+"/outpost.goauthentik.io/callback", "200 the outpost")
	r.gets(inside, wikiURL+"/outpost.goauthentik.io/../headers", "302")
	r.gets(outside, wikiURL, "403", "Cookie", "session=ada")
	seen := ask(r.client(inside), "POST", wikiURL+"/headers", strings.NewReader("text"),
		"Cookie", "session=ada", "X-Authentik-Groups", "forged", "X-Authentik_Name", "forged")
	if !strings.Contains(seen, "X-Authentik-Username: ada") || strings.Contains(seen, "forged") {
		r.T.Error(seen)
	}

	front.Close()
	r.gets(inside, wikiURL, "503", "Cookie", "session=ada")
	r.Write("mothership.toml", without)
	r.says(1, "mothership proxy reconcile --apply", "is not served without one")
	r.gets(inside, wikiURL, "503 This app needs a sign-in", "Cookie", "session=ada")
	r.says(0, "mothership proxy list", "sign-in closed")
}

func thePortalHasARoute(r *routed) {
	r.editFile("mothership.toml", `\[proxy\]`, "[proxy]\nportal = 'private'")
	r.says(1, "mothership proxy reconcile --apply", "set portal.url")
	r.Write("mothership.toml", fmt.Sprintf("%s\n[portal]\nurl = 'https://portal.example.org'\nlisten = %q\n", r.Read("mothership.toml"), freePort(r.T)))
	r.Start("addon-portal", "serve")
	r.says(0, "mothership proxy reconcile --apply", "https://portal.example.org is private")
	r.trustOwnCA()
	token := strings.TrimSpace(r.Run("addon-manager", "token").Stdout)
	r.gets(inside, "https://portal.example.org/portal/", "200 <!")
	r.gets(inside, "https://portal.example.org/api/portal/site", "401")
	r.gets(inside, "https://portal.example.org/api/portal/site", "200", "Authorization", "Bearer "+token)
	r.gets(outside, "https://portal.example.org/portal/", "403")
}

func theFirewallGetsTheName(r *routed) {
	firewall := opnsim.Start(r.T, opnsim.Versions[len(opnsim.Versions)-1])
	r.Write("home/.opnsense-credentials.txt", opnsim.Login)
	r.Write("mothership.toml", r.Read("mothership.toml")+"\n"+firewall.Settings("opnsense"))
	r.release("1", notebook("web", "1", ""))
	r.Write("up/shop/shop.json", `{"version": "1", "dependsOn": ["network:proxy", "podman:topology"], "proxyPort": "8080"}`)
	r.Publish("up")
	r.addShop("")
	r.trustOwnCA()
	r.gets(inside, wikiURL, "200 1")
	items := func() (text string) {
		firewall.Edit(func() { text = fmt.Sprint(firewall.Items) })
		return text
	}
	if harness.Contains(r.T, items(), "hostname:wiki", "server:"+inside[1]); strings.Contains(items(), "FromDomain") {
		r.T.Error(items())
	}
	r.says(0, "update-tappaas run", "no change")
	r.says(0, "mothership remove shop")
	if strings.Contains(items(), "hostname:wiki") {
		r.T.Error(items())
	}
}

func TestARouteIsRefusedOnARootlessPodman(t *testing.T) {
	if needsReal(t); os.Getenv("TEST_PODMAN_ROOTLESS") == "" {
		t.Skip("skipped: this needs a rootless Podman")
	}
	f := newFixture(t, "")
	f.topology(app("web", "route: {port: 8080, host: wiki.example.org}"))
	f.manager(1, "apply t.yaml", "a route needs a Podman that runs as root")
	if f.inspect("web").ID != "" {
		t.Error("its container was made")
	}
}

func TestARollbackNamesTheSpanOfWritesThroughAPublishedPort(t *testing.T) {
	s := newShopModule(t)
	s.release(2, "damaged")
	s.ship(2, "update.sh", "exit 1")
	s.night(1, "through a published port between")
}

func aLostMachineServesAgain(r *routed) {
	r.release("1", volume, notebook("web", "1", withData))
	r.addShop("")
	r.trustOwnCA()
	ask(r.client(inside), "POST", wikiURL+"/rows", strings.NewReader("one"))
	r.setUpBackups("repo")
	r.says(0, "mothership backup run")
	r.Run("sh", "-ec", r.own("rm -rf config up modules; podman rm -f -t 0 @-web mothership-proxy; podman network rm @-default\n"+
		"podman volume rm $(podman volume ls -q | grep -e @ -e mothership-proxy)"))
	r.says(0, "mothership recover repo --password-file password.txt --yes")
	// The client still trusts the root from before.
	harness.Eventually(r.T, "the route is back", func() bool { return ask(r.client(inside), "GET", wikiURL+"/rows", nil) == "200 one" })
	r.gets(outside, wikiURL, "403")
}
