package podman

import (
	"os"
	"slices"
	"strings"
	"testing"

	"mothership/internal/files"
	"mothership/tests/harness"
)

// A composeShop is a Compose project in the folder "@", which becomes the module of that name.
type composeShop struct {
	*fixture
	address string
}

func newComposeShop(t *testing.T, settle string) composeShop {
	s := composeShop{newFixture(t, "settle = '"+settle+"'"), freePort(t)}
	s.put(".env", "DB_PASSWORD=hush-one\nGREETING=hello\n")
	return s
}

func (s composeShop) put(name, text string) { s.Write(s.own("@/"+name), s.own(text)) }

// project has a service web, which keeps its data in a volume and in a folder. more holds further keys of web.
func (s composeShop) project(tag, more string) string {
	return s.own(`services:
  web:
    image: localhost/@:1
    restart: always
    ports: ["` + s.address + `:8080"]
    volumes: [data:/data, ./uploads:/uploads]
    environment: {TAG: "` + tag + `${EDITION:-}", URL: "postgres://shop:${DB_PASSWORD:?}\x40db/shop", API_TOKEN: hush-token}
    ` + more + `
volumes: {data: }
`)
}

func (s composeShop) says(status int, line string, parts ...string) string {
	s.T.Helper()
	words := strings.Fields(s.own(line))
	said := strings.Join(strings.Fields(s.Expect(status, words[0], words[1:]...).String()), " ")
	for _, part := range parts {
		harness.Contains(s.T, said, s.own(part))
	}
	return said
}

// hasPassword requires the module's secret. Only the real Podman can be asked whether web has it too.
func (s composeShop) hasPassword(want string) {
	s.T.Helper()
	s.says(0, "mothership secret show @ DB_PASSWORD", want)
	if realSocket != "" {
		harness.Contains(s.T, s.inside("web-1", "echo $URL $API_TOKEN"), "postgres://shop:"+want+"@db/shop hush-token")
	}
}

func (s composeShop) row() string {
	s.T.Helper()
	content, err := os.ReadFile(s.rowFile())
	harness.Must(s.T, err)
	return string(content)
}

func (s composeShop) rowFile() string {
	for _, mount := range s.inspect("web-1").Mounts {
		if mount.Destination == "/data" {
			return mount.Source + "/row"
		}
	}
	s.T.Fatal("web has no volume")
	return ""
}

// watchImporter puts the binaries in a folder where compose-importer notes each conversion in the file "conversions".
func (s composeShop) watchImporter() {
	s.Run("sh", "-c", `mkdir bin && for file in "$0"/*; do ln "$file" bin 2>/dev/null || cp "$file" bin; done && rm bin/compose-importer`, harness.Bin())
	s.Write("bin/compose-importer", "#!/bin/sh\n[ \"$1\" != convert ] || echo >>\"$WORK/conversions\"\nexec "+harness.Bin()+"/compose-importer \"$@\"\n")
	s.Bin = s.Path("bin")
}

func TestAComposeFileBecomesAModule(t *testing.T) {
	s := newComposeShop(t, "0s")
	s.watchImporter()
	s.put("compose.yaml", s.project("1", ""))
	s.put("update.sh", "#!/bin/sh\ntouch \"$WORK/ran\"\n") // the project's own, and not meant for us
	if said := s.says(0, "mothership add @/compose.yaml", "installed @"); strings.Contains(said, "warning") {
		t.Error(said)
	}
	s.awaitPage(s.address, "1")
	s.hasPassword("hush-one")
	s.says(0, "mothership secret list @", "API_TOKEN", "DB_PASSWORD")
	if found := s.Try("grep", "-rl", "hush-", "config", "--exclude-dir=secrets", "--exclude-dir=files", "--exclude-dir=kept").Stdout; found != "" {
		t.Errorf("a secret is in %s", found)
	}

	check, conversions := s.untouched("web-1"), s.Read("conversions")
	s.put("notes.txt", "no part of the release")
	s.says(0, "update-tappaas run", "no change")
	if check(); conversions == "" || s.Read("conversions") != conversions || files.Exists(s.Path("ran")) {
		t.Error("a night without a change converted the file again, or ran the project's script")
	}

	// Later nights take the short way, which still finds a container that is down, and a new image.
	s.says(0, "update-tappaas run", "no change")
	check()
	s.call("POST /containers/@-web-1/stop")
	s.says(0, "update-tappaas run")
	s.awaitPage(s.address, "1")
	s.put("compose.yaml", s.project("1", "pull_policy: never"))
	s.says(0, "update-tappaas run")
	before := s.inspect("web-1").ID
	s.importImage("localhost/@:1", "ENV BUILD=2")
	if s.says(0, "update-tappaas run", "1 of 1 modules updated"); s.inspect("web-1").ID == before {
		t.Error("the new image does not run")
	}

	// An edit of .env is a release, and the owner's own values win over it.
	s.put(".env", "DB_PASSWORD=hush-two\nEDITION=a\n")
	s.says(0, "update-tappaas run")
	s.awaitPage(s.address, "1a")
	s.hasPassword("hush-two")
	s.says(0, "mothership set @ --var EDITION=b --var DB_PASSWORD=hush-three")
	s.awaitPage(s.address, "1b")
	s.hasPassword("hush-three")
	if strings.Contains(s.Read(s.own("config/@.json")), "hush") {
		t.Error("the password is in the config")
	}
	s.says(0, "update-tappaas run", "no change")
}

func TestABadComposeReleaseIsRolledBackWithItsData(t *testing.T) {
	s := newComposeShop(t, "0s")
	release := func(tag, more string) {
		s.Write("up/src/module-catalog.json", s.own(`{"applicationModules": [{"moduleName": "@", "moduleJson": "@/@.json"}]}`))
		s.Write(s.own("up/@/@.json"), `{"version": "`+tag+`", "dependsOn": ["podman:topology"]}`)
		s.Write(s.own("up/@/compose.yaml"), s.project(tag, more))
		s.Write("up/.gitignore", ".env\n")
		s.Publish("up")
	}
	release("1", "")
	s.Run("site-manager", "repository", "add", s.Path("up"), "--name", "modules")
	s.says(1, "mothership add @", "DB_PASSWORD is missing", "--var")
	checkout := s.Path(s.own("modules/@")) + "/"
	harness.Must(t, harness.WriteFile(checkout+".env", "DB_PASSWORD=hush-one\n"))
	s.says(0, "mothership add @")
	harness.Must(t, harness.WriteFile(s.rowFile(), "kept"))
	harness.Must(t, harness.WriteFile(checkout+"uploads/photo", "kept"))

	// The values of a .env that git ignores outlive it.
	harness.Must(t, os.Remove(checkout+".env"))
	s.says(0, "update-tappaas run", "no change")
	s.Write(s.own("up/@/update.sh"), "#!/bin/sh\necho damaged | tee '"+s.rowFile()+"' uploads/photo\nexit 1\n")
	release("2", "")
	s.says(1, "update-tappaas run", "rolled back to version 1")
	s.awaitPage(s.address, "1")
	if photo, _ := os.ReadFile(checkout + "uploads/photo"); s.row() != "kept" || string(photo) != "kept" {
		t.Errorf("the row is %q, and the photo %q", s.row(), photo)
	}

	harness.Must(t, os.Remove(s.Path(s.own("up/@/update.sh"))))
	release("3", "")
	s.says(0, "update-tappaas run", "1 -> 3")
	s.hasPassword("hush-one")

	// A release that is refused changes nothing, and is in the way of neither a new setting nor a rollback.
	release("4", "pid: host")
	check := s.untouched("web-1")
	s.says(1, "update-tappaas run", "services.web.pid")
	check()
	s.says(0, "mothership set @ --var EDITION=b")
	s.awaitPage(s.address, "3b")
	s.says(0, "mothership rollback @ --to 1 --yes")
	s.awaitPage(s.address, "1")
}

func TestWhatAComposeProjectNeedsOfTheHost(t *testing.T) {
	s := newComposeShop(t, "0s")
	s.put("compose.yaml", `services:
  web: {build: ., image: @-app, pull_policy: never, restart: always, volumes: [shared:/data, /var/run/docker.sock:/var/run/docker.sock]}
volumes: {shared: {external: true, name: @-shared}}`)
	s.says(1, "mothership add ./@", "--allow socket")
	said := s.says(1, "mothership add ./@ --allow socket", "build -t localhost/@-app:latest "+s.Path("@"), "volume create @-shared")
	if realSocket == "" {
		s.importImage("localhost/@-app:latest")
	} else { // the remedy, as it is printed
		s.put("Dockerfile", "FROM localhost/@:1\nENV TAG=built\n")
		_, command, _ := strings.Cut(said, "Make it with: ")
		command, _, _ = strings.Cut(command, s.Path(s.word))
		s.Run("sh", "-c", command+s.Path(s.word))
	}
	s.call(`POST /volumes/create {"Name": "@-shared"}`)
	s.says(0, "mothership add ./@ --allow socket")
	var sources []string
	for _, mount := range s.inspect("web-1").Mounts {
		sources = append(sources, mount.Name, mount.Source)
	}
	if !slices.Contains(sources, s.own("@-shared")) || !slices.ContainsFunc(sources, func(path string) bool { return files.Same(path, s.socket) }) {
		t.Error(sources)
	}
	s.says(0, "update-tappaas run", "no change")
}

func TestAServiceThatEndsIsRefusedOrAJob(t *testing.T) {
	s := newComposeShop(t, "1h") // the wait ends with the service
	const project = "services:\n  once: {image: 'localhost/@:1', environment: {DIE_AFTER: 0, EXIT_STATUS: 0}"
	s.put("compose.yaml", project+"}")
	s.says(1, "mothership add ./@", `give it restart: "no"`)
	s.put("compose.yaml", project+`, restart: "no"}`)
	s.says(0, "mothership add ./@", "runs as a job")
	s.says(0, "update-tappaas run", "no change")
}

func TestAServiceThatEndsLaterIsNotRunAgain(t *testing.T) {
	needsSimulated(t)
	s := newComposeShop(t, "0s")
	s.Write("control/once", "")
	s.put("compose.yaml", `services:
  once: {image: 'localhost/@:1', environment: {EXIT_FILE: /control/once}, volumes: ['../control:/control:ro']}
  web: {image: 'localhost/@:1', restart: always}`)
	s.says(0, "mothership add ./@")
	s.watch()
	s.endJob("once", "0")
	s.awaitMail("is not started again")
	s.endJob("once", "")
	s.heals("web-1", "POST /containers/@-web-1/kill") // so the watcher has made another pass
	if s.inspect("once-1").State.Running {
		t.Error("it runs again")
	}
	s.says(0, "mothership restart @")
	s.heals("once-1", "POST /containers/@-once-1/kill")
}

func (s composeShop) underCompose(arguments string) harness.Output {
	return s.Try("sh", "-c", `cd "$0" && DOCKER_HOST=$CONTAINER_HOST docker-compose `+arguments, s.word)
}

// runUnderCompose starts the project with Docker Compose, or makes on the simulated Podman what that would.
func (s composeShop) runUnderCompose() {
	if realSocket != "" {
		if out := s.underCompose("up --detach"); out.Status != 0 {
			s.T.Fatal(out)
		}
		return
	}
	labels := `"labels": {"com.docker.compose.project": "@", "com.docker.compose.project.working_dir": "` + s.Path("@") + `"}`
	s.call(`POST /networks/create {"name": "@_default", "dns_enabled": true, ` + labels + `}`)
	s.call(`POST /volumes/create {"Name": "@_data", ` + labels + `}`)
	s.call(`POST /containers/create {"name": "@-web-1", "image": "localhost/@:1", "healthLogDestination": "local", ` + labels +
		`, "volumes": [{"Name": "@_data", "Dest": "/data"}], "mounts": [{"type": "bind", "source": "` + s.Path("@/uploads") + `", "destination": "/uploads"}]}`)
	s.call("POST /containers/@-web-1/start")
}

func TestAddTakesOverAProjectThatRuns(t *testing.T) {
	s := newComposeShop(t, "0s")
	s.put("compose.yaml", s.project("1", ""))
	s.put("uploads/photo", "")
	s.runUnderCompose()
	harness.Must(t, harness.WriteFile(s.rowFile(), "kept"))
	theirs := s.inspect("web-1").ID

	s.Run("sh", "-c", `mkdir other && cp -R "$0" other`, s.word)
	s.says(1, "mothership add other/@", "runs from "+s.Path("@"))
	s.put("compose.yaml", strings.Replace(s.project("1", ""), "data:/data", "/data", 1))
	s.says(1, "mothership add ./@", "'name: @_data'")
	s.put("compose.yaml", strings.Replace(s.project("1", ""), "./uploads:/uploads", "'${ONLY_IN_THE_SHELL:-./empty}:/uploads'", 1))
	s.says(1, "mothership add ./@", "its data of /uploads in "+s.Path("@/uploads"))
	s.importImage("localhost/@:2")
	s.put("compose.yaml", strings.Replace(s.project("1", ""), s.own("@:1"), "@:2", 1))
	s.says(1, "mothership add ./@", "runs another image")
	s.put("compose.yaml", s.project("1", "command: [/bin/entry]\n    healthcheck: {test: [CMD, 'false']}\n    env_file: dying.env"))
	s.put("dying.env", "DIE_AFTER=0\n")
	fails := func() {
		t.Helper()
		s.says(1, "mothership add ./@", "ended with status 1")
		if web := s.inspect("web-1"); web.ID != theirs || !web.State.Running {
			t.Fatal("a takeover that failed has not left the project running")
		}
	}
	fails()
	s.put("compose.yaml", s.project("1", "depends_on: {migrate: {condition: service_completed_successfully}}\n"+
		"  migrate: {image: 'localhost/@:1', env_file: dying.env}"))
	fails()

	s.put("compose.yaml", s.project("1", ""))
	s.says(0, "mothership add ./@")
	if s.awaitPage(s.address, "1"); s.inspect("web-1").ID == theirs || s.row() != "kept" {
		t.Error("it is not taken over with its data")
	}
	s.says(0, "update-tappaas run", "no change")
	s.says(0, "mothership remove @ --yes")
	s.says(0, "mothership add ./@", "back from the archive")
	if s.row() != "kept" {
		t.Error("the archive lost its data")
	}
}

func TestAKilledTakeoverLeavesNoSecondContainerOnTheData(t *testing.T) {
	needsSimulated(t)
	s := newComposeShop(t, "1h")
	s.put("compose.yaml", s.project("1", ""))
	s.put("uploads/photo", "")
	s.runUnderCompose()
	harness.Must(t, harness.WriteFile(s.rowFile(), "kept"))
	theirs := s.inspect("web-1").ID
	add := s.Start("mothership", "add", "./"+s.word)
	harness.Eventually(t, "the new container settles", func() bool { web := s.inspect("web-1"); return web.ID != theirs && web.State.Running })
	harness.Must(t, add.Process.Kill())
	_, _ = add.Process.Wait()
	s.editFile("mothership.toml", "'1h'", "'0s'")
	s.says(0, "mothership add ./@")
	if s.awaitPage(s.address, "1"); s.row() != "kept" || s.inspect("web-1--old-"+theirs[:8]).ID != "" {
		t.Error("the data is lost, or Compose's container is left, which Podman may start at the next boot")
	}
}

func TestAProjectThatMayRunInDockerIsNotStartedEmpty(t *testing.T) {
	needsSimulated(t)
	s := newComposeShop(t, "0s")
	s.put("compose.yaml", strings.Replace(s.project("1", ""), "[data:/data", "[/nameless, data:/data", 1))
	s.Write("no-docker.sock", "") // the harness names this file as Docker's socket
	said := s.says(1, "mothership add ./@", "docker volume inspect -f '{{.Mountpoint}}' @_data", "--start-empty", "yourself: @_web_nameless")
	if strings.Contains(said, s.own("create @_web_nameless")) {
		t.Errorf("the command copies a volume that Docker does not have: %s", said)
	}
	s.says(0, "mothership add ./@ --start-empty")
}
