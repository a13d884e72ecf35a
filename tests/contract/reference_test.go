package contract

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"mothership/internal/cli/door"
	"mothership/tests/harness"
)

const referenceHead = `# Commands

Generated from the binaries: rewrite it with ` + "`UPDATE=1 go test -count=1 ./tests/contract -run Reference`" + `.

Every command also takes ` + "`--config-dir DIR`, `--json` and `--help`" + `. [The architecture](architecture.md) has the exit codes and
the verbs that all components share.
`

func TestReferenceIsCurrent(t *testing.T) {
	s, want := harness.NewSite(t, ""), referenceHead
	want += "\n## mothership\n\nEach everyday verb is a component's verb, with the same arguments and options. Any other verb follows its component's name,\n" +
		"which needs no suffix: `mothership network reconcile`.\n\n| Verb | Runs |\n|---|---|\n"
	for _, verb := range door.Verbs {
		want += fmt.Sprintf("| `%s` | [%s %s](#%[2]s) |\n", verb.Name, verb.Component, verb.Command)
	}
	for _, name := range components(t) {
		want += s.Run(name, "reference").Stdout
	}
	path := filepath.Join(harness.Project(), "docs", "commands.md")
	if os.Getenv("UPDATE") == "1" {
		harness.Must(t, os.WriteFile(path, []byte(want), 0o644))
	}
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Error("docs/commands.md is stale: run UPDATE=1 go test -count=1 ./tests/contract -run Reference")
	}
}
