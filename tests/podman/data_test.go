package podman

import (
	"os"
	"strings"
	"testing"

	"mothership/tests/harness"
)

func TestAFolderOfTheHostIsMountedAndNeverMade(t *testing.T) {
	f := newFixture(t, "")
	f.importImage("localhost/@:1", "VOLUME /photos")
	mounting := func(source string) string { return app("web", "bindMounts: {/photos: '"+f.Path(source)+"'}") }
	f.Write("disk/first.jpg", "")
	f.topology(mounting("disk"))
	f.apply()
	check := f.untouched("web")
	f.topology(mounting("unmounted"))
	f.manager(1, "apply t.yaml", "unmounted would take its place", "--adopt")
	f.manager(1, "apply t.yaml --adopt", "is not on the host")
	if check(); f.Try("test", "-e", "unmounted").Status == 0 {
		t.Error("the folder was made")
	}
	f.topology(mounting("disk:ro"))
	f.apply("replace @-web bindMounts: changed")
	if mounts := f.inspect("web").Mounts; len(mounts) != 1 || mounts[0].Source != f.Path("disk") || mounts[0].RW {
		t.Errorf("%+v", mounts)
	}

	// A disk that is not there after a reboot is waited for.
	harness.Must(t, os.Rename(f.Path("disk"), f.Path("away")))
	f.call("POST /containers/@-web/stop")
	f.watch()
	f.awaitFault("web", "transient folder-missing")
	harness.Must(t, os.Rename(f.Path("away"), f.Path("disk")))
	f.awaitRunning("web")

	f.topology(app("web", ""))
	f.apply()
	f.topology(mounting("disk"))
	f.manager(1, "apply t.yaml", "would hide")
}

func TestAnAdoptedContainerKeepsVolumesThatItsImageDoesNotName(t *testing.T) {
	f := newFixture(t, "")
	f.call(`POST /containers/create {"name": "@-web", "image": "localhost/@:1", "healthLogDestination": "local", "volumes": [{"Name": "@-theirs", "Dest": "/srv"}]}`)
	f.topology(volume, app("web", "volumeMounts: {@-data: /srv}"))
	f.manager(1, "apply t.yaml --adopt", "its data at /srv is in volume @-theirs")
	f.topology(app("web", ""))
	if f.manager(0, "apply t.yaml --adopt --settle 0s"); f.volumeAt("web", "/srv") != f.own("@-theirs") {
		t.Error("it lost its data")
	}
}

func TestTwoServersNeverShareTheirData(t *testing.T) {
	f := newFixture(t, "")
	f.topology(volume, database(""), strings.NewReplacer("db:", "twin:", "@-db", "@-twin").Replace(database("")))
	f.manager(1, "validate t.yaml", "two servers would corrupt it")

	f.topology(volume, database(""))
	f.apply()
	f.call("POST /containers/@-db/stop")
	f.call(`POST /containers/create {"name": "@-rescue", "image": "localhost/@:1", "healthLogDestination": "local",
		"env": {"PGDATA": "/data"}, "volumes": [{"Name": "@-data", "Dest": "/data"}]}`)
	f.call("POST /containers/@-rescue/start")
	f.manager(1, "apply t.yaml", "container @-rescue runs PostgreSQL on its volume")
	if f.inspect("db").State.Running {
		t.Error("both run")
	}
	f.call("DELETE /containers/@-rescue?force=true")
	f.manager(0, "pause @")
	f.apply("@ is paused")
}

func TestAnOpenNetworkDoesNotPassForAnInternalOne(t *testing.T) {
	f := newFixture(t, "")
	network := func(spec string) string { return `net: {type: "container:network", spec: {` + spec + `}}` }
	f.topology(network("name: @-open"), app("web", "", "net"))
	f.apply()
	f.topology(network("name: @-open, internal: true"), app("web", "", "net"))
	f.manager(1, "apply t.yaml", "the existing network has internal: false")
	f.topology(network("name: @-closed, internal: true"), app("web", "", "net"))
	f.apply()
	harness.Contains(t, f.call("GET /networks/json"), `"internal":true`)
}

func TestAnotherMajorVersionIsRefusedOnAFolderOfTheHostToo(t *testing.T) {
	needsReal(t)
	f := newFixture(t, "")
	f.importImage("localhost/@:1", "ENV PG_MAJOR=16", "VOLUME /var/lib/postgresql/data")
	f.Write("data/PG_VERSION", "15\n")
	f.topology(strings.Replace(database(""), "dataVolume: @-data", "bindMounts: {/var/lib/postgresql/data: "+f.Path("data")+"}", 1))
	f.manager(1, "apply t.yaml", "its data is from PostgreSQL 15")
	f.Write("data/PG_VERSION", "16\n")
	f.apply()
}
