package driver

import (
	"fmt"
	"strings"
	"testing"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/workload/history"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

func TestDiffOfAContainer(t *testing.T) {
	type scene struct {
		*Driver
		live *api.Container
	}
	for want, change := range map[string]func(scene){
		" []":                               func(scene) {},
		"update [state: exited -> running]": func(s scene) { s.live.State = "exited" },
		"update [restart]":                  func(s scene) { s.Restart["web"] = "restart" },
		"replace [image: old -> shop]":      func(s scene) { s.live.Image, s.live.ImageID = "old", "0" },
		"replace [image: shop has moved":    func(s scene) { s.live.ImageID = "0" },
		"replace [env.A: changed]":          func(s scene) { s.hashes["web"]["env.A"] = "2" },
		"replace [env.A: removed]":          func(s scene) { delete(s.hashes["web"], "env.A") },
		"replace [user: added]":             func(s scene) { s.hashes["web"]["user"] = "1" },
		"replace [networks: [other] -> []]": func(s scene) { s.live.Networks = []string{"other"} },
		"replace [it was recreated":         func(s scene) { s.live.ID = "another" },
		"manual [volume data has vanished":  func(s scene) { s.Specs["web"].DataVolume, s.Record.Volumes["data"] = "data", store.Volume{} },
	} {
		record := &store.Record{Name: "t", Containers: map[string]store.Container{"web": {ID: "id"}}, Volumes: map[string]store.Volume{}}
		d, err := (&Topology{State: store.State{Record: record, Journal: new(history.Journal)}}).NewDriver(engine.Graph{Nodes: []engine.Node{
			engine.NewNode(topology.KindContainer, "web", topology.Container{Image: "shop", ImageID: "1"}),
		}})
		if err != nil {
			t.Fatal(err)
		}
		d.hashes = map[string]map[string]string{"web": {"env.A": "1"}}
		live := &object{Owner: "t"}
		c := &live.State
		c.ID, c.Image, c.ImageID, c.State, c.Labels = "id", "shop", "1", "running", map[string]string{label.Spec: `{"env.A": "1"}`}
		change(scene{d, c})
		diff := d.diffContainer("web", live)
		if got := fmt.Sprint(diff.Action, " ", diff.Changes); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
