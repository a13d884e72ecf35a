package lifecycle

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mothership/internal/cli/progress"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/local"
)

// scripts maps the names of a release's scripts to shell commands.
type scripts map[string]string

type bench struct {
	*testing.T
	env local.Env
	dir string
}

// newBench has the module "app" installed at version 1.
func newBench(t *testing.T, first scripts) bench {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	b := bench{T: t, dir: t.TempDir(), env: local.Env{Config: site.Root{Dir: t.TempDir()}, Log: progress.New(io.Discard)}}
	b.env.Settings.Update.ScriptTimeout.Duration = time.Minute
	release := b.publish("1", first)
	session := b.open(Options{})
	if _, err := session.Install(t.Context(), Installation{Release: release, Path: filepath.Join(b.dir, "app.json"), Instance: "app"}); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b bench) open(options Options) *Session {
	session := Open(b.Context(), b.env, site.Site{SnapshotRetention: 5}, "", options)
	b.Cleanup(session.Close)
	return session
}

func (b bench) publish(version string, release scripts) module.Module {
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(b.dir, name), []byte(content), 0o755); err != nil {
			b.Fatal(err)
		}
	}
	write("app.json", `{"version": "`+version+`", "dependsOn": []}`)
	for name, commands := range release {
		write(name, "#!/bin/sh\n"+commands+"\n")
	}
	m, err := module.ReadFile("app", filepath.Join(b.dir, "app.json"))
	if err != nil {
		b.Fatal(err)
	}
	return m
}

func TestTheStepsOfAnUpdate(t *testing.T) {
	for name, c := range map[string]struct {
		first, second scripts
		force         bool
		// want has each night's action and version, and "!" if the module is left broken.
		want string
	}{
		"a good release":        {want: "updated 2"},
		"pre-update.sh fails":   {second: scripts{"pre-update.sh": "exit 1"}, want: "rolled-back 1"},
		"update.sh keeps on":    {second: scripts{"update.sh": "exit 1"}, want: "rolled-back 1, rolled-back 1, held 1"},
		"a fatal test after":    {second: scripts{"update.sh": ": >harm", "test.sh": "[ ! -e harm ] || { rm harm; exit 2; }"}, want: "rolled-back 1"},
		"a fatal test before":   {first: scripts{"test.sh": "[ -e fixed ] || exit 2"}, second: scripts{"update.sh": ": >fixed"}, want: "failed 1!"},
		"the same, forced":      {first: scripts{"test.sh": "[ -e fixed ] || exit 2"}, second: scripts{"update.sh": ": >fixed"}, force: true, want: "updated 2"},
		"an old failure stays":  {first: scripts{"test.sh": "echo '✗ mail'; exit 1"}, want: "updated 2"},
		"a rollback is checked": {first: scripts{"test.sh": "[ ! -e harm ] || exit 2"}, second: scripts{"update.sh": ": >harm"}, want: "rolled-back 1!"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.first)
			b.publish("2", c.second)
			var nights []string
			for range strings.Split(c.want, ", ") {
				result := b.open(Options{Force: c.force}).Update(t.Context(), "app")
				night := fmt.Sprint(result.Action, " ", result.Version)
				if result.Broken {
					night += "!"
				}
				nights = append(nights, night)
			}
			if got := strings.Join(nights, ", "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
