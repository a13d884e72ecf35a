package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func load(t *testing.T, text string) (Settings, error) {
	path := filepath.Join(t.TempDir(), "m.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestAsPeopleSaveIt(t *testing.T) {
	for _, jobs := range []string{`2`, `"2"`} {
		s, err := load(t, "\ufeff[update]\r\njobs = "+jobs+"\r\nbuilder = \"Go\"\r\n[podman]\r\nresync = \"90s\"\r\n")
		if err != nil || s.Update.Jobs != 2 || s.Update.Builder != "go" || s.Podman.Resync.Duration != 90*time.Second || s.Update.Repository != "mothership" {
			t.Errorf("%+v, %v", s, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"[update]\njobz = 1":                `m.toml:2: update.jobz: unknown key (did you mean "update.jobs"?)`,
		"[podman]\nresync = \"5 minutes\"":  "is not a duration",
		"[update]\njobs = 0":                "update.jobs: must be 1 or more",
		"bin_dir = \"~/bin\"":               "not an absolute path",
		"[notify]\nwebhook = \"ntfy.sh/x\"": "notify.webhook: must be a URL",
		"[update]\nprobes = [\"firewall\"]": "is not HOST:PORT",
		"[update\n":                         "m.toml:1:",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	var page []byte
	paths, _ := filepath.Glob("../../../docs/*.md")
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		page = append(page, text...)
	}
	for _, key := range Keys() {
		if name := key[strings.LastIndex(key, ".")+1:]; !strings.Contains(string(page), name+"`") && !strings.Contains(string(page), name+"]`") {
			t.Errorf("no page in docs explains %s", key)
		}
	}
}
