package compose

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"mothership/internal/files"
	"mothership/internal/workload/topology"
)

// importText imports a compose.yaml. others are the names and texts of further files.
func importText(t *testing.T, text string, others ...string) (Result, string, error) {
	dir := t.TempDir()
	for file := range slices.Chunk(append(others, "compose.yaml", text), 2) {
		if err := files.Write(filepath.Join(dir, file[0]), []byte(file[1]), files.Public); err != nil {
			t.Fatal(err)
		}
	}
	result, err := Import(t.Context(), Options{Files: []string{filepath.Join(dir, "compose.yaml")}, Name: "p", SecretDir: "s"})
	return result, dir, err
}

func TestLimits(t *testing.T) {
	aliases := "x-0: &a0 [a]\n"
	for i := 1; i <= 10; i++ {
		aliases += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	ladder := "services:\n  s0: {image: a}\n  s1: {image: a}\n"
	for i := 2; i < 60; i++ {
		ladder += fmt.Sprintf("  s%d: {image: a, depends_on: [s%d, s%d]}\n", i, i-1, i-2)
	}
	for text, want := range map[string]string{
		ladder: "more routes between services than the limit",
		"services: {a: {image: a, depends_on: [b]}, b: {image: a, depends_on: [a]}}": "dependency cycle: a -> b -> a",
		"services: {a: {image: a, secrets: [b]}}":                                    "undefined secret b",
		"#" + strings.Repeat("x", 1<<20):                                             "larger than the limit of 1 MiB",
		aliases:                                                                      "more values than the limit",
		"services: &loop {a: *loop}":                                                 "compose.yaml:1: nested deeper",
		"x-a: " + strings.Repeat("[", 20_000):                                        "not valid YAML",
		"# nothing\n":                                                                "is empty",
		"services:\n  a: {}\n  a: {}":                                                `compose.yaml:3: "a" is given twice`,
		"services: {a: {image: a, ports: ['1-65535:1-65535/udp']}}":                  "more values than the limit",
	} {
		if _, _, err := importText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.300v, want %q", err, want)
		}
	}
}

func TestASlipInAServiceIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		"enviroment: {A: b}":    "services.a.enviroment: Compose has no such key", //nolint:misspell // the slip is the input
		"ports: 80":             "services.a.ports must be a list",
		"x-route: 8080":         "services.a.x-route: must be a mapping",
		"x-route: [port: 8080]": "services.a.x-route: must be a mapping",
		"x-route: {port: }":     "services.a.x-route: must be a mapping",
	} {
		if _, _, err := importText(t, "services: {a: {image: a, "+line+"}}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestFilesThatItNames(t *testing.T) {
	others := []string{
		"sub/ports.yaml", "services: {a: {image: a, ports: ['1-65535:1-65535']}}", "sub/include.yaml", "include: [ports.yaml]",
		"sub/extends.yaml", "services: {a: {extends: {file: ports.yaml, service: a}}}",
		"mac.env", "A=1\rB=2\r", "windows.env", "\xff\xfeA\x00=\x001\x00",
	}
	if result, _, err := importText(t, "include: [sub/extends.yaml]", append(others, "sub/ports.yaml", "services: {a: {image: within}}")...); err != nil ||
		!strings.Contains(string(result.Text), "within") {
		t.Errorf("within the limits: %v\n%s", err, result.Text)
	}
	for text, want := range map[string]string{
		"include: [sub/include.yaml]":                                    "sub/ports.yaml:1: with its aliases and ranges",
		"include: [sub/extends.yaml]":                                    "sub/ports.yaml:1: with its aliases and ranges",
		"services: {a: {extends: {file: sub/extends.yaml, service: a}}}": "sub/ports.yaml:1: with its aliases and ranges",
		"services: {a: {image: a, env_file: mac.env}}":                   "mac.env: a line ends in a carriage return",
		"services: {a: {image: a, env_file: windows.env}}":               "windows.env: not UTF-8",
		"services: {a: {image: a, env_file: [/dev/null, sub]}}":          "sub: not a regular file",
	} {
		if _, _, err := importText(t, text, others...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %.300v, want %q", text, err, want)
		}
	}
}

// Whatever Compose would hand to the container, the topology hands to it.
func FuzzAValueSurvives(f *testing.F) {
	for _, seed := range []string{"no", "0755", "~", "", "<<", "${var.a} $${b} $", " a\n  b\n", "\t#: ', \"", "\u2028", "{file: x}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted, _ := json.Marshal(strings.ReplaceAll(text, "$", "$$"))
		result, dir, err := importText(t, fmt.Sprintf("services: {a: {image: a, command: [run, %s], labels: {a: %[1]s}}}", quoted))
		if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\u0085") { // which JSON and YAML quote differently
			t.Skip(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "t.yaml"), result.Text, 0o644); err != nil {
			t.Fatal(err)
		}
		g, found := topology.Load(filepath.Join(dir, "t.yaml"), nil)
		specs, _ := topology.SpecsOf[topology.Container](g, topology.KindContainer)
		if spec := specs["p-a-1"]; len(found) > 0 || len(spec.Command) != 2 || spec.Command[1] != text || spec.Labels["a"] != text {
			t.Errorf("%q gives %v %+v from\n%s", text, found, spec, result.Text)
		}
	})
}
