// Package door tests the mothership command.
package door

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mothership/internal/cli/door"
	"mothership/internal/files"
	"mothership/tests/harness"
)

func TestTheHelpFitsOneScreen(t *testing.T) {
	t.Parallel()
	help := harness.NewSite(t, "").Run("mothership", "--help").Stdout
	lines := strings.Split(help, "\n") // the last one stands for the prompt
	if len(lines) > 24 || slices.ContainsFunc(lines, func(line string) bool { return len(line) > 80 }) {
		t.Errorf("it does not fit 24 lines of 80:\n%s", help)
	}
	for _, verb := range door.Verbs {
		harness.Contains(t, help, " "+verb.Name)
	}
}

func TestEveryVerbSpeaksOfItselfAsTyped(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	for _, verb := range door.Verbs {
		out := s.Try("mothership", verb.Name, "--help")
		if !strings.Contains(out.Stdout, "\n     mothership "+verb.Name) || strings.Contains(out.Stdout, verb.Component+" "+verb.Command) {
			t.Errorf("the help of %s: %s", verb.Name, out)
		}
	}
	harness.Contains(t, s.Run("mothership", "help", "network", "reconcile").Stdout, "mothership network reconcile --apply")
	harness.Contains(t, s.Run("mothership", "podman", "status", "--help").Stdout, "mothership podman-controller status")
	harness.Contains(t, s.Run("mothership", "--json", "--config-dir", "config", "module-manager", "list").Stdout, "[]")
}

func TestAMistakeNamesTheWayOut(t *testing.T) {
	t.Parallel()
	s := siteWithShop(t)
	s.Write("strangers/home-manager", "#!/bin/sh\ntouch started\n")
	s.Write("remote/src/module-catalog.json", `{"applicationModules": [{"moduleName": "proxy", "moduleJson": "proxy/proxy.json"}]}`)
	s.Publish("remote")
	s.Run("update-tappaas", "pull")
	for line, want := range map[string]string{
		"mothership stauts":                         `no command "stauts" (did you mean "status"?)`,
		"mothership delete shop":                    `did you mean "remove"?`,
		"mothership netwrk":                         `did you mean "network"?`,
		"PATH=$PWD/strangers:$PATH mothership home": `no command "home"`,
		"mothership remove":                         "usage: mothership remove MODULE",
		"mothership remove shop --adopt":            "'mothership remove' has no option --adopt (it belongs to: add, set",
		"mothership plan --timout 1s":               `has no option --timout (did you mean "--timeout"?); see 'mothership plan --help'`,
		"mothership plan --timeout":                 "--timeout needs a value",
		"mothership container apply shop":           `"shop" is a module, not a topology file: 'mothership module reconcile shop'`,
		"mothership container plan news.yaml":       "the file news.yaml does not exist",
		"mothership add proxy":                      "proxy.json, but the checkout has no such file",
	} {
		out := s.Try("sh", "-c", line)
		if out.Status == 0 || !strings.Contains(out.Stderr, want) {
			t.Errorf("%s: want %q, got %s", line, want, out)
		}
	}
	if files.Exists(s.Path("started")) {
		t.Error("a program that is not ours was started")
	}
}

func TestSetTakesFieldsAndVariables(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Write("shop.json", `{"version": "1", "dependsOn": []}`)
	s.Write("topology.yaml", "image: shop:${var.tag}\ntitle: ${var.title:-Shop}")
	s.Run("mothership", "add", "shop", "--var", "tag=1.10")
	s.Run("mothership", "set", "shop", "description=Books", "--var", "title=a=b, c")
	harness.Contains(t, s.Read("config/shop.json"), `"tag": "1.10"`, `"title": "a=b, c"`, `"description": "Books"`)
	harness.Contains(t, s.Expect(64, "mothership", "set", "shop", "--var", "titel=x").Stderr, `no variable "titel" (did you mean "title"?)`)
}

// completers ask each shell what it offers at the end of the line in $1.
var completers = map[string]string{
	"bash": `. /usr/share/bash-completion/bash_completion; . <(mothership completion bash)
		COMP_LINE=$1 COMP_POINT=${#1}; read -ra COMP_WORDS <<<"$1"; [[ $1 != *' ' ]] || COMP_WORDS+=("")
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); read -r _ _ _ _ _ _ complete _ < <(complete -p mothership)
		$complete; printf '%s\n' "${COMPREPLY[@]}"`,
	"fish": `mothership completion fish | source; complete --do-complete $argv[-1]`,
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	s := siteWithShop(t)
	for shell, script := range completers {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil || shell == "bash" && !files.Exists("/usr/share/bash-completion/bash_completion") {
				t.Skip("it is not installed with its completion")
			}
			for line, want := range map[string]string{
				"mothership roll": "rollback", "mothership netw": "network", "mothership network rec": "reconcile",
				"mothership update ": "shop", "mothership set sh": "shop", "mothership update shop --for": "--force", "mothership --js": "--json",
			} {
				if offered := strings.Fields(s.Run(shell, "-c", script, shell, line).Stdout); len(offered) == 0 || offered[0] != want {
					t.Errorf("%q is completed with %q, want %q", line, offered, want)
				}
			}
		})
	}
}

func TestItLinksNextToNothing(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", "./cmd/mothership")
	cmd.Dir = harness.Project()
	var linked []string
	for _, path := range strings.Fields(harness.Capture(t, cmd).Stdout) {
		linked = append(linked, filepath.Base(path))
	}
	slices.Sort(linked)
	if want := []string{"door", "finding", "levenshtein", "mothership", "mothership", "program"}; !slices.Equal(linked, want) {
		t.Errorf("it links %v, want %v", linked, want)
	}
}
