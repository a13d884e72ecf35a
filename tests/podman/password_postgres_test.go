package podman

import (
	"strings"
	"testing"

	"mothership/tests/harness"
)

// newPostgresShop installs a shop with a real PostgreSQL. Its update.sh fails while the file "bad" exists, and waits while "wait" does.
func newPostgresShop(t *testing.T, dataVolume, password string) secretShop {
	s := publishPostgresShop(t, dataVolume, password)
	s.installShop()
	s.makeOrders()
	return s
}

func (s secretShop) makeOrders() { s.inside("web", "psql -qc 'CREATE TABLE orders AS SELECT 7 AS id'") }

func publishPostgresShop(t *testing.T, dataVolume, password string) secretShop {
	needsReal(t)
	s := newSecretShop(t)
	_, major := postgres()
	s.importPostgres(s.own("localhost/@-pg:1"), major)
	image := `image: "localhost/@-pg:1", `
	s.Write("up/shop/update.sh", "#!/bin/sh\n[ ! -e \"$WORK/wait\" ] || { mv \"$WORK/wait\" \"$WORK/waiting\"; sleep 600; }\n[ ! -e \"$WORK/bad\" ]\n")
	s.fixture.release("1", dataVolume, strings.Replace(database(image), "{generate: pw}", password, 1),
		app("web", image+`command: [sh, -c, "trap exit INT; sleep 86400 & wait"], env: {PGHOST: @-db, PGUSER: u, PGDATABASE: d, PGPASSWORD: `+password+"}", "db"))
	return s
}

// opensOnlyWith requires that the app, 'secret show' and PostgreSQL agree on a password, and that the others are refused.
func (s secretShop) opensOnlyWith(password string, others ...string) {
	s.T.Helper()
	s.has("pw", password)
	s.gets("$PGPASSWORD $(psql -wAtc 'SELECT id FROM orders')", password+" 7")
	for _, other := range others {
		said := s.cli("exec", s.own("@-web"), "sh", "-c", "PGPASSWORD=$0 psql -wc 'SELECT 1' 2>&1 || true", other)
		harness.Contains(s.T, said, "password authentication failed")
	}
}

// killSet kills a 'secret set' as soon as a condition holds.
func (s secretShop) killSet(value string, when func() bool) {
	s.T.Helper()
	s.Write("value", value)
	run := s.Start("module-manager", "secret", "set", "shop", "pw", "--file", "value")
	harness.Eventually(s.T, "the moment for the kill has come", when)
	harness.Must(s.T, run.Process.Kill())
	_ = run.Wait()
}

func (s secretShop) killSetInScript(value string) {
	s.Run("rm", "-f", "waiting")
	s.Write("wait", "")
	s.killSet(value, func() bool { return s.Try("test", "-e", "waiting").Status == 0 })
}

func TestAPasswordChangesInPostgreSQLOrNowhere(t *testing.T) {
	for name, dataVolume := range map[string]string{
		"with a snapshot": volume, "without": `data: {type: "container:volume", spec: {name: @-data, snapshot: false}}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newPostgresShop(t, dataVolume, "{generate: pw}")
			first := s.value("pw")
			s.Write("bad", "")
			s.set(2, "pw", "refused-by-the-app", "keeps its earlier value")
			s.opensOnlyWith(first, "refused-by-the-app")
			s.Run("rm", "bad")

			s.says(0, "module-manager secret rotate shop")
			second := s.value("pw")
			s.opensOnlyWith(second, first)

			s.killSetInScript("killed-halfway")
			s.Try("module-manager", "recover", "shop")
			s.opensOnlyWith(second, "killed-halfway")
			s.night(0, "no change")
		})
	}
}

func TestAPasswordGoesWithItsData(t *testing.T) {
	s := newPostgresShop(t, volume, `"${var.pw:-default}"`)
	const odd = `it's "odd" $HOME \ é;--`
	s.set(1, "pw", "two\nlines", "must be one line")
	// Many a Compose file asks for the password on the socket too.
	s.inside("db", `sed -i 's/trust$/scram-sha-256/' $PGDATA/pg_hba.conf; echo "log_statement = all" >>$PGDATA/postgresql.conf`)
	s.set(0, "pw", odd)
	s.opensOnlyWith(odd, "default")
	s.says(0, "module-manager modify shop --set variables.pw=by-modify")
	s.opensOnlyWith("by-modify", odd)
	if log := s.Run("container-manager", "logs", s.word).Stdout; strings.Contains(log, "by-modify") || !strings.Contains(log, "SCRAM-SHA-256") {
		t.Error("PostgreSQL's log must have only the hash:", log)
	}
	s.says(0, "module-manager rollback shop --yes")
	s.opensOnlyWith(odd, "by-modify")
	s.says(0, "module-manager rollback shop --to 3 --keep-data --yes")
	s.opensOnlyWith(odd, "by-modify")
}

func TestAKillBeforeThePasswordIsSetIsFinishedLater(t *testing.T) {
	s := newPostgresShop(t, volume, "{generate: pw}")
	first, before := s.value("pw"), s.inspect("db").ID
	s.killSet("after-the-kill", func() bool { now := s.inspect("db"); return now.ID != before && now.ID != "" && now.State.Running })
	s.age()
	s.Run("module-manager", "recover", "shop")
	s.opensOnlyWith("after-the-kill", first)
}

func TestAPasswordThatPostgreSQLRefusesChangesNowhere(t *testing.T) {
	s := newPostgresShop(t, volume, "{generate: pw}")
	first := s.value("pw")
	s.inside("db", `sed -i '/^local/s/trust$/reject/' $PGDATA/pg_hba.conf`)
	s.set(2, "pw", "never-arrives", "psql cannot change the password", "keeps its earlier value")
	s.opensOnlyWith(first, "never-arrives")
}

func TestAPasswordOfTheLastReleaseIsRotatedAndGoesBack(t *testing.T) {
	s := publishPostgresShop(t, volume, `"${var.pw}"`)
	old := shopModule{&ledger{fixture: s.released()}}
	s.Run("site-manager", "repository", "add", s.Path("up"), "--name", "modules")
	old.says(0, "module-manager add shop --set variables.pw=marker-old")
	s.makeOrders()
	s.says(0, "module-manager secret rotate shop pw")
	rotated := s.value("pw")
	s.opensOnlyWith(rotated, "marker-old")
	s.hidesAll("marker-")

	s.says(0, "module-manager rollback shop --yes")
	s.opensOnlyWith("marker-old", rotated)

	// The host is rolled back after a change of the password.
	s.set(0, "pw", "the-newest")
	old.night(0)
	s.opensOnlyWith("the-newest", "marker-old")
}
