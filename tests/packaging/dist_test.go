package packaging

import (
	"os"
	"slices"
	"strings"
	"testing"

	"mothership/tests/harness"
)

func TestTheArchiveUpdatesASiteOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Run("make", "-C", harness.Project(), "-o", "build", "dist", "DIST="+s.Path("dist"))
	s.Run("sh", "-c", `tar -xf dist/*.tar.gz && PREFIX="$WORK/prefix" mothership/install.sh && rm -r mothership`)
	harness.Contains(t, s.Read("prefix/lib/systemd/system/update-tappaas.service"), ":"+s.Path("prefix/bin")+":")
	harness.Contains(t, s.Read("prefix/share/bash-completion/completions/site-manager"), "site-manager")
	s.Run("ls", "prefix/share/mothership/migrations/0003-update-schedule-object.sh", "prefix/lib/sysusers.d/mothership.conf")

	s.Env = slices.DeleteFunc(s.Env, func(v string) bool { return strings.HasPrefix(v, "PROJECT=") })
	s.Env = append(s.Env, "PATH="+s.Path("prefix/bin")+":"+os.Getenv("PATH"))
	s.Deploy("shop", `"version": "1"`, map[string]string{"update.sh": `command -v update-tappaas >"$TRACE"`})
	harness.Contains(t, s.Run("sh", "-c", "site-manager update").Stdout, "Update ok: ", " of 1 modules updated", "; control plane skipped")
	harness.Contains(t, s.Read("trace"), s.Path("prefix/bin"))
	harness.Contains(t, s.Read("config/last-update-result.json"), "0003-update-schedule-object")

	// From a git address, it goes on to build itself.
	s.Run("sh", "-c", `mkdir -p plane/cmd && cd "$0" && cp -R go.* internal migrations "$WORK/plane" && cp -R cmd/update-tappaas "$WORK/plane/cmd"`, harness.Project())
	s.Publish("plane")
	out := s.Run("sh", "-c", `site-manager repository add "file://$WORK/plane" --name mothership && site-manager update`)
	harness.Contains(t, out.Stdout, "Update ok: ", " of 1 modules updated", "; control plane refreshed")
	harness.Contains(t, s.Read("trace"), s.Path("home/bin"))
}
