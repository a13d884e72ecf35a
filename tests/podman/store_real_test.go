package podman

import (
	"fmt"
	"strings"
	"testing"
)

// ordersApp lists its database's rows on its page. With DAMAGE, it deletes them and fails.
const ordersApp = `#!/bin/sh -e
[ -z "$DAMAGE" ] || { psql -c 'DELETE FROM orders'; rm /files/receipt; exit 1; }
psql -c 'CREATE TABLE IF NOT EXISTS orders (id int)'
mkdir -p /tmp/www/cgi-bin
printf '#!/bin/sh\necho; echo $VERSION $URL $(psql -qAtc "SELECT count(*) FROM orders") $(cat /files/receipt)\n' >/tmp/www/cgi-bin/orders
chmod +x /tmp/www/cgi-bin/orders
trap exit INT TERM
httpd -f -p 8080 -h /tmp/www & wait
`

const ordersCompose = `
services:
  web:
    image: REGISTRY/shop:TAG
    container_name: orders
    user: "1234"
    command: [/start.sh]
    depends_on: [store-db]
    environment: {PGHOST: orders-db, PGUSER: u, PGDATABASE: d, PGPASSWORD: "${DB_PASSWORD}", URL: "${APP_PROTOCOL}://${APP_DOMAIN}"}
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:8080/cgi-bin/orders"]}
    volumes: ["${APP_DATA_DIR}/data/files:/files", "${APP_DATA_DIR}/data/start.sh:/start.sh:ro"]
    ports: ["${APP_PORT}:8080"]
    networks: [tipi_main_network]
    labels: {traefik.enable: true, traefik.http.routers.orders.rule: "Host(bank.example.org)"}
  store-db:
    image: REGISTRY/postgres:1
    container_name: orders-db
    user: "0"
    command: [sh, -c, "chown 70:70 $$PGDATA; exec su postgres -c 'exec /bin/entry postgres'"]
    environment: {POSTGRES_USER: u, POSTGRES_DB: d, POSTGRES_PASSWORD: "${DB_PASSWORD}"}
    volumes: ["${APP_DATA_DIR}/data/db:/var/lib/postgresql/data"]
    networks: [tipi_main_network]
`

func TestAnAppFromAStoreWithPostgreSQLBehindTheProxy(t *testing.T) {
	needsCaddy(t)
	r := newRouted(t, "")
	s, registry := appStore{r.fixture}, strings.TrimSuffix(r.startWatchedRegistry().repository, "/shop")
	archive, major := postgres()
	base := s.own("localhost/@:base")
	s.importArchive(base, archive, "STOPSIGNAL SIGINT", `CMD ["/bin/sh"]`)
	s.cli("create", "--name", s.own("@-base"), base)
	t.Cleanup(func() { s.cli("rm", s.own("@-base")) })
	push := func(name string, changes ...string) { // the images share their large layer
		local, commit := s.own("localhost/@:draft"), []string{"commit", "-q"}
		for _, change := range changes {
			commit = append(commit, "--change", change)
		}
		s.cli(append(commit, s.own("@-base"), local)...)
		s.cli("push", "-q", "--compression-level", "1", local, registry+"/"+name)
		s.cli("rmi", local)
	}
	offer := func(version string, changes ...string) {
		push("shop:"+version, append(changes, "ENV VERSION="+version)...)
		s.offer(version, `{"type": "random", "label": "Database password", "env_variable": "DB_PASSWORD"}`,
			strings.NewReplacer("REGISTRY", registry, "TAG", version).Replace(ordersCompose))
	}
	serves := func(version string) {
		t.Helper()
		r.gets(inside, "https://orders.example.org/cgi-bin/orders", fmt.Sprintf("200 %s https://orders.example.org 1000 paid", version))
	}
	push("postgres:1", "ENV PGDATA=/var/lib/postgresql/data", "ENV PG_MAJOR="+major)
	s.Write(s.own("up/apps/@/data/start.sh"), ordersApp)
	offer("1")
	s.follow()
	s.door(1, "add @", "give --domain")
	s.door(0, "add @ --domain orders.example.org")
	s.inside("web-1", "psql -c 'INSERT INTO orders SELECT generate_series(1, 1000)'; echo paid >/files/receipt")
	r.trustOwnCA()
	serves("1")
	r.gets(outside, "https://orders.example.org/", "403")
	if ports := s.inspect("web-1").HostConfig.PortBindings; len(ports) > 0 {
		t.Errorf("it publishes %v", ports)
	}

	offer("2")
	s.door(0, "update @", "1 -> 2")
	serves("2")
	offer("3", "ENV DAMAGE=1")
	s.door(2, "update @", "rolled back to version 2")
	s.door(0, "container logs @ --failed", "DELETE 1000")
	serves("2")

	s.setUpBackups("repo")
	s.door(0, "backup run", s.own("@: backed up"))
	s.inside("web-1", "psql -c 'DELETE FROM orders'; rm /files/receipt")
	s.door(0, "restore @ --yes")
	serves("2")
}
