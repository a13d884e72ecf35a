package podman

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"mothership/tests/harness"
)

// common gives each service the folder in which it notes its turn. The variable is for the shell, so Compose needs two dollars.
const common = `x-app: &app {image: "localhost/@:1", volumes: [./seen:/seen], stop_grace_period: 0s, restart: always}
x-note: &note [sh, -c, "echo $$TAG >>/seen/order; exec /bin/entry"]
`

const tiers = common + `services:
  db:
    <<: *app
    command: [sh, -c, "sleep 0.3; echo db >>/seen/order; exec /bin/entry"]
    environment: {TAG: db}
    healthcheck: {test: [CMD, test, -e, /tmp/ready], interval: 1s, retries: 1000}
    networks: {back: {ipv4_address: 10.93.SUBNET.5, aliases: [store]}}
  migrate:
    <<: *app
    restart: "no"
    command: [sh, -c, "until wget -qO- db:8080; do sleep 0.05; done; sleep 0.3; echo migrate >>/seen/order; exit ${STATUS:-0}"]
    depends_on: {db: {condition: service_healthy}}
    networks: [back]
  web:
    <<: *app
    command: *note
    container_name: @-web
    depends_on: {migrate: {condition: service_completed_successfully}, db: {condition: service_started, restart: true}}
    env_file: web.env
    environment: [TAG=web, "URL=db://u:${DB_PASSWORD}\x40db", "PRICE=$$5 ${UNSET:-none}", GREETING]
    volumes: [./seen:/seen, data:/data, ./web.env:/etc/web.env:ro]
    secrets: [licence]
    configs: [{source: motd, target: /etc/motd}]
    networks: {back: {ipv4_address: 10.93.SUBNET.6}}
    logging: {options: {max-size: 1m}}
  sidecar: {<<: *app, command: [sleep, 1d], network_mode: "service:web"}
volumes: {data: }
networks: {back: {ipam: {config: [{subnet: 10.93.SUBNET.0/24}]}}}
secrets: {licence: {file: licence.txt}}
configs: {motd: {file: web.env}}
`

// gateway's check needs the service that depends on it.
const gateway = common + `services:
  gateway:
    <<: *app
    networks: [default, shared]
    healthcheck: {test: "wget -qO- web:8080", interval: 1s, retries: 1000}
  web: {<<: *app, container_name: @-web, command: *note, environment: {TAG: web}, depends_on: [gateway]}
networks: {shared: {external: true, name: @-shared}}
`

// composeUp runs Compose to its end. Without systemd Podman runs no health check, so this does.
func (s composeShop) composeUp() harness.Output {
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
				s.request("GET", "/containers/@-db-1/healthcheck", nil)
			}
		}
	}()
	return s.underCompose("up --detach")
}

// observe asks the containers what they see.
func (s composeShop) observe(questions map[string]string) string {
	var seen []string
	for id, question := range questions {
		s.awaitRunning(id)
		seen = append(seen, id+": "+s.inside(id, s.own(question)))
		for _, mount := range s.inspect(id).Mounts {
			if mount.RW {
				seen = append(seen, fmt.Sprintln(id, "writes", mount.Source, mount.Destination))
			}
		}
	}
	slices.Sort(seen)
	return strings.Join(seen, "") + "order: " + s.Read(s.own("@/seen/order"))
}

func TestAProjectRunsAsUnderCompose(t *testing.T) {
	needsReal(t)
	const serves, addresses = "until wget -qO- 127.0.0.1:8080 2>/dev/null; do sleep 0.05; done; ", "busybox ip -4 addr | busybox grep -o 'inet [0-9./]*'; "
	for name, project := range map[string]struct {
		text, variables, failure string
		questions                map[string]string
		want                     []string
	}{
		"tiers": {text: tiers, questions: map[string]string{
			"web": serves + addresses + `wget -qO- db:8080 store:8080 @-db-1:8080; echo "$URL|$PRICE|$GREETING|$MODE"
				cat /run/secrets/licence /etc/motd /etc/web.env; touch /etc/web.env 2>&1; true`,
			"sidecar-1": serves + addresses,
		}, want: []string{"db\nmigrate\nweb\n", "db://u:hush-one\x40db|$5 none|hello|a b", ".6/24", "licensed", "Read-only"}},
		"a job that fails": {text: tiers, variables: "STATUS=3\n", failure: " 3", want: []string{"order: db\nmigrate\n"}},
		"a gateway that needs its dependant": {text: gateway, questions: map[string]string{
			"web": serves, "gateway-1": "until wget -qO- web:8080 2>/dev/null; do sleep 0.05; done; busybox ip -4 addr | busybox grep -c inet",
		}, want: []string{"gateway-1: web\n3\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newComposeShop(t, "0s")
			number, _ := strconv.Atoi(strings.Trim(s.word, "tx"))
			s.put("compose.yaml", strings.ReplaceAll(project.text, "SUBNET", fmt.Sprint(number%256)))
			s.put(".env", s.Read(s.own("@/.env"))+project.variables)
			s.put("web.env", "MODE='a b'\nTAG=overridden\n")
			s.put("licence.txt", "licensed\n")
			s.cli("network", "create", s.own("@-shared"))
			run := func(up func() harness.Output) string {
				s.put("seen/order", "")
				if out := up(); (out.Status != 0) != (project.failure != "") || !strings.Contains(out.Stderr, project.failure) {
					t.Fatal(out)
				}
				return s.observe(project.questions)
			}
			theirs := run(s.composeUp)
			if out := s.underCompose("down --volumes"); out.Status != 0 {
				t.Fatal(out)
			}
			ours := run(func() harness.Output { return s.Try("mothership", "add", "./"+s.word) })
			if harness.Contains(t, ours, project.want...); ours != theirs {
				t.Errorf("under Compose:\n%s\nhere:\n%s", theirs, ours)
			}
		})
	}
}

const postgresProject = `x-client: &client
  image: IMAGE
  stop_grace_period: 0s
  environment: {DATABASE_URL: "postgres://shop:${DB_PASSWORD}\x40db/shop"}
services:
  db:
    image: IMAGE
    restart: always
    environment: {POSTGRES_USER: shop, POSTGRES_DB: shop, POSTGRES_PASSWORD: "${DB_PASSWORD}"}
    healthcheck: {test: "pg_isready -h 127.0.0.1", interval: 1s, retries: 1000}
    volumes: [data:/var/lib/postgresql/data]
  migrate:
    <<: *client
    command: [sh, -c, 'psql "$$DATABASE_URL" -v ON_ERROR_STOP=1 MIGRATION']
    depends_on: {db: {condition: service_healthy}}
  web:
    <<: *client
    restart: always
    command: [sleep, 1d]
    depends_on: {migrate: {condition: service_completed_successfully}}
volumes: {data: }
`

func TestPostgreSQLMovesOverFromComposeAndKeepsItsRows(t *testing.T) {
	needsReal(t)
	s := newComposeShop(t, "0s")
	_, major := postgres()
	image := strings.TrimSuffix(s.startWatchedRegistry().repository, "shop") + "postgres:" + major
	s.importPostgres(s.own("localhost/@-pg:1"), major)
	s.cli("push", "-q", s.own("localhost/@-pg:1"), image)
	s.cli("rmi", s.own("localhost/@-pg:1"))
	release := func(migration string) {
		s.put("compose.yaml", strings.NewReplacer("IMAGE", image, "MIGRATION", migration).Replace(postgresProject))
	}
	sql := func(text string) string {
		return strings.TrimSpace(s.inside("web-1", `psql "$DATABASE_URL" -qAtc "`+text+`"`))
	}
	has := func(want string) {
		t.Helper()
		if rows := sql("SELECT * FROM orders"); rows != want {
			t.Fatalf("the orders are %q, and not %q", rows, want)
		}
	}
	release(`-c "CREATE TABLE IF NOT EXISTS orders (id int)"`)
	if out := s.composeUp(); out.Status != 0 {
		t.Fatal(out)
	}
	sql("INSERT INTO orders VALUES (7)")
	s.says(0, "mothership add @/compose.yaml")
	has("7")
	s.says(0, "update-tappaas run", "no change")

	release(`-c "DELETE FROM orders" -c "SELECT mistake"`)
	s.says(1, "update-tappaas run", "rolled back")
	has("7")
	release(`-c "ALTER TABLE orders ADD IF NOT EXISTS paid bool DEFAULT true"`)
	s.put(".env", "DB_PASSWORD=hush-two\n") // under Compose, PostgreSQL would keep the old one
	s.says(0, "update-tappaas run")
	harness.Contains(t, s.inside("web-1", "echo $DATABASE_URL"), "hush-two")
	has("7|t")

	s.setUpBackups(s.Path("repository"))
	s.says(0, "mothership backup run")
	sql("DELETE FROM orders")
	harness.Must(t, os.RemoveAll(s.Path(s.word)))
	s.says(0, "mothership restore @ --yes")
	has("7|t")
}

// BenchmarkComposeNight times a night without a change over 30 modules, against Compose in each of 30 projects like them.
func BenchmarkComposeNight(b *testing.B) {
	needsReal(b)
	const projects = 30
	f := newFixture(b, `settle = "0s"`)
	f.Env = append(f.Env, "DOCKER_HOST=unix://"+f.socket)
	defer f.wipe()
	compose := func() (sum time.Duration) {
		for i := range projects {
			sum += f.Time("docker-compose", "--project-directory", fmt.Sprint("theirs", i), "up", "--detach")
		}
		return sum
	}
	for i := range projects {
		for _, dir := range []string{fmt.Sprint("ours", i), fmt.Sprint("theirs", i)} {
			f.Write(dir+"/.env", "DB_PASSWORD=hush-one\n")
			f.Write(dir+"/compose.yaml", f.own(`x-app: &app {image: "localhost/@:1", restart: always, environment: {DB_PASSWORD: "${DB_PASSWORD}"}}
services:
  db: {<<: *app, volumes: [data:/data]}
  web: {<<: *app, depends_on: [db]}
volumes: {data: }`))
		}
		f.Run("mothership", "add", fmt.Sprint("./ours", i))
	}
	night := func() time.Duration { return f.Time("update-tappaas", "run") }
	race(1, night, compose)
	times := race(5, night, compose)
	b.ReportMetric(harness.Ratio(times[1], times[0]), "x-faster-than-compose")
	b.ReportMetric(times[0].Seconds(), "s")
}
