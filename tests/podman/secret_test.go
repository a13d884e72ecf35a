package podman

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mothership/tests/harness"
)

func TestAMarkerSecretShowsNowhere(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	marker := f.own("marker-@-secret")
	f.Write("in/token", marker+"-file\n")
	nodes := []string{volume, strings.Replace(database(""), "{generate: pw}", marker+"-literal", 1),
		app("web", "env: {A: {file: "+f.Path("in/token")+"}, B: {generate: b}}, files: {/etc/c: {content: "+marker+"-content}}")}
	f.Write("config/.state/secrets/"+f.word+"/b", marker+"-generated\n")
	f.topology(nodes...)

	var said strings.Builder
	var inProcessList atomic.Bool
	done := make(chan struct{})
	go func() {
		for tick := time.Tick(5 * time.Millisecond); ; {
			paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, path := range paths {
				if text, _ := os.ReadFile(path); strings.Contains(string(text), marker) {
					inProcessList.Store(true)
				}
			}
			select {
			case <-tick:
			case <-done:
				return
			}
		}
	}()
	defer close(done)
	for _, command := range []string{"validate t.yaml", "graph t.yaml", "export t.yaml", "plan t.yaml", "apply t.yaml", "restart @", "status", "logs @"} {
		for _, form := range []string{"", " --json"} {
			out := f.Try("container-manager", strings.Fields(f.own(command+form))...)
			if said.WriteString(out.String()); out.Status != 0 && command != "plan t.yaml" {
				t.Fatal(command, out)
			}
		}
	}
	f.topology(nodes[0], nodes[1], strings.Replace(nodes[2], "env: {", "health: {command: ['false'], timeout: 0.1}, env: {", 1))
	said.WriteString(f.manager(1, "apply t.yaml", "the earlier state is back"))

	// A fault that is mailed, and whose message is about the secret.
	f.watch()
	f.Write("in/token", marker+"-changed\n")
	var secrets []struct {
		Spec struct {
			Name   string
			Labels map[string]string
		}
	}
	listed := f.call("GET /secrets/json")
	harness.Must(t, json.Unmarshal([]byte(listed), &secrets))
	for _, secret := range secrets {
		if secret.Spec.Labels["mothership.topology"] == f.word {
			f.call("DELETE /secrets/" + secret.Spec.Name)
		}
	}
	said.WriteString(listed + f.call("GET /containers/@-db/json") + f.call("GET /containers/@-web/json"))
	f.call("POST /containers/@-web/kill")
	f.awaitMail("secret-missing")
	for _, path := range []string{"/metrics", "/workloads"} {
		text := f.served(path)
		harness.Contains(t, text, f.own("@-web"))
		said.WriteString(text)
	}
	f.Write("markers", marker)
	holders := strings.Fields(f.Run("grep", "-rlF", "-f", "markers", ".").Stdout)
	if slices.Sort(holders); strings.Contains(said.String(), marker) || inProcessList.Load() ||
		!slices.Equal(holders, []string{f.own("./config/.state/secrets/@/b"), "./in/token", "./markers", "./t.yaml"}) {
		t.Errorf("in the process list: %v; in the files %v; or in %s", inProcessList.Load(), holders, &said)
	}
}

func TestAGeneratedSecretThatIsGoneIsNotMadeAnew(t *testing.T) {
	f := newFixture(t, "")
	f.topology(app("web", "env: {KEY: {generate: key}}"))
	f.apply()
	check, path := f.untouched("web"), f.Path(f.own("config/.state/secrets/@/key"))
	harness.Must(t, os.Rename(path, f.Path("backup")))
	f.manager(1, "apply t.yaml", "secrets/@/key is gone")
	harness.Must(t, os.Rename(f.Path("backup"), path))
	f.apply("no changes")
	check()
}

func TestAGeneratedSecretInsideAText(t *testing.T) {
	f := newFixture(t, "")
	f.topology(app("a", `env: {URL: "pg://u:${secret.pw}@db", PW: {generate: pw}}`))
	said := f.apply() + f.manager(0, "plan t.yaml", "no changes")
	password := strings.TrimSpace(f.Read(f.own("config/.state/secrets/@/pw")))
	inspected := f.call("GET /containers/@-a/json") + f.Read(f.own("config/.state/topologies/@.json"))
	if len(password) < 16 || strings.Contains(said+inspected, password) {
		t.Errorf("the secret %q shows in %s", password, said+inspected)
	}
	for spec, want := range map[string]string{
		`command: ["--password=${secret.pw}"]`:   "would be plain text here",
		`env: {URL: "pg://u:{generate: pw}@db"}`: "write ${secret.pw}",
		`env: {URL: "${secret.../x}"}`:           "cannot be the name of a secret",
	} {
		f.topology(app("a", spec))
		f.manager(1, "validate t.yaml", want)
	}
}
