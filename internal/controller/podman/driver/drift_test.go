package driver

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"mothership/internal/controller/podman/api"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// If this fails, an upgrade of Mothership would replace every container of every site.
func TestTheHashesOfASpecNeverChange(t *testing.T) {
	const golden = `{"capDrop":"10a4d6112c96","command":"915add97ac47","env.A":"8afefb8d8770","env.B":"3ddbe303449c","memory":"fa8184a3d75e","mounts":"2b48a62e2990","networks":"d06f832717f4","ports":"6bf7d188f3bb"}`
	for _, spec := range []string{
		`{name: a, image: i, env: {A: 1, B: two}, ports: {80: 8080, 53/udp: 53}, memory: 64m, capDrop: [ALL], command: [run], volumeMounts: {v: /data}}`,
		`{volumeMounts: {/data/: v}, command: [run], capDrop: [all], memory: 65536k, ports: {53/udp: "53", 80/tcp: 8080}, env: {B: two, A: "1"}, image: i, name: a,
		  readOnly: false, stopTimeout: 10s, labels: {}, capAdd: [], cpus: 0, followTag: true, health: {tcp: 80}}`,
	} {
		path := filepath.Join(t.TempDir(), "t.yaml")
		text := fmt.Sprintf("desiredState: {namespace: n, name: t}\nnodes: {v: {type: 'container:volume', spec: {name: v}}, a: {type: 'container:app', spec: %s}}", spec)
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		g, found := topology.Load(path, nil)
		specs, err := store.Specs(g)
		if len(found) > 0 || err != nil {
			t.Fatal(found, err)
		}
		if got, _ := json.Marshal(fieldHashes("key", specs["a"])); string(got) != golden {
			t.Errorf("got %s", got)
		}
	}
}

func TestTheMajorVersionOfAnImage(t *testing.T) {
	for reference, want := range map[string]int{
		"postgres:16": 16, "docker.io/library/postgres:9.6-alpine": 9, "pgvector/pgvector:pg17": 17, "timescaledb:2.14-pg15": 15,
		"postgres:latest": 0, "localhost/postgres:2": 0, "postgres:2024": 0, "shop:16": 0,
	} {
		if got := imageMajor(reference, &api.Image{}); got != want {
			t.Errorf("%s: got %d, want %d", reference, got, want)
		}
	}
}
