package kubernetes

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"mothership/internal/site/problem"
	"mothership/internal/status"
	"mothership/tests/harness"
)

// A shop is a site with a module that keeps rows in a volume, and whose key is generated.
type shop struct {
	cluster
	runtime string
}

func newShop(t *testing.T, runtime string) shop {
	s := shop{withNodes(t), runtime}
	s.Write("mothership.toml", s.Read("mothership.toml")+fmt.Sprintf("[backup]\nimage = %q\n", push(t, "restic:1", "/bin/restic", program(t, "restic"))))
	s.release(1, "")
	s.says(0, "site repository add "+s.Path("up")+" --name modules")
	s.says(0, "add shop")
	s.exec("echo one >/data/rows; ln /data/rows /data/link; chown 12:34 /data/rows; chmod 640 /data/rows; echo $KEY >/data/key")
	return s
}

// release publishes a version, whose image runs a script before it serves.
func (s shop) release(version int, script string) {
	start := fmt.Sprintf("#!/bin/sh\necho started %d\n%s\ntrap exit TERM\nhttpd -f -p 8080 -h /data & wait\n", version, script)
	image := push(s.T, fmt.Sprint(s.namespace, ":", version), "/bin/start", []byte(start))
	s.Write("up/src/module-catalog.json", `{"applicationModules": [{"moduleName": "shop", "moduleJson": "shop/shop.json"}]}`)
	s.Write("up/shop/shop.json", fmt.Sprintf(`{"version": "%d", "dependsOn": ["%s:topology"]}`, version, s.runtime))
	s.Write("up/shop/topology.yaml", fmt.Sprintf(`desiredState: {namespace: demo, name: shop}
nodes:
  data: {type: "container:volume", spec: {name: %[1]s-data}}
  net: {type: "container:network", spec: {name: %[1]s}}
  web:
    type: "container:app"
    dependsOn: [data, net]
    spec: {name: %[1]s-web, image: %[2]q, volumeMounts: {%[1]s-data: /data}, env: {KEY: {generate: key}}, health: {tcp: 8080}}
`, s.namespace, image))
	s.Publish("up")
}

func (s shop) exec(script string) string {
	s.T.Helper()
	return strings.Join(strings.Fields(s.Run("mothership", "exec", "shop", "--", "sh", "-ec", script).Stdout), " ")
}

// is requires the version that runs, the rows with their owner, mode and link, and the key that the data was written with.
func (s shop) is(version int, rows string) {
	s.T.Helper()
	want := fmt.Sprintf("%s 12:34 640 2 echo started %d", rows, version)
	if got := s.exec(`test "$KEY" = "$(cat /data/key)"; cat /data/rows; stat -c '%u:%g %a %h' /data/rows; busybox grep started /bin/start`); got != want {
		s.T.Fatalf("it has %q, want %q", got, want)
	}
}

func (s shop) setUpBackups() {
	sheet := s.Run("mothership", "backup", "init", "repo").Stdout
	s.Write("password.txt", regexp.MustCompile(`Password: (\S+)`).FindStringSubmatch(sheet)[1])
}

func (c cluster) problemOf(kind problem.Kind) *problem.Problem {
	var now status.Status
	harness.Must(c.T, json.Unmarshal([]byte(c.Try("mothership", "status", "--json").Stdout), &now))
	for _, p := range now.Problems {
		if p.Kind == kind {
			return &p
		}
	}
	return nil
}

// remedies runs the remedy of a problem, which must then be over.
func (c cluster) remedies(kind problem.Kind) {
	c.T.Helper()
	p := c.problemOf(kind)
	if p == nil {
		c.T.Errorf("there is no problem %s", kind)
		return
	}
	c.Run("sh", "-c", p.Next)
	if p = c.problemOf(kind); p != nil {
		c.T.Fatalf("it stays: %+v", p)
	}
}

const migratesAndDies = "echo migrated >/data/rows; echo the key $KEY is refused; exit 3"

// onBothRuntimes tells one story on each runtime.
func onBothRuntimes(t *testing.T, story func(shop)) {
	t.Parallel()
	for _, runtime := range []string{"podman", "kubernetes"} {
		t.Run(runtime, func(t *testing.T) { story(newShop(t, runtime)) })
	}
}
