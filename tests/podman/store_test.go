package podman

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mothership/internal/site/problem"
	"mothership/tests/harness"
)

// An appStore is a site that follows a store, whose app "@" it can add.
type appStore struct{ *fixture }

func newAppStore(t *testing.T) appStore {
	needsSimulated(t)
	return appStore{newFixture(t, `settle = "0s"`)}
}

// offer publishes a version of the app. fields are members of its form_fields, and compose is its Compose file.
func (s appStore) offer(version, fields, compose string) {
	s.Write(s.own("up/apps/@/config.json"), s.own(fmt.Sprintf(
		`{"id": "@", "name": "Notes", "version": %q, "short_desc": "Keeps your notes", "port": 8123, "exposable": true, "form_fields": [%s]}`, version, fields)))
	s.Write(s.own("up/apps/@/docker-compose.yml"), s.own(compose))
	s.Publish("up")
}

func (s appStore) follow() {
	s.Run("site-manager", "repository", "add", s.Path("up"), "--name", "store")
}

func (s appStore) data(name string) string { return s.own("app-data/@/" + name) }

func (s appStore) secret(name string) string {
	return strings.TrimSpace(s.Run("mothership", "secret", "show", s.word, name).Stdout)
}

// webService is a Compose file whose one service has the given lines too.
func webService(lines ...string) string {
	return "services:\n  web:\n    image: localhost/@:1\n    " + strings.Join(lines, "\n    ") + "\n"
}

const notesFields = `{"type": "random", "label": "Key", "min": 20, "env_variable": "SEED"},
	{"type": "email", "label": "Admin", "hint": "signs in first", "required": true, "env_variable": "ADMIN"},
	{"type": "password", "label": "Its phrase", "min": 8, "env_variable": "PHRASE"},
	{"type": "text", "label": "Title", "required": true, "default": "Our notes", "env_variable": "TITLE"}`

func notesService(tag, port string, lines ...string) string {
	return strings.Replace(webService(append(lines,
		"container_name: mothership-proxy", "networks: [tipi_main_network]", "labels: {traefik.enable: true, mothership.topology: other}",
		`ports: ["127.0.0.1:`+port+`:8080"]`,
		"volumes: ['${APP_DATA_DIR}/data/notes:/data', '${APP_DATA_DIR}/data/conf:/conf:ro', '/etc/localtime:/etc/localtime:ro']",
		"environment: ['GREETING=${TITLE} for ${ADMIN}', 'URL=db://${SEED}${PHRASE}', 'OURS=${HOME}${WORK}$${secret.x}', PATH]")...), ":1\n", ":"+tag+"\n", 1)
}

func TestAnAppFromAStoreIsAddedUpdatedAndRolledBack(t *testing.T) {
	s, address := newAppStore(t), freePort(t)
	port := strings.TrimPrefix(address, "127.0.0.1:")
	for _, name := range []string{"apps/@/install.sh", "apps/@/update.sh", "apps/@/test.sh", "lib/common.sh"} {
		s.Write(s.own("up/"+name), "#!/bin/sh\necho ran >>\"$TRACE\"\n")
	}
	s.Write(s.own("up/apps/@/topology.yaml"), s.topologyText(app("rogue", "privileged: true")))
	s.Write(s.own("up/apps/@/data/conf/app.ini.template"), "admin={{ADMIN}} seed={{SEED}} {{HOME}}")
	s.offer("1", notesFields, notesService("1", port))
	s.follow()
	s.door(0, "search notes", "Keeps your notes")
	s.door(1, "add @", "--var ADMIN=VALUE: Admin (signs in first)")
	s.door(64, "add @ --var ADMIN=nobody", "ADMIN must be an email address")
	s.door(64, "add @ --var ADMN=a", `did you mean "ADMIN"`)
	add := func(status int, options ...string) string {
		return s.Expect(status, "mothership", append([]string{"add", s.word, "--var", "ADMIN=a@example.org"}, options...)...).String()
	}
	add(0, "--proxyRoute", "false")
	s.awaitPage(address, "1")

	seed, web := s.secret("SEED"), s.inspect("web-1")
	if !regexp.MustCompile(`^[0-9a-f]{20}$`).MatchString(seed) || strings.Contains(s.Read(s.own("config/@.json")), seed) {
		t.Errorf("the seed is %q, and the config %s", seed, s.Read(s.own("config/@.json")))
	}
	env := strings.Join(web.Config.Env, "\n") + "\n"
	harness.Contains(t, env, "GREETING=Our notes for a@example.org\n", "OURS=${secret.x}\n", "TZ=")
	if strings.Contains(env, seed) || strings.Contains(env, harness.Bin()) || web.Config.Labels["traefik.enable"] != "" {
		t.Errorf("its variables are %s, and its labels %v", env, web.Config.Labels)
	}
	if got := s.Read(s.data("data+conf/app.ini")); got != "admin=a@example.org seed="+seed+" {{HOME}}" {
		t.Errorf("its data starts with %q", got)
	}
	s.door(0, "set @ --var PHRASE=open-sesame")
	if strings.Contains(s.Read(s.own("config/@.json")), "sesame") || s.secret("PHRASE") != "open-sesame" {
		t.Error("the password is not kept as a secret")
	}

	// A new logo is no release, and a catalog does not make the store a repository with scripts.
	untouched := s.untouched("web-1")
	s.Write(s.own("up/apps/@/metadata/logo.jpg"), "new")
	s.Write("up/src/module-catalog.json", "{}")
	s.Publish("up")
	s.door(0, "update", "no change")
	untouched()

	s.Write(s.data("data+notes/rows"), "one")
	s.importImage("localhost/@:2")
	s.offer("2", notesFields+`, {"type": "random", "label": "Salt", "min": 6, "encoding": "base64", "env_variable": "SALT"}`, notesService("2", port))
	s.door(0, "update", "1 -> 2")
	s.awaitPage(address, "2")
	salt := s.secret("SALT")
	s.door(0, "secret rotate @ SALT")
	if rotated := s.secret("SALT"); s.secret("SEED") != seed || len(salt) != 8 || len(rotated) != 8 || rotated == salt {
		t.Errorf("the secrets are %q and %q", s.secret("SEED"), s.secret("SALT"))
	}

	s.importImage("localhost/@:3", "ENV DIE_AFTER=0", "ENV READY_AFTER=3600")
	s.sim.OnStart(s.own("localhost/@:3"), func(folders map[string]string) string {
		return fmt.Sprintln("damage:", os.WriteFile(filepath.Join(folders["/data"], "rows"), nil, 0o644))
	})
	s.offer("3", notesFields, notesService("3", port, "healthcheck: {test: [CMD, test, -e, /tmp/ready]}"))
	s.door(1, "update", "rolled back to version 2")
	s.awaitPage(address, "2")
	s.door(0, "container logs @ --failed", "damage: <nil>")
	if rows := s.Read(s.data("data+notes/rows")); rows != "one" {
		t.Errorf("the rows are %q", rows)
	}
	s.door(0, "set @ --var TITLE=Mine") // on the files of version 2
	harness.Contains(t, strings.Join(s.inspect("web-1").Config.Env, "\n"), "GREETING=Mine for")
	s.awaitPage(address, "2")
	links, _ := filepath.Glob(s.Path("*/common.sh"))
	more, _ := filepath.Glob(s.Path("home/*/common.sh"))
	if s.Read("trace") != "" || len(links)+len(more) > 0 {
		t.Errorf("the store's scripts have run (%q), or are linked: %v %v", s.Read("trace"), links, more)
	}
}

func TestAReleaseFromAStoreWaitsForConsentAndAnswers(t *testing.T) {
	s := newAppStore(t)
	s.offer("1", "", webService("cap_add: [net_admin]", "volumes: ['${APP_DATA_DIR}/data/db:/all/db']"))
	s.follow()
	s.door(1, "add @", "wants to use the kernel's capability NET_ADMIN", "--allow capability:NET_ADMIN")
	s.door(64, "add @ --allow all", "host-network")
	s.door(1, "add @ --allow capability:NET_ADMIN --var APP_DATA_DIR="+s.Dir, "holds other files")
	s.door(0, "add @ --allow capability:NET_ADMIN")
	s.Write(s.data("data+db/rows"), "one")

	id := s.inspect("web-1").ID
	const isolated = `"isolate":"strict"`
	harness.Contains(t, s.call("GET /networks/json"), isolated)
	s.door(0, "set @ --allow other-apps", "isolated: true -> false")
	s.door(1, "set @ --unset allow", "is undone too")
	harness.Contains(t, s.Read(s.own("config/@.json")), "other-apps")
	if networks := s.call("GET /networks/json"); strings.Contains(networks, isolated) || s.inspect("web-1").ID != id || s.address("web-1") == "" {
		t.Errorf("the networks are %s, and its container is %+v", networks, s.inspect("web-1"))
	}

	untouched := s.untouched("web-1")
	asking := webService("cap_add: [net_admin]", "privileged: true",
		"volumes: ['${APP_DATA_DIR}/data/db:/all/db', '${ROOT_FOLDER_HOST}/media/my films:/films:ro']")
	s.offer("2", "", asking)
	s.door(1, "update", "waits for your consent", "do all that root can")
	s.door(1, "update @ --force", "waits for your consent")
	s.door(1, "try @", "waits for your consent")
	untouched()
	waiting := s.problemOf(problem.UpdateFailed)
	harness.Contains(t, waiting.Next, "mothership set", "--allow privileged", "my films:ro")
	harness.Contains(t, s.Run("sh", "-c", waiting.Next).Stdout, "1 -> 2")
	if s.problemOf(problem.UpdateFailed) != nil {
		t.Fatalf("the consent has not installed the release: %+v", s.state())
	}

	// Leave to read is no leave to write, and none for where a link leads.
	untouched = s.untouched("web-1")
	s.offer("3", "", strings.Replace(asking, ":ro", "", 1))
	s.door(1, "update @", "read and change")
	s.offer("3", "", asking)
	s.remove("app-shared/media/my films")
	harness.Must(t, os.Symlink(s.Path("config"), s.Path("app-shared/media/my films")))
	s.door(1, "update @", "belongs to Mothership")
	untouched()
	s.door(1, "restart @", "now leads to "+s.Path("config"))
	s.remove("app-shared/media/my films")
	s.Write("app-shared/media/my films/one", "")
	s.door(0, "restart @")
	untouched = s.untouched("web-1")
	s.offer("3", "", asking+"    ports: ['5432:5432']\n")
	s.door(1, "update @", "--allow port:5432/tcp")

	// Data that a release would no longer find stops it, and so does a value that only the owner knows.
	const domain = `{"type": "fqdn", "label": "Mail domain", "required": true, "env_variable": "MAIL"}`
	s.offer("4", domain, webService("volumes: ['${APP_DATA_DIR}/data:/all']"))
	s.door(1, "update @", "--var MAIL=VALUE")
	untouched()
	s.door(0, "set @ --var MAIL=example.org --no-update")
	s.door(1, "update @", "lays its data out anew", s.data("data+db"), s.data("data/db"))
	s.Run("sh", "-ec", s.own("cd app-data/@; mkdir data; cp -a data+db data/db"))
	s.door(0, "update @ --start-empty", "2 -> 4")

	s.remove(s.own("up/apps/@"))
	s.Write("up/apps/README.md", "")
	s.Publish("up")
	s.door(1, "update @", "its store no longer has")
	s.door(0, "restart @")
}

func TestADryRunShowsAnAppWithoutAnswersOrPodman(t *testing.T) {
	needsSimulated(t)
	t.Parallel()
	s := appStore{&fixture{Site: harness.NewSite(t, ""), word: "notes"}}
	s.Write("up/apps/notes/data/app.env", "MODE=${TITLE}\n")
	s.offer("1", notesFields, `
x-runtipi: {schema_version: 2}
services:
  web:
    image: example/notes:1
    env_file: ${APP_DATA_DIR}/data/app.env
    x-runtipi: {is_main: true, internal_port: 3000}
    ports: ["2222:22"]
    devices: [/dev/dri]
    volumes: [/var/run/docker.sock:/var/run/docker.sock:ro, "/:/host:ro"]
  db: {image: "postgres:16", network_mode: host, security_opt: ["seccomp:unconfined"]}
`)
	s.follow()
	tree := func() string { return s.Run("sh", "-c", "find . -type f ! -path './home/.cache/*' | sort").Stdout }
	before := tree()
	said := strings.Join(strings.Fields(s.Run("mothership", "add", "notes", "--dry-run", "--domain", "notes.example.org").Stdout), " ")
	harness.Contains(t, said, "docker.io/example/notes:1", "docker.io/library/postgres:16", "SEED generated", "ADMIN required Admin (signs in first)",
		`TITLE default "Our notes"`, "https://notes.example.org", "2222/tcp", "device:/dev/dri", "host-network", "socket to control Podman", "unconfined",
		"path:/:ro to read /, WITH THE SITE'S", "port:2222/tcp")
	var preview struct {
		Ports []string
		Asks  []struct{ Allow string }
	}
	out := s.Run("mothership", "add", "./up/apps/notes", "--dry-run", "--json", "--proxyRoute", "false")
	harness.Must(t, json.Unmarshal([]byte(out.Stdout), &preview))
	if fmt.Sprint(preview.Ports) != "[2222/tcp 8123/tcp]" || strings.Contains(fmt.Sprint(preview.Asks), "8123") || tree() != before {
		t.Errorf("without a route it publishes %v; the files were\n%s\nand are\n%s", preview.Ports, before, tree())
	}

}

func TestAnAppFromAStoreGetsNothingOfOurs(t *testing.T) {
	needsSimulated(t)
	t.Parallel()
	s := appStore{&fixture{Site: harness.NewSite(t, ""), word: "notes"}}
	s.Write("config/private.env", "KEY=hunter2\n")
	private := s.Path("config/private.env")
	forged := "mothership${NONE}secret" + fmt.Sprintf("%xz", "HOME:-/etc")
	refusals := map[string]string{
		webService("env_file: " + private):                                         "only a file that it ships",
		webService("env_file: ../../../config/private.env"):                        "only a file that it ships",
		webService("env_file: linked.env"):                                         "symbolic link",
		webService("label_file: " + private):                                       "may not read other files",
		webService("extends: {file: " + private + ", service: x}"):                 "may not read other files",
		"x-a: &a {extends: {file: /x, service: x}}\n" + webService("<<: *a"):       "may not read other files",
		webService() + "include: [" + private + "]":                                "may not read other files",
		webService() + "secrets: {a: {file: " + private + "}}":                     "may not read files",
		webService() + "configs: {a: {environment: HOME}}":                         "may not read our environment",
		webService("security_opt: ['seccomp=" + private + "']"):                    "may not read files",
		webService(`environment: {A: "\0secret:` + private + `#\0"}`):              "NUL",
		webService("volumes: ['/srv/" + forged + ":/x']"):                          "imitates",
		webService("volumes: [{type: bind, source: '/srv:snapshot', target: /x}]"): "has a colon",
		webService("build: ."):                                                     "is not built here",
		webService("volumes: ['${APP_DATA_DIR}/../../config:/x']"):                 "belongs to Mothership",
		webService("volumes: ['${APP_DATA_DIR}/../other/data:/x']"):                "another app",
		webService("volumes: ['" + s.Path("config/.state/secrets") + ":/x:ro']"):   "belongs to Mothership",
		webService("volumes: ['" + s.Path("mothership.toml") + ":/x:ro']"):         "belongs to Mothership",
		webService("volumes: ['../other:/x']"):                                     "not mounted from the store",
		webService("volumes: ['${ROOT_FOLDER_HOST}/app-data/other:/x']"):           "another app's",
		webService("volumes_from: ['container:other']"):                            "another container's data",
		webService("network_mode: ${NONE:-container:other}"):                       "another module's",
		webService("ipc: container:other"):                                         "may not have this key",
		webService() + "volumes: {a: {name: other-data}}":                          "another module's",
		webService() + "volumes: {a: {driver_opts: {o: bind, device: /}}}":         "may not have this key",
		webService() + "networks: {default: {external: true}}":                     "another module's",
		"services: {web: {image: localhost/mothership-kept:1}}":                    "another module's",
		"services: {web: {image: \"\\e[2J\"}}":                                     "not the name of an image",
	}
	want := map[string]string{"seeded": "symbolic link", "described": "symbolic link", "composed": "symbolic link", "bare": "docker-compose.yml"}
	write := func(name, compose string) {
		s.Write("up/apps/"+name+"/config.json", `{"version": "1", "dependsOn": [], "short_desc": "a\u001b[2Jb"}`)
		s.Write("up/apps/"+name+"/docker-compose.yml", s.own(compose))
		harness.Must(t, os.Symlink(private, s.Path("up/apps/"+name+"/linked.env")))
	}
	for name := range want {
		write(name, webService())
	}
	s.Run("sh", "-ec", `cd up/apps; ln -s "$WORK/config" seeded/data; ln -sf "$0" described/config.json; ln -sf "$0" composed/docker-compose.yml
		rm bare/docker-compose.yml`, private)
	for compose, reason := range refusals {
		name := fmt.Sprint("app", len(want))
		want[name] = reason
		write(name, compose)
	}
	s.Publish("up")
	s.follow()
	said := s.Run("mothership", "search").String()
	for name, reason := range want {
		out := s.Try("mothership", "add", name, "--dry-run")
		if said += out.String(); out.Status != 1 || !strings.Contains(out.Stderr, reason) {
			t.Errorf("%s\nwant %q, got %s", s.Read("up/apps/"+name+"/docker-compose.yml"), reason, out)
		}
	}
	if strings.Contains(said, "hunter2") || strings.Contains(said, "\x1b") {
		t.Errorf("%q", said)
	}
}

func TestAddAsksForAnAppsFieldsAtATerminal(t *testing.T) {
	s := newAppStore(t)
	s.offer("1", strings.Replace(notesFields, `"min": 8,`, `"required": true,`, 1), webService("privileged: true", "environment: [ADMIN, PHRASE]"))
	s.follow()
	terminal, hangUp := harness.Terminal(t, "nobody\na@example.org\nopen-sesame\nopen-sesame\ny\n")
	defer hangUp()
	add := s.Command("mothership", "add", s.word)
	add.Stdin = terminal
	harness.Contains(t, harness.Capture(t, add).String(), "Admin (signs in first):", "must be an email address", "Its phrase", "Allow that?", "installed")
	harness.Contains(t, s.Read(s.own("config/@.json")), "a@example.org", `"privileged"`)
	if s.secret("PHRASE") != "open-sesame" {
		t.Error("the password is not the one that was typed")
	}
}
