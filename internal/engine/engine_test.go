package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"mothership/internal/cli/progress"
	"mothership/tests/seeded"
)

// world is a system whose objects are a text each.
type world struct {
	mu            sync.Mutex
	objects       map[string]Object[string]
	failing       map[string]error
	takes         map[string]time.Duration
	log           []string
	running, peak int
}

func newWorld() *world {
	return &world{objects: map[string]Object[string]{}, failing: map[string]error{}}
}

func (w *world) Kinds() []string      { return []string{"thing"} }
func (w *world) Locks(Graph) []string { return nil }
func (w *world) Observe(context.Context, Graph) ([]Object[string], error) {
	return slices.Collect(maps.Values(w.objects)), w.failing["observe"]
}

func (w *world) Diff(node Node, live *Object[string]) Diff {
	switch {
	case live == nil:
		return Diff{Action: Create}
	case live.State != string(node.Spec):
		return Diff{Action: Update}
	}
	return Diff{}
}

func (w *world) Do(_ context.Context, work Work[string]) error {
	w.mu.Lock()
	w.running++
	w.peak = max(w.peak, w.running)
	w.mu.Unlock()
	time.Sleep(w.takes[work.Name])
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running--
	w.log = append(w.log, work.Name)
	if err := w.failing[work.Name]; err != nil {
		return err
	}
	if delete(w.objects, work.Name); work.Action != Delete {
		object := Object[string]{Key: work.Node.Key(), Owner: work.Node.Owner, State: string(work.Node.Spec)}
		for _, need := range work.Node.Needs {
			object.Needs = append(object.Needs, Key{"thing", need})
		}
		w.objects[work.Name] = object
	}
	return nil
}

func (w *world) apply(t interface{ Fatal(...any) }, g Graph, adopt bool, options Options) Result {
	plan, err := NewPlan[string](context.Background(), nil, w, Request{Graph: g, Adopt: adopt})
	if err != nil {
		t.Fatal(err)
	}
	w.log, options.Log = nil, progress.New(io.Discard)
	return plan.Apply(context.Background(), options)
}

func thing(name string, needs ...string) Node {
	return Node{ID: name, Kind: "thing", Name: name, Needs: needs}
}

func drawGraph(t *rapid.T) Graph {
	var nodes []Node
	for i := range rapid.IntRange(0, 15).Draw(t, "size") {
		node := thing(fmt.Sprint("n", i))
		node.Spec = []byte(rapid.SampledFrom([]string{"1", "2"}).Draw(t, "spec"))
		for _, earlier := range nodes {
			if rapid.IntRange(0, 3).Draw(t, "edge") == 0 {
				node.Needs = append(node.Needs, earlier.ID)
			}
		}
		nodes = append(nodes, node)
	}
	return Graph{Name: "g", Nodes: rapid.Permutation(nodes).Draw(t, "order")}
}

func TestOrderIsRespectedAndASecondPlanIsEmpty(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		w, jobs := newWorld(), rapid.IntRange(1, 4).Draw(t, "jobs")
		w.objects["foreign"] = Object[string]{Key: Key{"thing", "foreign"}}
		w.objects["data"] = Object[string]{Key: Key{"thing", "data"}, Owner: "g", Keep: true}
		for _, g := range []Graph{drawGraph(t), drawGraph(t), {Name: "g"}} {
			before := maps.Clone(w.objects)
			if result := w.apply(t, g, false, Options{Jobs: jobs}); !result.OK() || len(w.objects) != len(g.Nodes)+2 || w.peak > jobs {
				t.Fatalf("%+v, with %d at once", result, w.peak)
			}
			for _, node := range g.Nodes {
				for _, need := range node.Needs {
					if at := slices.Index(w.log, node.ID); at >= 0 && slices.Index(w.log, need) > at {
						t.Fatalf("%s came before %s", node.ID, need)
					}
				}
			}
			for name, object := range before {
				for _, need := range object.Needs {
					if _, stays := w.objects[need.Name]; !stays && slices.Index(w.log, need.Name) < slices.Index(w.log, name) {
						t.Fatalf("%s was deleted before %s", need.Name, name)
					}
				}
			}
			if again := w.apply(t, g, false, Options{}); len(again.Steps) > 0 {
				t.Fatalf("the second plan is %+v", again.Steps)
			}
		}
	})
}

func TestAFailureBlocksOnlyItsDependants(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		w, g := newWorld(), drawGraph(t)
		nodes, _, _ := g.Sorted()
		want := map[string]Status{}
		for _, node := range nodes {
			if want[node.ID] = Done; rapid.IntRange(0, 4).Draw(t, "fails") == 0 {
				want[node.ID], w.failing[node.ID] = Failed, PermanentFault("test", errors.New("no"))
			}
			if slices.ContainsFunc(node.Needs, func(need string) bool { return want[need] != Done }) {
				want[node.ID] = Blocked
			}
		}
		for _, step := range w.apply(t, g, false, Options{}).Steps {
			if step.Status != want[step.ID] || slices.Contains(w.log, step.ID) == (step.Status == Blocked) {
				t.Fatalf("%+v, want %s", step, want[step.ID])
			}
			delete(want, step.ID)
		}
		if len(want) > 0 {
			t.Fatalf("no step for %v", want)
		}
	})
}

func TestAStepWaitsForItsOwnNeedsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.takes = map[string]time.Duration{"slow": time.Hour}
		w.apply(t, Graph{Name: "g", Nodes: []Node{thing("slow"), thing("a"), thing("b", "a"), thing("c", "b")}}, false, Options{})
		if got := strings.Join(w.log, " "); got != "a b c slow" {
			t.Error(got)
		}
	})
}

func TestOnlyTransientFaultsAreRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for err, tries := range map[error]int{errors.New("timeout"): 6, PermanentFault("x", io.EOF): 1, FinalFault("x", io.EOF): 1} {
			w, start := newWorld(), time.Now()
			w.failing["a"] = err
			w.objects["old"] = Object[string]{Key: Key{"thing", "old"}, Owner: "g"}
			w.apply(t, Graph{Name: "g", Nodes: []Node{thing("a")}}, false, Options{})
			if len(w.log) != tries || tries > 1 && time.Since(start) != 15*time.Second || len(w.objects) != 1 {
				t.Errorf("%v: %v in %s, leaving %v", err, w.log, time.Since(start), w.objects)
			}
		}
	})
}

func TestWhatIsNotOursIsLeftAlone(t *testing.T) {
	w, g := newWorld(), Graph{Name: "g", Nodes: []Node{thing("foreign"), thing("theirs"), thing("user", "foreign")}}
	w.objects["foreign"], w.objects["theirs"] = Object[string]{Key: Key{"thing", "foreign"}}, Object[string]{Key: Key{"thing", "theirs"}, Owner: "other"}
	if result := w.apply(t, g, false, Options{}); len(w.log) > 0 || len(result.Problems()) != 2 {
		t.Errorf("%+v", result)
	}
	if w.apply(t, g, true, Options{}); strings.Join(w.log, " ") != "foreign user" || w.objects["theirs"].Owner != "other" {
		t.Error(w.log)
	}
}

func TestBadGraphsAndBlindDriversPlanNothing(t *testing.T) {
	w := newWorld()
	w.failing["observe"] = errors.New("unreachable")
	for want, nodes := range map[string][]Node{
		"cycle: a -> b -> a": {thing("a", "b"), thing("b", "a")}, "not in the graph": {thing("a", "b")},
		"twice": {thing("a"), thing("a")}, "knows only": {{ID: "a", Kind: "other"}}, "unreachable": nil,
	} {
		if _, err := Preview[string](t.Context(), w, Request{Graph: Graph{Nodes: nodes}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
