package podman

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// orderTaker commits one row after another. It notes each start and each commit in a volume that no rollback touches.
const orderTaker = `trap exit INT TERM; echo start >>/notes/commits
while true; do psql -qAtc "INSERT INTO orders VALUES (gen_random_uuid()) RETURNING id" >>/notes/commits || sleep 0.1; done`

// A busyShop is a module with PostgreSQL, and an app that writes to it without a pause.
type busyShop struct{ disk }

func (s busyShop) publish(version string) {
	image := `image: "localhost/@-pg:1", `
	s.release(version, volume, `notes: {type: "container:volume", spec: {name: @-notes, snapshot: false}}`, database(image),
		app("web", image+fmt.Sprintf("user: '0', command: [sh, -c, %q], volumeMounts: {@-notes: /notes}, ", orderTaker)+
			"env: {V: "+version+", PGHOST: @-db, PGUSER: u, PGDATABASE: d, PGPASSWORD: {generate: pw}}", "db"))
}

func (s busyShop) query(container, sql string) []string {
	return strings.Fields(s.cli("exec", s.own(container), "psql", "-qAt", "-U", "u", "-d", "d", "-c", sql))
}

// commits lists the rows that PostgreSQL has confirmed, for each run of the app.
func (s busyShop) commits() (runs [][]string) {
	for _, run := range strings.Split(s.Read("notes/commits"), "start\n")[1:] {
		runs = append(runs, strings.Fields(run))
	}
	return runs
}

func (s busyShop) awaitOrders() {
	s.T.Helper()
	harness.Eventually(s.T, "the app takes orders", func() bool {
		runs := s.commits()
		return len(runs) > 0 && len(runs[len(runs)-1]) >= 5
	})
}

func (s busyShop) requireOrders(container string, runs ...[]string) {
	s.T.Helper()
	have := s.query(container, "SELECT id FROM orders")
	for _, id := range slices.Concat(runs...) {
		if !slices.Contains(have, id) {
			s.T.Fatalf("the committed row %s is not in %s", id, container)
		}
	}
}

// serveAside starts the container "@-aside", a PostgreSQL on a copy of the data that a result says is set aside.
func (s busyShop) serveAside(said string) {
	s.T.Helper()
	found := regexp.MustCompile(`set aside in (\S+),`).FindStringSubmatch(said)
	if found == nil {
		s.T.Fatalf("nothing is set aside: %s", said)
	}
	name := s.own("@-aside")
	s.cli("run", "--detach", "--name", name, "--network", "none", "--volume", found[1]+s.own("/@-data/data:/aside:ro"), s.own("localhost/@-pg:1"),
		"sh", "-c", "cp -a /aside/. $PGDATA && exec postgres")
	harness.Eventually(s.T, "it answers", func() bool {
		return s.Try("podman", "--url", "unix://"+s.socket, "exec", name, "pg_isready").Status == 0
	})
}

func TestSnapshotKeepsEveryCommittedRow(t *testing.T) {
	for name, prepare := range map[string]func(*fixture){"local": func(*fixture) {}, "ssh": overSSH} {
		t.Run(name, func(t *testing.T) {
			s := busyShop{newDisk(t, "ext4", "1G")}
			prepare(s.fixture)
			_, major := postgres()
			s.importPostgres(s.own("localhost/@-pg:1"), major)
			s.publish("1")
			s.installShop()
			s.watch()
			s.Run("ln", "-s", s.own(s.volumes+"/@-notes/_data"), "notes")
			s.query("@-db", "CREATE TABLE orders (id uuid); CREATE TABLE customers AS SELECT generate_series(1, 100000) AS id")
			for _, script := range []string{"update.sh", "pre-update.sh"} {
				s.failsANight(script)
			}
		})
	}
}

// failsANight publishes a release whose script deletes rows, lets the app take some more orders, and fails.
func (s busyShop) failsANight(script string) {
	s.awaitOrders()
	before := len(s.commits()) - 1
	s.Write("up/shop/"+script, s.own(fmt.Sprintf(`#!/bin/sh -e
podman --url unix://%s exec @-db psql -U u -d d -c 'DELETE FROM customers' -c CHECKPOINT
until [ "$(tail -n 5 "$WORK/notes/commits" | grep -vc start)" = 5 ]; do sleep 0.05; done
echo "the customers are gone"; exit 1
`, s.socket)))
	s.publish("2")
	said := s.Expect(1, "update-tappaas", "run").Stdout
	harness.Contains(s.T, said, "rolled back to version 1", "the customers are gone", "Its data is as it was")
	s.awaitOrders()
	runs := s.commits()[before:]
	if len(runs) != 3 {
		s.T.Fatalf("the app ran %d times, and not before, during and after the update", len(runs))
	}
	if count := s.query("@-db", "SELECT count(*) FROM customers"); count[0] != "100000" {
		s.T.Fatalf("%s customers are left", count[0])
	}
	s.requireOrders("@-db", runs[0], runs[2])

	// What was committed under the failed release is in the data that is set aside.
	s.serveAside(said)
	s.requireOrders("@-aside", runs[0], runs[1])
	s.cli("rm", "--force", "--volumes", "--time", "0", s.own("@-aside"))
}
