package portal

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"mothership/internal/addon/signin"
	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

func TestALinkPairsOneDeviceUntilItIsRevoked(t *testing.T) {
	p, w := start(t)
	b, handed := portaltest.NewBrowser(t), handedTo(p, w)
	printed := p.Run("mothership", "portal")
	harness.Contains(t, printed.Stderr, "█", "works once")
	link := strings.TrimSpace(printed.Stdout)
	_, code, _ := strings.Cut(link, "#pair=")
	b.Go(link)
	b.Press("nav [href$=devices]")
	b.Await("#devices", "Chrome on Linux", "this device", "paired by a link")

	p.Restart()
	p.Want(400, `POST /auth/pair {"code": "`+code+`"}`, "works only once")
	b.Go(link)
	b.Await("#alerts", "works only once", "still signed in")
	b.Go(strings.TrimSpace(p.Run("mothership", "portal", "--ttl", "1ms").Stdout))
	b.Await("#alerts", "has expired", "still signed in")
	b.Go(p.URL + "/portal/app/a")
	harness.Eventually(t, "the console has a bearer", func() bool { return handed() != "" })
	opensNoPower(t, p, handed())
	b.Go(p.URL + "/portal/launchpad#token=" + handed())
	b.Await("#alerts", "not an admin's", "still signed in")
	lacks(t, p.Run("sh", "-c", "cat config/addons/.session-* config/.state/portal/*").Stdout, code, handed())

	var devices []signin.Session
	harness.Must(t, json.Unmarshal([]byte(p.Run("mothership", "portal", "--list", "--json").Stdout), &devices))
	p.Run("mothership", "portal", "--revoke", devices[0].ID)
	b.Await("main", "Your sign-in has ended")
	p.Want(400, `POST /auth/pair {"code": "`+code+`"}`, "works only once")
	harness.Eventually(t, "the addon's bearer ends too", func() bool { return p.Send("GET /me", "Authorization", "Bearer "+handed()).Status == 401 })

	// Pairing again ends the browser's earlier sign-in.
	b.Go(strings.TrimSpace(p.Run("mothership", "portal").Stdout))
	b.Await("#sign-out")
	earlier := b.Eval("localStorage.credential")
	b.Go(strings.TrimSpace(p.Run("mothership", "portal").Stdout))
	harness.Eventually(t, "the earlier sign-in ends", func() bool { return p.Send("GET /me", "Authorization", "Bearer "+earlier).Status == 401 })
	b.Await("#sign-out")

	// A new key ends every local sign-in.
	harness.Must(t, os.Remove(p.Path("config/.state/keys/bearer.pem")))
	p.Run("addon-manager", "component", "update")
	b.Await("main", "Your sign-in has ended")
}

func TestSigningOutEndsALocalBearerAndItsStreams(t *testing.T) {
	p, _ := start(t)
	stream := p.Open("GET /events")
	defer stream.Body.Close()
	p.Want(200, "POST /auth/end")
	_, err := io.ReadAll(stream.Body)
	harness.Must(t, err)
	p.Want(401, "GET /me", "has ended")
}
