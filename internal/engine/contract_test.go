package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"mothership/internal/cli/progress"
	"mothership/internal/files"
)

// careful is a world with a lock, a warning and final steps.
type careful struct {
	*world
	final []FinalStep
}

func (c careful) Locks(Graph) []string        { return []string{"b", "a"} }
func (c careful) FinalSteps(bool) []FinalStep { return c.final }
func (c careful) Diff(node Node, live *Object[string]) Diff {
	diff := c.world.Diff(node, live)
	diff.Warnings = []string{"mind " + node.Name}
	return diff
}

type folder string

func (f folder) LockFile(name string) string { return filepath.Join(string(f), name) }

func TestNoPlanIsMadeWithoutItsLocks(t *testing.T) {
	some, err := TakeLock(t.Context(), folder(t.TempDir()), progress.New(io.Discard), "a")
	if err != nil {
		t.Fatal(err)
	}
	defer some.Release()
	for _, lock := range []*Lock{nil, some} {
		if _, err := NewPlan[string](t.Context(), lock, careful{world: newWorld()}, Request{}); err == nil {
			t.Error("a plan was made")
		}
	}
}

func TestFinalStepsRunLockedAfterAFailure(t *testing.T) {
	locks, w := folder(t.TempDir()), newWorld()
	w.failing["a"] = PermanentFault("test", io.EOF)
	w.objects["stray"] = Object[string]{Key: Key{"thing", "stray"}, Owner: "g", Unwanted: "take it away"}
	final := func(name string, routine bool, err error) FinalStep {
		return FinalStep{Key: Key{"final", name}, Routine: routine, Do: func(context.Context) error {
			if _, free := files.TryLock(locks.LockFile("b"), files.Shared); !errors.Is(free, files.ErrLocked) {
				t.Error(name, "ran without the lock")
			}
			return err
		}}
	}
	driver := careful{w, []FinalStep{final("reload", false, nil), final("save", true, nil), final("send", true, Defer("later")), final("bad", true, io.EOF)}}
	request, options := Request{Graph: Graph{Name: "g", Nodes: []Node{thing("a")}}}, Options{Log: progress.New(io.Discard), Locks: locks}
	for apply, want := range map[bool]string{
		false: "[a= stray= reload=] [mind a] []",
		true:  "[a=failed stray=blocked reload=done bad=failed] [mind a] [later]",
	} {
		result, err := Converge[string](t.Context(), driver, request, apply, options)
		var steps []string
		for _, step := range result.Steps {
			steps = append(steps, step.Name+"="+string(step.Status))
		}
		if got := fmt.Sprint(steps, result.Warnings, result.Deferred); err != nil || got != want {
			t.Errorf("apply %t: got %s, %v", apply, got, err)
		}
	}
}
