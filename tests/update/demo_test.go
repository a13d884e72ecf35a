package update

import (
	"strings"
	"testing"

	"mothership/tests/harness"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Env = append(s.Env, "DEMO_DIR="+s.Path("demo"), "CONTAINER_HOST=unix://"+s.Path("no-podman.sock"))
	out := s.Run(harness.Project() + "/examples/demo/demo.sh")
	harness.Contains(t, out.String(), "9001-demo-snapshot-retention is applied", "rolled back to version 1.1", "1.1 -> 2.1", "No Podman answers", s.Path("demo"))
	harness.Contains(t, s.Read("demo/served/website/index.html"), "<h1>Demo office</h1><p>Open from eight")
	if notices := strings.Count(s.Read("demo/mailbox"), "\nSubject:"); notices != 2 {
		t.Errorf("%d notices, want a failure and a recovery", notices)
	}
}
