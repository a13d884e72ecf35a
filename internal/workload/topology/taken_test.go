package topology

import (
	"testing"

	"mothership/internal/engine"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
)

func TestATakenImageHoldsUntilTheReleaseMovesOn(t *testing.T) {
	for _, c := range []struct {
		taken, then, now string
		holds            bool
	}{
		{"latest@sha256:a", "latest", "latest", true},
		{"latest@sha256:a", "latest", "2.0", false},
		{"latest@sha256:a", "latest@sha256:b", "latest@sha256:c", false},
		{"latest@sha256:a", "1.0", "1.0", true},
		{"edge", "1.0", "2.0", false},
		{"1.2", "1.0", "1.1", true},
		{"1.2", "1.0", "1.3", false},
		{"1.2", "1.0", "latest", false},
		{"1.2", "1.0", "1.2-alpine", false},
		{"1.2@sha256:a", "1.0", "1.2", true},
	} {
		if got := (choice{"app:" + c.taken, "app:" + c.then}).holds("app:" + c.now); got != c.holds {
			t.Errorf("%+v", c)
		}
	}
}

func TestAChoiceThatHasLapsedDoesNotComeBack(t *testing.T) {
	m := module.Module{Name: "shop", Doc: jsondoc.New(), Fields: jsondoc.New()}
	TakeImage(m.Fields, engine.Graph{}, "web", &Container{Image: "app:latest"}, "app:latest@sha256:a")
	for _, step := range [][2]string{{"app:latest", "app:latest@sha256:a"}, {"app:2.0", "app:2.0"}, {"app:latest", "app:latest"}} {
		release := engine.Graph{Labels: map[string]string{}, Nodes: []engine.Node{engine.NewNode(KindContainer, "web", Container{Image: step[0]})}}
		g, err := withTakenImages(release, m)
		specs, _ := SpecsOf[*Container](g, KindContainer)
		if err != nil || specs["web"].Image != step[1] {
			t.Fatalf("the release %s runs %s: %v", step[0], specs["web"].Image, err)
		}
		if m, err = WithoutLapsedImages(m, g); err != nil {
			t.Fatal(err)
		}
	}
}
