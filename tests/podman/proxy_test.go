package podman

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"mothership/internal/proxy"
	"mothership/internal/site/problem"
	"mothership/tests/harness"
)

func TestTheProxy(t *testing.T) {
	needsCaddy(t)
	t.Parallel()
	for _, story := range []struct {
		name string
		play func(*routed)
	}{
		{"no write is lost over a good and a bad release", noWriteIsLost},
		{"a private route is closed", aPrivateRouteIsClosed},
		{"connections last and requests finish", connectionsLast},
		{"a killed update does not hold requests", aKilledUpdateDoesNotHold},
		{"each problem has a remedy", proxyProblemsHaveRemedies},
		{"a release that does not listen is rolled back", aDeafReleaseIsRolledBack},
		{"a sign-in comes first", aSignInComesFirst},
		{"the portal has a route", thePortalHasARoute},
		{"the firewall gets the name", theFirewallGetsTheName},
		{"a lost machine serves again", aLostMachineServesAgain},
	} {
		t.Run(story.name, func(t *testing.T) { story.play(newRouted(t, "")) })
	}
}

const (
	wikiURL  = "https://wiki.example.org"
	withData = "volumeMounts: {/data: @-data}, "
)

func (r *routed) addShop(options string, parts ...string) {
	r.T.Helper()
	r.Run("site-manager", "repository", "add", r.Path("up"), "--name", "modules")
	r.says(0, "mothership add shop --domain wiki.example.org "+options, parts...)
}

// keptAll ends a load of writes, and requires that none has failed and that the app has each exactly once.
func (r *routed) keptAll(writes *load) {
	r.T.Helper()
	writes.end()
	stored := map[string]int{}
	for row := range strings.FieldsSeq(ask(r.client(inside), "GET", wikiURL+"/rows", nil)) {
		stored[row]++
	}
	for _, row := range writes.acknowledged {
		if stored[row] != 1 {
			r.T.Fatalf("%s was acknowledged, and is stored %d times", row, stored[row])
		}
	}
	if len(writes.failures) > 0 || len(writes.acknowledged) == 0 {
		r.T.Fatalf("%d writes were acknowledged, and these failed: %.1000q", len(writes.acknowledged), writes.failures)
	}
	r.T.Logf("%d writes, the slowest in %s", len(writes.acknowledged), writes.slowest)
}

func noWriteIsLost(r *routed) {
	r.useACME()
	r.startPebble()
	// The module's test writes through the proxy, while the clients wait.
	r.Write("up/shop/test.sh", "#!/bin/sh\nset -e\ncurl -fsSk -m 5 -d tested $TAPPAAS_URL/rows\ntest $(curl -fsSk -m 5 $TAPPAAS_URL) != 3 || exit 2\n")
	r.release("1", volume, notebook("web", "1", withData))
	r.addShop("--access public", "wiki.example.org A ")
	r.watch()
	r.gets(outside, wikiURL, "200 1")
	r.gets(outside6, wikiURL, "200 1")
	r.gets(outside, "http://wiki.example.org/", "308")
	if state := r.state(); !state.OK || *state.Modules[0].URL != wikiURL || len(r.inspect("web").HostConfig.PortBindings) > 0 {
		r.T.Fatalf("%+v", state)
	}

	writes := startLoad(r.client(outside), "POST", wikiURL+"/rows", 4, 5*time.Millisecond)
	r.release("2", volume, notebook("web", "2", withData))
	r.says(0, "mothership update shop")
	r.gets(outside, wikiURL, "200 2")

	r.Write("up/shop/pre-update.sh", "#!/bin/sh\nsleep 0.3\n") // the old release runs again meanwhile, after the snapshot
	r.release("3", volume, notebook("web", "3, DAMAGE: yes", withData))
	out := r.Try("mothership", "update", "shop")
	harness.Contains(r.T, out.String(), "rolled back")
	r.gets(outside, wikiURL, "200 2")
	r.says(0, "mothership restart shop")
	r.keptAll(writes)

	// It is private at once, although no update can run.
	r.says(0, "mothership stop shop")
	r.says(0, "mothership set shop --access private")
	r.says(0, "mothership start shop")
	r.gets(outside, wikiURL, "403")
	r.says(0, "mothership proxy list", "private")

	r.says(0, "mothership set shop --access private")
	r.trustOwnCA()
	r.gets(outside, wikiURL, "403")
	r.gets(inside, wikiURL, "200 2")
}

func aPrivateRouteIsClosed(r *routed) {
	if r.inspectProxy() != "" {
		r.T.Fatal("Caddy runs without a route")
	}
	r.release("1", notebook("web", "1", "route: {port: 8080}"))
	r.addShop("", "wiki.example.org A 192.168.77.1", "mothership proxy root")
	r.trustOwnCA()
	isPrivate := func() {
		r.T.Helper()
		r.gets(inside, wikiURL, "200")
		r.gets(inside6, wikiURL, "200")
		for _, from := range [][2]string{outside, outside6} {
			r.gets(from, wikiURL, "403", "X-Forwarded-For", inside[0], "X-Real-IP", inside[0], "Forwarded", "for="+inside[0])
			r.gets(from, wikiURL, "403", "Upgrade", "websocket", "Connection", "Upgrade", "Host", "WIKI.example.org:443")
		}
	}
	isPrivate()
	r.gets(inside, wikiURL, "404", "Host", "other.example.org")
	r.says(0, "podman exec @-web /notebook https://"+inside[1]+" wiki.example.org", "403") // no app counts as one of the site's clients
	r.says(1, "mothership doctor", "wiki.example.org A 192.168.77.1")

	// A release cannot open it, and nothing else can take its name.
	r.release("2", notebook("web", "2", "route: {port: 8080, access: public}"))
	r.says(0, "mothership update shop", "stays private")
	isPrivate()
	r.Write("other.yaml", strings.ReplaceAll(r.topologyText(notebook("web", "9", "route: {port: 8080, host: Wiki.Example.org}")), r.word, r.word+"b"))
	r.manager(1, "apply other.yaml", `belongs to "@"`)
	r.Write("other.yaml", strings.Replace(r.Read("other.yaml"), "Wiki.", "taken.", 1))
	r.manager(0, "apply other.yaml")
	r.says(1, "mothership set shop --domain taken.example.org", "belongs to", "undone")
	r.manager(0, "remove @b")
	r.gets(inside, wikiURL, "200 2")

	// Caddy starts with its routes and its certificates, and nothing of ours.
	r.Run("podman", "restart", "mothership-proxy")
	harness.Eventually(r.T, "Caddy serves", func() bool { return ask(r.client(inside), "GET", wikiURL, nil) == "200 2" })
	r.says(0, "mothership proxy reconcile", "no changes")

	r.editFile("mothership.toml", `\[proxy\]`, "[proxy]\nnetworks = ['fd77::/64']")
	r.says(0, "update-tappaas run")
	r.gets(inside, wikiURL, "403")
	r.says(0, "mothership stop shop")
	r.gets(inside6, wikiURL, "503 This app has been stopped.")
	r.says(0, "mothership start shop")
	r.gets(inside6, wikiURL, "200 2")
	r.says(0, "mothership remove shop")
	r.says(0, "mothership proxy list", "no routes")
}

func (r *routed) inspectProxy() string {
	return strings.TrimSpace(r.Run("podman", "ps", "--all", "--quiet", "--filter", "name=mothership-proxy").Stdout)
}

func (r *routed) open(path string, headers ...string) io.ReadCloser {
	request, _ := http.NewRequest("GET", wikiURL+path, nil)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := r.client(inside).Transport.RoundTrip(request)
	harness.Must(r.T, err)
	r.T.Cleanup(func() { _ = reply.Body.Close() })
	return reply.Body
}

func connectionsLast(r *routed) {
	declare := func(tag string) { r.topology(notebook("web", tag, "route: {port: 8080, host: wiki.example.org}")) }
	declare("1")
	r.apply("wiki.example.org")
	r.trustOwnCA()
	socket := r.open("/echo", "Upgrade", "websocket", "Connection", "Upgrade").(io.ReadWriter)
	events := bufio.NewScanner(r.open("/events", "Accept", "text/event-stream"))

	r.Write("other.yaml", strings.ReplaceAll(r.topologyText(notebook("web", "9", "route: {port: 8080, host: other.example.org}")), r.word, r.word+"b"))
	// Each connection is busy. A spare one would be idle, and a reload closes that: see "Limits" in docs/proxy.md.
	const connections = 4
	client := r.client(inside)
	client.Transport.(*http.Transport).MaxConnsPerHost = connections
	busy := startLoad(client, "POST", wikiURL+"/count", connections, 2*time.Millisecond)
	r.manager(0, "apply other.yaml --settle 0s")
	if len(busy.end().failures) > 0 {
		r.T.Error(busy.failures)
	}
	defer r.manager(0, "remove @b")
	r.gets(inside, "https://other.example.org", "200 9")
	fmt.Fprintln(socket, "ping")
	if line, err := bufio.NewReader(socket).ReadString('\n'); line != "ping\n" {
		r.T.Fatal(line, err)
	}
	for now, sent := time.Now().UnixNano(), int64(0); sent < now; {
		if !events.Scan() {
			r.T.Fatal("the event stream has ended")
		}
		sent, _ = strconv.ParseInt(strings.TrimPrefix(events.Text(), "data: "), 10, 64)
	}

	// An upload that is under way keeps the old container running. The two streams do not.
	const half = 64 << 20
	body, upload := io.Pipe()
	answer := make(chan string, 1)
	go func() { answer <- ask(r.client(inside), "POST", wikiURL+"/count", body) }()
	_, _ = upload.Write(make([]byte, half))
	declare("2")
	apply := r.Start("container-manager", "apply", "t.yaml", "--settle", "0s")
	r.awaitRoute("waiting")
	_, _ = upload.Write(make([]byte, half))
	harness.Must(r.T, upload.Close())
	if got := <-answer; got != fmt.Sprint("200 ", 2*half) {
		r.T.Fatal(got)
	}
	r.gets(inside, wikiURL, "200 2")
	harness.Must(r.T, apply.Wait())
	if log := r.Read("container-manager.log"); strings.Contains(log, "cut off") {
		r.T.Error(log)
	}

	r.watch()
	reads := startLoad(r.client(inside), "GET", wikiURL, 4, time.Millisecond)
	r.heals("web", "POST /containers/@-web/kill")
	if r.gets(inside, wikiURL, "200 2"); len(reads.end().failures) > 0 {
		r.T.Fatal(reads.failures)
	}
	r.Run("podman", "kill", "mothership-proxy")
	harness.Eventually(r.T, "Caddy is healed", func() bool { return ask(r.client(inside), "GET", wikiURL, nil) == "200 2" })
}

func (r *routed) awaitRoute(state string) {
	r.T.Helper()
	harness.Eventually(r.T, "a route is "+state, func() bool { return strings.Contains(r.Run("mothership", "proxy", "list").Stdout, state) })
}

func aKilledUpdateDoesNotHold(r *routed) {
	r.release("1", volume, notebook("web", "1", withData))
	r.addShop("")
	r.trustOwnCA()
	r.watch()
	writes := startLoad(r.client(inside), "POST", wikiURL+"/rows", 2, 5*time.Millisecond)
	r.Write("up/shop/update.sh", "#!/bin/sh\ntouch \"$WORK/waiting\"; sleep 60\n")
	r.release("2", volume, notebook("web", "2, DAMAGE: yes", withData))
	run := r.Start("update-tappaas", "run")
	harness.Eventually(r.T, "the script runs", func() bool { _, err := os.Stat(r.Path("waiting")); return err == nil })
	r.says(0, "mothership proxy list", "waiting")
	harness.Must(r.T, run.Process.Kill())
	r.gets(inside, wikiURL, "200 1")
	r.keptAll(writes)

	// An app that does not come back makes a request wait for 30 s, and no longer.
	r.manager(0, "pause @")
	r.call("POST /containers/@-web/stop")
	started := time.Now()
	if r.gets(inside, wikiURL, "503 This app cannot be reached"); time.Since(started) < proxy.Patience {
		r.T.Errorf("it waited only %s", time.Since(started))
	}
}

func aDeafReleaseIsRolledBack(r *routed) {
	release := func(tag, port string) {
		spec := `image: "localhost/notebook:1", route: {port: 8080}, env: {TAG: %s, PORT: %s}, health: {tcp: %[2]s, timeout: 3s}`
		r.release(tag, app("web", fmt.Sprintf(spec, tag, port)))
	}
	release("1", "8080")
	r.addShop("")
	r.trustOwnCA()
	release("2", "9090")
	r.says(2, "mothership update shop", "nothing listens on port 8080 of @-web", "rolled back")
	r.gets(inside, wikiURL, "200 1")
}

// mend runs the remedy of a problem.
func (r *routed) mend(kind problem.Kind, what string, first func()) {
	r.T.Helper()
	p := r.problemOf(kind)
	if p == nil || !strings.Contains(p.What, what) || (first != nil) != (p.First != "") {
		r.T.Fatalf("%+v", r.state().Problems)
	}
	if first != nil {
		first()
	}
	if out := r.Run("sh", "-c", p.Next); !r.state().OK {
		r.T.Fatalf("%s\n%+v", out, r.state().Problems)
	}
}

// giveCertificate writes the settings' certificate, which is 90 days old and has some days left.
func (r *routed) giveCertificate(days int) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{DNSNames: []string{"*.example.org"}, NotBefore: time.Now().AddDate(0, 0, -90), NotAfter: time.Now().AddDate(0, 0, days)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	harness.Must(r.T, err)
	r.writePair("given", tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key})
	r.trusted.AppendCertsFromPEM([]byte(r.Read("given.pem")))
}

func proxyProblemsHaveRemedies(r *routed) {
	r.giveCertificate(3)
	r.editFile("mothership.toml", `\[proxy\]`, fmt.Sprintf("[proxy]\ncert_file = %q\nkey_file = %q", r.Path("given.pem"), r.Path("given.key")))
	r.useACME()
	r.release("1", notebook("web", "1", ""))
	r.addShop("")
	r.gets(inside, wikiURL, "200 1")
	r.mend(problem.Certificate, "expires on", func() { r.giveCertificate(90) })

	r.gets(inside, wikiURL+"/deafen", "200")
	r.mend(problem.NotListening, "nothing listens on port 8080", func() {})

	r.manager(0, "remove mothership-proxy")
	r.mend(problem.ProxyDown, "does not answer", nil)
	r.Write("config/.state/proxy/routes.json", "{")
	r.mend(problem.Unreadable, "routes.json", nil)
	r.gets(inside, wikiURL, "200 1")

	r.says(0, "mothership set shop --domain wiki.example.net --access public")
	r.mend(problem.Certificate, "wiki.example.net has no certificate", r.startPebble)
	r.gets(outside, "https://wiki.example.net", "200 1")
}
