// Package docs runs every command that the docs show, in the sample world.
package docs

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mothership/tests/harness"
	"mothership/tests/world"
)

// pages lists the Markdown files of the project.
func pages(t *testing.T) (names []string) {
	for _, pattern := range []string{"*.md", "*/*.md", "*/*/*.md", "examples/*/*/*.md"} {
		paths, err := filepath.Glob(filepath.Join(harness.Project(), pattern))
		harness.Must(t, err)
		for _, path := range paths {
			if name, _ := filepath.Rel(harness.Project(), path); name[0] != '.' {
				names = append(names, name)
			}
		}
	}
	return names
}

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(harness.Project(), name))
	harness.Must(t, err)
	return string(text)
}

// With -v this prints all that the commands said, for a person to read.
func TestEveryCommandInTheDocs(t *testing.T) {
	w := world.New(t, 0)
	verbs := world.Verbs(w.Site.Site)
	m := manual(slices.Concat(verbs, world.BehindDoor(verbs)))
	wrongPagesFail(t, w, m)
	ran, played, shown := map[string]bool{}, map[string]bool{}, map[string]bool{}
	skip := func(words []string) bool {
		line := strings.ReplaceAll(strings.Join(words, " "), w.Path("home"), "~")
		shown[line] = true
		verb, _ := m.find(words)
		return elsewhere[line] || verb.NeedsCluster()
	}
	play := func(page string, scripts []string) {
		for _, script := range scripts {
			if verb, _ := m.find(strings.Fields(script)); played[script] || verb.NeedsCluster() {
				continue
			}
			played[script] = true
			calls, err := m.play(w, script, skip)
			for _, call := range calls {
				if verb, found := m.find(call.Words); found {
					ran[verb.String()] = true
				}
				if testing.Verbose() {
					t.Logf("%s: $ %s [%d, %d ms]\n%s", page, call, call.Status, call.Took.Milliseconds(), call.Output)
				}
			}
			if err != nil {
				t.Errorf("%s: %s", page, err)
			}
		}
	}
	for _, page := range pages(t) {
		scripts, err := m.scripts(page, read(t, page))
		if play(page, scripts); err != nil {
			t.Errorf("%s: %s", page, err)
		}
	}
	// A page that only names a verb relies on this.
	for _, verb := range verbs {
		if verb.NeedsCluster() {
			requireStoryOnCluster(t, verb)
			continue
		}
		if play("the help", verb.Examples); !ran[verb.String()] && !slices.ContainsFunc(verb.Examples, func(line string) bool { return elsewhere[line] }) {
			t.Errorf("no example runs %s", verb)
		}
	}
	for line := range elsewhere {
		if !shown[line] {
			t.Errorf("no page shows %q any more: drop it from elsewhere_test.go", line)
		}
	}
	t.Logf("%d scripts ran %d verbs", len(played), len(ran))
}

// requireStoryOnCluster looks for a story of tests/kubernetes that runs a verb, by itself or through a manager.
func requireStoryOnCluster(t *testing.T, verb world.Verb) {
	stories, err := filepath.Glob(filepath.Join(harness.Project(), "tests/kubernetes/*_test.go"))
	harness.Must(t, err)
	command := regexp.MustCompile(`"((container|kubernetes|module) )?` + verb.Path[1] + `[ "]`)
	if !slices.ContainsFunc(stories, func(path string) bool { return command.MatchString(read(t, "tests/kubernetes/"+filepath.Base(path))) }) {
		t.Errorf("no story of tests/kubernetes runs %s", verb)
	}
}

// wrongPagesFail shows that the test can.
func wrongPagesFail(t *testing.T, w *world.World, m manual) {
	for page, complaint := range map[string]string{
		"Run `site-manager repository lift x`.":                   `no command "lift"`,
		"`site-manager` has `repository hold NAME --reasons why`": `no test runs "repository hold`,
		"Run `module-manager delete --for-good`.":                 "for-good",
		"Run `module-manager show THING`.":                        "no sample of THING",
		"Run `site-manager repository add https://example.org/x`": "might be dialled",
		"```sh\nmodule-manager list\nmodule-manager show x\n```":  "module-manager show x: want a status of [0]",
		"```text\n$ sudo reboot\n```":                             `no test runs "sudo reboot"`,
	} {
		scripts, problems := m.scripts("page.md", page)
		for _, script := range scripts {
			_, err := m.play(w, script, func([]string) bool { return false })
			problems = errors.Join(problems, err)
		}
		if problems == nil || !strings.Contains(problems.Error(), complaint) {
			t.Errorf("%q: got %v, want %q", page, problems, complaint)
		}
	}
}
