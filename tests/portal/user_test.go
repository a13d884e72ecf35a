package portal

import (
	"os"
	"path/filepath"
	"testing"

	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

func TestThePortalWorksAsAUserOfItsOwn(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	stranger := []string{"--reuid=65534", "--regid=65534", "--clear-groups"}
	if s.Try("sh", append([]string{"-c", `setpriv "$@" true`, "sh"}, stranger...)...).Status != 0 {
		t.Skip("skipped: this needs root and setpriv")
	}
	w := portaltest.NewWorld(s)
	w.Addon("a", `{"service": "a"}`)
	s.Run("addon-manager", "component", "install")
	s.Run("update-tappaas", "run")
	s.Run("cp", filepath.Join(harness.Bin(), "addon-portal"), ".")
	s.Run("sh", "-c", "chgrp 65534 config/addons run/workloads.sock && chmod 2770 config/addons && chmod 660 run/workloads.sock")
	harness.Must(t, os.Chmod(s.Dir, 0o755))
	s.Run("sh", "-c", "umask 077 && addon-manager add http://a:8080")

	p := portaltest.ServeBy(s, "", "setpriv", append(stranger, "./addon-portal", "serve")...)
	p.Want(200, install("a"), `"refresh":true`)
	lacks(t, p.Want(200, "GET /site", `"name":"Test site"`, `"history":[{`), `"error"`)
	s.Run("addon-manager", "remove", "a")
	p.Want(200, "GET /addons", "[]")
	harness.Contains(t, s.Expect(1, "setpriv", append(stranger, "cat", "config/.state/keys/bearer.pem")...).Stderr, "denied")
}
