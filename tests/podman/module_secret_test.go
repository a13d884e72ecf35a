package podman

import (
	"os"
	"slices"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// A secretShop is the module shop, with the commands for its secrets.
type secretShop struct{ shopModule }

func newSecretShop(t *testing.T) secretShop {
	return secretShop{shopModule{&ledger{fixture: newFixture(t, `settle = "0s"`)}}}
}

// publishVariables releases a shop that takes a password whole, inside a URL and inside a file, and a colour.
func (s secretShop) publishVariables() {
	s.fixture.release("1", volume, app("web", `volumeMounts: {@-data: /data}, files: {/etc/key: {content: "${var.licence:-none}"}}, `+
		`env: {DB_PASSWORD: "${var.a:-default}", URL: "postgres://u:${var.b:-default}\x40db/d", COLOUR: "${var.colour:-red}", KEY: {generate: key}}`))
}

func (s secretShop) set(status int, name, value string, parts ...string) {
	s.T.Helper()
	cmd := s.Command("module-manager", "secret", "set", "shop", name)
	cmd.Stdin = strings.NewReader(value)
	out := harness.Capture(s.T, cmd)
	if out.Status != status {
		s.T.Fatal(out)
	}
	harness.Contains(s.T, out.String(), parts...)
}

func (s secretShop) value(name string) string {
	s.T.Helper()
	return strings.TrimSuffix(s.Run("module-manager", "secret", "show", "shop", name).Stdout, "\n")
}

func (s secretShop) has(name, want string) {
	s.T.Helper()
	if got := s.value(name); got != want {
		s.T.Fatalf("the secret %s is %q, not %q", name, got, want)
	}
}

// gets requires a variable of the web container. Only the real Podman can be asked.
func (s secretShop) gets(variable, want string) {
	s.T.Helper()
	if os.Getenv("TEST_PODMAN_SOCKET") == "" {
		return
	}
	if got := s.inside("web", "printf %s \""+variable+"\""); got != want {
		s.T.Fatalf("%s is %q, not %q", variable, got, want)
	}
}

// hidesAll requires that no command prints a marker, and that only private files hold one.
func (s secretShop) hidesAll(marker string) {
	s.T.Helper()
	for _, line := range []string{"show shop", "resolve shop", "drift shop", "list --diff", "reconcile shop", "history shop", "secret list shop"} {
		for _, form := range []string{"", " --json"} {
			if out := s.Try("module-manager", strings.Fields(line+form)...); strings.Contains(out.String(), marker) || out.Stdout == "" {
				s.T.Errorf("%s: %s", line+form, out)
			}
		}
	}
	if out := s.Try("mothership", "plan", "--json"); strings.Contains(out.String(), marker) || out.Stdout == "" {
		s.T.Errorf("plan: %s", out)
	}
	for _, file := range strings.Fields(s.Try("grep", "-rlF", marker, "config", "mail").Stdout) {
		info, err := os.Stat(s.Path(file))
		harness.Must(s.T, err)
		if strings.HasPrefix(file, "config/shop.json") || info.Mode().Perm() != 0o600 {
			s.T.Errorf("%s, with mode %s, holds a secret", file, info.Mode())
		}
	}
}

func TestAVariableThatFeedsAPasswordIsASecret(t *testing.T) {
	s := newSecretShop(t)
	s.publishVariables()
	s.Run("site-manager", "repository", "add", s.Path("up"), "--name", "modules")
	s.says(0, "module-manager add shop --var a=marker-a --var b=marker-b --set variables.licence=marker-c --var colour=blue")
	s.says(0, "module-manager secret list shop", "a given @-web b given @-web key generated @-web licence given @-web")
	s.says(0, "module-manager show shop", "blue")
	s.gets("$DB_PASSWORD $URL $(cat /etc/key)", "marker-a postgres://u:marker-b@db/d marker-c")
	s.hidesAll("marker-")
	check := s.untouched("web")
	s.night(0, "no change")
	check()

	s.says(0, "module-manager modify shop --var b=marker-b2")
	s.has("b", "marker-b2")
	s.gets("$URL", "postgres://u:marker-b2@db/d")

	// A script that fails prints one, and the change that it refuses goes back.
	s.Write("up/shop/update.sh", "#!/bin/sh\n[ ! -e \"$WORK/bad\" ] || { echo \"no login with $(module-manager secret show shop a)\"; exit 1; }\n")
	s.Publish("up")
	s.night(0)
	s.Write("bad", "")
	s.night(1, "no login with ***")
	s.says(2, "module-manager modify shop --set variables.a=marker-refused", "no login with ***")
	s.set(2, "a", "marker-refused", "keeps its earlier value")
	s.has("a", "marker-a")
	s.gets("$DB_PASSWORD", "marker-a")
	s.hidesAll("marker-")
}

func TestSecretsGoBackOnlyWithTheData(t *testing.T) {
	s := newSecretShop(t)
	s.publishVariables()
	s.installShop()
	s.set(0, "b", "first-b\n")
	key := s.value("key")
	s.set(0, "b", "\ufeffsecond-b\r\n")
	s.says(0, "module-manager secret rotate shop key", "has its new value")
	rotated := s.value("key")
	if rotated == key {
		t.Fatal("it was not rotated")
	}
	s.gets("$KEY $URL", rotated+" postgres://u:second-b@db/d")

	s.says(0, "module-manager rollback shop --to 2 --keep-data --yes")
	s.has("b", "second-b")
	s.has("key", rotated)
	s.gets("$KEY $URL", rotated+" postgres://u:second-b@db/d")

	s.says(0, "module-manager rollback shop --to 3 --yes")
	s.has("key", key)
	s.set(0, "b", "third-b")
	s.says(0, "module-manager rollback shop --to 3 --yes")
	s.has("b", "second-b")
	s.gets("$KEY $URL", key+" postgres://u:second-b@db/d")
	s.says(0, "module-manager reconcile shop")
}

func TestASecretThatCannotBeRightIsRefused(t *testing.T) {
	s := newSecretShop(t)
	s.publishVariables()
	s.installShop()
	check := s.untouched("web")
	s.set(1, "a", "\n", "standard input is empty")
	s.set(1, "a", "pasted \n", "ends with a space")
	s.set(1, "a", "caf\xe9", "not UTF-8")
	s.set(1, "a", strings.Repeat("x", 200<<10), "limit of 100 KiB")
	s.set(1, "../a", "value", "cannot be the name")
	for _, arguments := range [][]string{{"a", "typed-here"}, {"a=typed-here"}} {
		out := s.Expect(64, "module-manager", slices.Concat([]string{"secret", "set", "shop"}, arguments)...)
		if !strings.Contains(out.Stderr, "never taken from the command line") || strings.Contains(out.Stderr, "typed-here") {
			t.Error(out)
		}
	}
	s.says(1, "module-manager secret rotate shop kez", `did you mean "key"`)
	s.says(0, "container-manager pause @")
	s.set(1, "a", "value", "is not changed", "paused")
	check()
}

func TestTheSecretsOfTheLastReleaseAreMovedOut(t *testing.T) {
	s := newSecretShop(t)
	old := shopModule{&ledger{fixture: s.released()}}
	s.fixture.release("1", app("web", `env: {DB_PASSWORD: "${var.a}"}`), app("url", `env: {URL: "db://u:${var.b:-default}\x40db"}`))
	s.Run("site-manager", "repository", "add", s.Path("up"), "--name", "modules")
	old.says(0, "module-manager add shop --set variables.a=marker-a")
	if out := s.Run("module-manager", "list", "--diff"); !strings.Contains(out.Stdout, `"a":"***"`) {
		t.Error(out)
	}
	s.has("a", "marker-a")
	s.night(0)
	s.has("a", "marker-a")
	s.hidesAll("marker-")

	// The host is rolled back. A whole value is read from its file, so nothing changes.
	check := s.untouched("web", "url")
	old.night(0)
	check()
	s.gets("$DB_PASSWORD", "marker-a")

	// A secret inside a text is refused there, and the containers keep their passwords, also when they are healed.
	s.set(0, "b", "marker-b")
	check = s.untouched("web", "url")
	old.night(1, "${var.b} is a list or a map")
	check()
	old.watch()
	s.heals("url", "POST /containers/@-url/kill")
	s.night(0)
}

func TestTheNightMovesThePasswordOfAPinnedModuleToo(t *testing.T) {
	s := newSecretShop(t)
	s.publishVariables()
	s.installShop()
	s.says(0, "module-manager pin shop")
	s.Write("config/shop.json", s.Run("jq", `.variables = {a: "marker-by-hand"}`, "config/shop.json").Stdout)
	check := s.untouched("web")
	s.night(0)
	check()
	s.has("a", "marker-by-hand")
	s.hidesAll("marker-")
}

func TestARefusedSecretIsMaskedToo(t *testing.T) {
	s := newSecretShop(t)
	s.publishVariables()
	s.Write("up/shop/update.sh", "#!/bin/sh\n[ ! -e \"$WORK/bad\" ] || { echo \"no login with $(mothership secret show shop a)\"; exit 1; }\n")
	s.Publish("up")
	s.Run("site-manager", "repository", "add", s.Path("up"), "--name", "modules")
	s.says(0, "mothership add shop --var a=marker-a --var b=marker-b")
	s.Write("bad", "")
	out := s.Try("sh", "-c", "echo marker-refused | mothership secret set shop a --json").Stdout
	if !strings.Contains(out, "no login with ***") || strings.Contains(out, "marker-refused") {
		t.Error(out)
	}
}
