package podman

import (
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"mothership/tests/harness"
)

func TestGreenFieldDriftAndRemoval(t *testing.T) {
	f, address := newFixture(t, ""), freePort(t)
	f.topology(volume, database("env: {READY_AFTER: 1}"), app("web", publish(address)+"health: {http: {port: 8080}}, env: {A: no, B: 0755, C: 1.10}", "db"))
	f.manager(2, "plan t.yaml", "create @-data", "create @-default", "create @-web")
	f.manager(0, "status", "No topology")
	f.apply()
	f.startedAfter("web", "db", 900*time.Millisecond)
	if env := f.inspect("web").Config.Env; page(address) != "1" || !slices.Contains(env, "A=no") || !slices.Contains(env, "B=0755") || !slices.Contains(env, "C=1.10") {
		t.Fatalf("it serves %q, with %v", page(address), env)
	}
	if w := f.status("web"); w.State != "running" || w.Fault != nil || w.Topology != f.word {
		t.Errorf("%+v", w)
	}
	f.manager(0, "logs @", "@-db | started @-web | started")

	check := f.untouched("db")
	for _, drift := range [][2]string{
		{"POST /containers/@-web/stop", "update @-web state: exited -> running"},
		{"POST /containers/@-web/kill", "update @-web state:"},
		{"POST /containers/@-web/pause", "update @-web state: paused -> running"},
		{"DELETE /containers/@-web?force=true", "create @-web"},
		{`POST /networks/@-default/disconnect {"Container": "@-web"}`, "replace @-web networks:"},
	} {
		f.call(drift[0])
		harness.Eventually(t, drift[0]+" shows", func() bool { return f.Try("container-manager", "plan", "t.yaml").Status == 2 })
		f.apply(drift[1])
	}
	check()
	before := f.life("web")
	if f.manager(0, "restart @"); f.life("web") == before {
		t.Error("it was not restarted")
	}
	f.startedAfter("web", "db", 900*time.Millisecond)

	f.manager(1, "purge @-data --yes", "is part of topology")
	f.manager(0, "remove @", "delete @-web container is no longer declared delete @-db", "delete @-default", "volume @-data is kept")
	if all := f.call("GET /containers/json?all=true") + f.call("GET /networks/json") + f.call("GET /secrets/json"); strings.Contains(all, f.word) {
		t.Errorf("something is left: %s", all)
	}
	f.manager(1, "status @", "no topology")
	f.manager(1, "purge @-data", "--yes")
	f.call("GET /volumes/@-data/json")
	f.manager(0, "purge @-data --yes")
	if status, _ := f.request("GET", "/volumes/@-data/json", nil); status != http.StatusNotFound {
		t.Error("the volume is still there")
	}
}

func TestOnlyWhatChangedIsReplacedAndNoSecretShows(t *testing.T) {
	f := newFixture(t, "")
	f.Write("token", "hush-one\n")
	f.Write("app.conf", "hush-conf")
	nodes := []string{app("a", "env: {TOKEN: {file: token}}"), app("b", "files: {/etc/app.conf: app.conf}"), app("c", "env: {X: 1, Y: 2}"),
		volume, strings.Replace(database(""), "{generate: pw}", "hush-literal", 1)}
	f.topology(nodes...)
	said := f.apply()

	check, db := f.untouched("b", "c"), f.inspect("db").ID
	f.Write("token", "hush-two\r\n")
	nodes[2] = app("c", "readOnly: false, stopTimeout: 10, env: {Y: '2', X: 1}")
	f.topology(nodes...)
	said += f.apply("replace @-a env.TOKEN: changed", "update @-db it was stopped for the snapshot")
	check()
	check = f.untouched("a", "c")
	f.Write("app.conf", "hush-other")
	said += f.apply("replace @-b files./etc/app.conf: changed")
	if check(); f.inspect("db").ID != db {
		t.Error("the database was replaced")
	}
	f.importImage("localhost/@:1", "ENV REBUILT=1")
	said += f.apply("replace @-c image: localhost/@:1 has moved")

	for _, id := range []string{"a", "b", "db"} {
		said += f.call("GET /containers/@-" + id + "/json")
	}
	if said += f.Try("grep", "-r", "hush", "config").Stdout; strings.Contains(said, "hush") {
		t.Errorf("a secret shows in %s", said)
	}
	if secrets := strings.Count(f.call("GET /secrets/json"), `"`+f.word+`"`); secrets != 5 {
		t.Errorf("%d secrets, and 3 are in use, and 2 more in earlier generations", secrets)
	}
	if realSocket != "" {
		harness.Contains(t, f.inside("a", "echo $TOKEN.")+f.inside("b", "cat /etc/app.conf"), "hush-two.", "hush-other")
	}
}

func TestNothingStopsForAnApplyThatCannotWork(t *testing.T) {
	f, address, taken := newFixture(t, ""), freePort(t), freePort(t)
	listener, err := net.Listen("tcp", taken)
	harness.Must(t, err)
	defer listener.Close()
	f.topology(app("a", publish(address)), app("b", ""))
	f.apply()
	f.call(`POST /containers/create {"name": "@-theirs", "image": "localhost/@:1", "healthLogDestination": "local"}`)
	defer f.call("DELETE /containers/@-theirs")
	check := f.untouched("a", "b")
	for want, nodes := range map[string][]string{
		"never pulled":             {app("a", "env: {NEW: 1}"), app("b", `image: "localhost/@:absent"`)},
		"taken by another program": {app("a", "env: {NEW: 1}"), app("b", publish(taken))},
		"exists and is not ours":   {app("a", "env: {NEW: 1}"), app("theirs", "")},
		"no such file":             {app("a", "env: {NEW: {file: absent}}"), app("b", "")},
		"rejected by Podman":       {app("a", "capAdd: [NONSENSE]"), app("b", "env: {NEW: 1}", "a")},
	} {
		f.topology(nodes...)
		f.manager(1, "apply t.yaml", want)
		check()
	}
}

func TestAFailedApplyPutsThePreviousContainersBack(t *testing.T) {
	f, address := newFixture(t, ""), freePort(t)
	web := app("web", publish(address), "api")
	f.topology(app("api", "health: {command: [test, -e, /tmp/ready]}"), web)
	f.apply()
	api, old := f.inspect("api").ID, f.inspect("web").ID

	// The tag moves to an image that dies, so only the old image's id leads back.
	f.importImage("localhost/@:1", "ENV DIE_AFTER=0.5", "ENV TAG=bad")
	f.topology(app("api", "env: {DIE_AFTER: 999}, health: {command: [test, -e, /tmp/ready]}"), web, app("extra", "env: {DIE_AFTER: 999}"))
	f.manager(1, "apply t.yaml --settle 20s", "FAILED: it ended with status 1", "the earlier state is back")
	f.awaitPage(address, "1")
	if f.inspect("api").ID != api || f.inspect("web").ID != old || f.inspect("extra").ID != "" || strings.Contains(f.call("GET /containers/json?all=true"), f.own("@-web--")) {
		t.Error("the containers are not those from before")
	}
	f.manager(0, "status @", "in a change that was undone")
	f.watch()
	f.call("DELETE /containers/@-web?force=true")
	f.awaitPage(address, "1")
}

func TestPortsAndVolumesChangeHands(t *testing.T) {
	f, first, second := newFixture(t, ""), freePort(t), freePort(t)
	f.topology(app("a", publish(first)+"env: {TAG: a}"), app("b", publish(second)+"env: {TAG: b}"))
	f.apply()
	f.topology(app("a", publish(second)+"env: {TAG: a}"), app("renamed", publish(first)+"env: {TAG: r}"))
	f.apply("delete @-b")
	f.awaitPage(first, "r")
	f.awaitPage(second, "a")
}

func TestADependantOfAnUnhealthyContainerIsBlocked(t *testing.T) {
	f := newFixture(t, "")
	nodes := []string{app("sick", "health: {command: ['false'], timeout: 1}"), app("user", "", "sick"), app("bystander", "")}
	f.topology(nodes...)
	for range 2 {
		f.manager(1, "apply t.yaml", "FAILED: it is not ready after 1s", "@-user blocked: it waits for @-sick")
	}
	if f.awaitFault("sick", "transient unhealthy"); f.status("user").State != "blocked" || f.status("bystander").State != "running" {
		t.Errorf("%+v", f.status("user"))
	}
	nodes[0] = app("sick", "health: {command: [test, -e, /tmp/ready]}")
	f.topology(nodes...)
	if f.apply(); f.status("sick").Fault != nil {
		t.Error("the fault outlives its cure")
	}
}

func (f *fixture) volumeAt(id, path string) string {
	for _, mount := range f.inspect(id).Mounts {
		if mount.Destination == path {
			return mount.Name
		}
	}
	f.T.Fatalf("%s has no volume at %s", id, path)
	return ""
}

func TestAnImagesOwnVolumeIsCarriedOver(t *testing.T) {
	f := newFixture(t, "")
	f.importImage("localhost/@:1", "VOLUME /var/lib/mysql")
	f.importImage("localhost/@:2", "VOLUME /var/lib/mysql")

	// It starts out as somebody's container, with an anonymous volume, and is adopted.
	f.call(`POST /containers/create {"name": "@-sql", "image": "localhost/@:1", "healthLogDestination": "local"}`)
	anonymous := f.volumeAt("sql", "/var/lib/mysql")
	f.topology(volume, app("sql", "volumeMounts: {/elsewhere: @-data}"), app("fresh", ""))
	f.manager(0, "apply t.yaml --adopt --settle 0s", "replace @-sql adopted")
	made := f.volumeAt("fresh", "/var/lib/mysql")

	f.call("DELETE /containers/@-sql?force=true")
	f.topology(volume, app("sql", `image: "localhost/@:2", volumeMounts: {@-data: /elsewhere}`), app("fresh", `image: "localhost/@:2"`))
	if f.apply(); f.volumeAt("sql", "/var/lib/mysql") != anonymous || f.volumeAt("fresh", "/var/lib/mysql") != made {
		t.Error("a container lost its data")
	}
	f.topology(volume, app("sql", `image: "localhost/@:2", volumeMounts: {@-data: /var/lib/mysql}`))
	f.manager(1, "apply t.yaml", "would hide")
}

func TestDataIsNeverRecreatedOrRemoved(t *testing.T) {
	f := newFixture(t, "")
	f.importImage("localhost/@-postgres:15")
	f.importImage("localhost/@-postgres:16")
	f.call(`POST /volumes/create {"Name": "@-data"}`)
	nodes := []string{volume, database(`image: "localhost/@-postgres:15"`)}
	f.topology(nodes...)
	f.manager(1, "apply t.yaml", "--adopt")
	f.manager(1, "purge @-data --yes", "was not made here")
	f.manager(0, "apply t.yaml --adopt")
	check := f.untouched("db")

	f.topology(strings.Replace(volume, "@-data", "@-data, options: {type: tmpfs, device: tmpfs}", 1), nodes[1])
	f.manager(2, "plan t.yaml", "manual @-data its driver or options differ")
	f.manager(1, "apply t.yaml")
	f.topology(volume, database(`image: "localhost/@-postgres:16"`))
	f.manager(1, "apply t.yaml", "its data is from PostgreSQL 15")
	check()

	f.topology(nodes...)
	for _, remove := range []string{"remove @", "remove @ --force"} {
		f.manager(0, remove)
		f.call("GET /volumes/@-data/json")
		f.manager(0, "apply t.yaml --adopt")
	}

	f.watch()
	f.call("DELETE /volumes/@-data?force=true")
	f.awaitFault("db", "permanent volume-missing")
	f.awaitMail("volume @-data has vanished")
	f.manager(1, "apply t.yaml", "has vanished")
	if status, _ := f.request("GET", "/volumes/@-data/json", nil); status != http.StatusNotFound {
		t.Fatal("the volume was made again, empty")
	}
	f.manager(0, "purge @-data --yes", "is forgotten")
	f.awaitRunning("db")
}

func TestAnApplyThatIsKilledIsFinishedByTheNext(t *testing.T) {
	f, address := newFixture(t, ""), freePort(t)
	f.topology(app("web", publish(address)))
	f.apply()
	f.topology(app("web", publish(address)+"env: {TAG: 2}"))
	apply := f.Start("container-manager", "apply", "t.yaml", "--settle", "1m")
	f.awaitPage(address, "2")
	harness.Must(t, apply.Process.Kill())
	f.apply("delete @-web--old-")
	f.awaitPage(address, "2")
}

func TestAPodmanThatDoesNotAnswerIsAnErrorAndNotEmpty(t *testing.T) {
	f := newFixture(t, "")
	f.topology(app("web", ""))
	f.apply()
	f.Run("podman-controller", "component", "test", "--deep")
	env := f.Env
	defer func() { f.Env = env }()
	f.Env = append(slices.Clone(env), "CONTAINER_HOST=unix://"+f.Path("nothing"))
	f.manager(1, "status", "no answer from Podman", "podman.socket")
	f.manager(1, "plan t.yaml", "no answer from Podman")
	f.Expect(1, "podman-controller", "component", "test")
}
