package packaging

import (
	"testing"

	"mothership/tests/harness"
)

func TestMakeInstall(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Run("make", "-C", harness.Project(), "-o", "build", "install", "DESTDIR="+s.Path("root"))
	harness.Contains(t, s.Read("root/usr/local/lib/systemd/system/update-tappaas.service"), ":/usr/local/bin:")
	harness.Contains(t, s.Run(s.Path("root/usr/local/bin/tappaas-cicd"), "components").Stdout, "podman-controller")
}
