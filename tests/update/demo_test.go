package update

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// hideJQ takes jq off the PATH, if make can build its stand-in from Go's module cache: a test downloads nothing.
func hideJQ(s *harness.Site) {
	cache := strings.TrimSpace(s.Run("go", "env", "GOMODCACHE").Stdout) + "/cache/download"
	s.Write("tools/.keep", "")
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		programs, _ := os.ReadDir(dir)
		for _, program := range programs {
			if program.Name() != "jq" {
				_ = os.Symlink(filepath.Join(dir, program.Name()), s.Path("tools/"+program.Name())) // the first of a name wins
			}
		}
	}
	usual := s.Env
	s.Env = append(slices.Clone(usual), "PATH="+s.Path("tools"), "GOPROXY=file://"+cache, "GONOSUMDB=*")
	if s.Try("make", "-C", harness.Project(), "jq").Status != 0 {
		s.T.Log("this machine's jq is used, since gojq was never downloaded")
		s.Env = usual
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Env = append(s.Env, "DEMO_DIR="+s.Path("demo"), "CONTAINER_HOST=unix://"+s.Path("no-podman.sock"))
	hideJQ(s)
	command := []string{"make", "-C", harness.Project(), "--assume-old=build", "demo"}
	// In a user namespace root is an ordinary user, who still has Go's caches.
	if ordinary := []string{"unshare", "--map-user=1000", "--map-group=1000"}; os.Geteuid() == 0 && s.Try(ordinary[0], append(ordinary[1:], "true")...).Status == 0 {
		command = append(ordinary, command...)
	}
	out := s.Run(command[0], command[1:]...)
	harness.Contains(t, out.String(), "9001-demo-snapshot-retention is applied", "rolled back to version 1.1", "1.1 -> 2.1", "No Podman answers", s.Path("demo"))
	harness.Contains(t, s.Read("demo/served/website/index.html"), "<h1>Demo office</h1><p>Open from eight")
	if notices := strings.Count(s.Read("demo/mailbox"), "\nSubject:"); notices != 2 {
		t.Errorf("%d notices, want a failure and a recovery", notices)
	}
}
