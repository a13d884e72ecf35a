package podman

import (
	"os/exec"
	"strings"
	"testing"

	"mothership/tests/harness"
)

const project = `name: @
x-locked: &locked
  image: localhost/@:1
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
services:
  store:
    <<: *locked
    environment: {TAG: store}
    volumes: [data:/data, ./inbox:/inbox:ro]
    networks: {back: {aliases: [cache]}}
    healthcheck: {test: test -e /tmp/ready, interval: 1s}
  web:
    <<: *locked
    depends_on: {store: {condition: service_healthy}}
    entrypoint: [/bin/sh]
    command: /bin/entry
    env_file: web.env
    environment: ["DB_PASSWORD=${PASSWORD}"]
    ports: ["${LISTEN}:8080"]
    networks: [default, back]
    working_dir: /work
    hostname: front
    extra_hosts: ["printer:10.0.0.9"]
    tmpfs: ["/scratch:size=1m"]
    shm_size: 8m
    pids_limit: 64
    ulimits: {nofile: {soft: 500, hard: 600}}
    sysctls: {net.core.somaxconn: 300}
    group_add: ["77"]
    stop_signal: SIGINT
    secrets: [licence]
volumes: {data: }
networks: {back: {internal: true}}
secrets: {licence: {file: licence.txt}}
`

func (f *fixture) composeProject(address string) {
	f.Write("compose.yaml", f.own(project))
	f.Write(".env", "PASSWORD='hush $1'\nLISTEN="+address+"\n")
	f.Write("web.env", "TAG=web\n")
	f.Write("licence.txt", "licensed")
	f.Write("inbox/letter", "dear")
}

func TestAnImportedProjectRuns(t *testing.T) {
	f, address := newFixture(t, ""), freePort(t)
	f.composeProject(address)
	if realSocket != "" { // it has been running under Compose, and has data
		up := exec.Command("sh", "-c", "docker-compose up -d --no-deps store && podman exec $0-store-1 sh -c 'echo kept >/data/row' && docker-compose stop", f.word)
		up.Dir, up.Env = f.Dir, append(up.Environ(), "DOCKER_HOST=unix://"+f.socket)
		if out := harness.Capture(t, up); out.Status != 0 {
			t.Fatal(out)
		}
	}
	if said := f.manager(0, "import compose.yaml --output t.yaml", "apply --adopt t.yaml"); strings.Contains(said+f.Read("t.yaml"), "hush") || strings.Contains(said, "Not carried") {
		t.Error(said, f.Read("t.yaml"))
	}
	f.manager(0, "apply t.yaml --adopt --settle 0s")
	f.manager(0, "plan t.yaml", "no changes")
	f.awaitPage(address, "web")
	if realSocket == "" {
		return
	}
	harness.Contains(t, f.inside("store-1", "cat /data/row /inbox/letter; touch /inbox/x /x 2>&1; cat /proc/net/route"), "kept", "dear", "/inbox/x: Read-only", " /x: Read-only")
	harness.Contains(t, f.inside("web-1", `wget -qO- store:8080 cache:8080; echo "<$DB_PASSWORD>"; pwd; ulimit -n
		cat /run/secrets/licence /proc/self/status /proc/mounts /etc/hosts /etc/hostname /proc/sys/net/core/somaxconn`),
		"store\nstore\n<hush $1>\n/work\n500\nlicensed", "CapEff:\t0000000000000000", "NoNewPrivs:\t1", "77 \n",
		"/scratch tmpfs", "size=1024k", "size=8192k", "10.0.0.9\tprinter", "front", "300\n")
	if web := f.inspect("web-1"); web.HostConfig.PidsLimit != 64 || web.Config.StopSignal != "SIGINT" {
		t.Error(web.HostConfig.PidsLimit, web.Config.StopSignal)
	}
}

func TestNetworkModes(t *testing.T) {
	needsReal(t)
	f, address := newFixture(t, ""), freePort(t)
	_, port, _ := strings.Cut(address, ":")
	f.topology(app("host", "networkMode: host, stopTimeout: 0, health: {tcp: "+port+"}, command: [httpd, -f, -p, '"+address+"']"), app("none", "networkMode: none", "host"))
	f.apply()
	if page(address) == "" || strings.Contains(f.inside("none", "cat /proc/net/dev"), "eth0") {
		t.Error("a network is not as declared")
	}
}

func TestPodmanKubePlayRunsAnExport(t *testing.T) {
	needsReal(t)
	f, address := newFixture(t, ""), freePort(t)
	_, major := postgres()
	f.importPostgres(f.own("localhost/@-pg:1"), major)
	f.Run("cp", "-R", harness.Project()+"/examples/guestbook", ".")
	f.Run("sed", "-i", f.own("s/guestbook/@/g"), "guestbook/topology.yaml", "guestbook/serve.sh")
	objects := f.Run("container-manager", strings.Fields(f.own("export guestbook/topology.yaml --format kube --secrets secret.yaml --id postgres=70 "+
		"--var image=localhost/@-pg:1 --var listen="+address))...).Stdout
	f.Write("kube.yaml", f.Read("secret.yaml")+objects)
	// Podman's own pause program is not installed everywhere.
	f.importImage("localhost/@:pause", `ENTRYPOINT ["/bin/sleep", "1d"]`, "CMD []", "STOPSIGNAL SIGKILL")
	f.Write("pause.conf", f.own("[engine]\ninfra_image = 'localhost/@:pause'"))
	defer f.cli("kube", "down", "--force", f.Path("kube.yaml"))
	for _, visits := range []string{"1", "2"} { // the rows outlive the pods
		play := exec.Command("podman", "kube", "play", "--replace", f.Path("kube.yaml"))
		play.Env = append(play.Environ(), "CONTAINERS_CONF_OVERRIDE="+f.Path("pause.conf"))
		if out := harness.Capture(t, play); out.Status != 0 {
			t.Fatal(out)
		}
		harness.Eventually(t, "the database answers", func() bool { return strings.HasPrefix(page(address), "Visitors so far: "+visits) })
	}
	harness.Contains(t, f.cli("pod", "inspect", f.own("@-app-pod")), f.own(`"zaentrum.io/addon": "@"`), `"zaentrum.io/component": "app"`)
}
