package engine_test

import (
	"context"
	"fmt"
	"io"
	"os"

	"mothership/internal/cli/progress"
	"mothership/internal/engine"
	"mothership/internal/site"
)

// board is a whole driver. Its system is a notice board, on which each note has a text and the name of whoever pinned it.
type board struct {
	notes     map[string]note
	unprinted bool
}

type note struct{ Text, Owner string }

func (b *board) Kinds() []string { return []string{"note"} }

// Locks gives all applies the same lock, since they share one board.
func (b *board) Locks(engine.Graph) []string { return []string{"board"} }

// Observe reports who owns each note. The engine leaves other owners' notes alone.
func (b *board) Observe(context.Context, engine.Graph) (objects []engine.Object[string], err error) {
	for name, n := range b.notes {
		objects = append(objects, engine.Object[string]{
			Key: engine.Key{Kind: "note", Name: name}, Owner: n.Owner, State: n.Text, Removal: engine.Undeclared(engine.Removes, "note"),
		})
	}
	return objects, nil
}

// Diff only compares. Each change says what effect it has.
func (b *board) Diff(node engine.Node, live *engine.Object[string]) engine.Diff {
	var text string
	switch err := node.Decode(&text); {
	case err != nil:
		return engine.ByHand("%s", err)
	case live == nil:
		return engine.Missing("note")
	case live.State != text:
		return engine.UpdateFor(engine.Set(engine.Harmless, "text", live.State, text))
	}
	return engine.Diff{}
}

// Do makes one change, and is safe to repeat.
func (b *board) Do(_ context.Context, work engine.Work[string]) error {
	b.unprinted = true
	if work.Action == engine.Delete {
		delete(b.notes, work.Name)
		return nil
	}
	pinned := note{Owner: work.Node.Owner}
	err := work.Node.Decode(&pinned.Text)
	b.notes[work.Name] = pinned
	return err
}

// FinalSteps prints the board once, however many notes have changed.
func (b *board) FinalSteps(bool) []engine.FinalStep {
	if !b.unprinted {
		return nil
	}
	return []engine.FinalStep{{
		Key: engine.Key{Kind: "print", Name: "board"}, Change: engine.Describe(engine.Harmless, "print it"),
		Do: func(context.Context) error { b.unprinted = false; return nil },
	}}
}

func Example() {
	dir, _ := os.MkdirTemp("", "board")
	defer os.RemoveAll(dir)
	b := &board{notes: map[string]note{"menu": {"soup", "kitchen"}, "old": {"closed", "kitchen"}, "bike": {"for sale", "someone"}}}
	g := engine.Graph{Name: "kitchen", Nodes: []engine.Node{engine.NewNode("note", "menu", "stew"), engine.NewNode("note", "hours", "12-2")}}
	options := engine.Options{Log: progress.New(io.Discard), Locks: site.Root{Dir: dir}, Jobs: 1}

	for range 2 {
		result, _ := engine.Converge[string](context.Background(), b, engine.Request{Graph: g}, true, options)
		for _, step := range result.Steps {
			fmt.Println(step.Action, step.Name, step.Reasons, step.Effects)
		}
		fmt.Println(len(result.Steps), "steps")
	}
	// Output:
	// update menu [text: soup -> stew] [harmless]
	// create hours [note is missing] [harmless]
	// delete old [note is no longer declared] [removes]
	// update board [print it] [harmless]
	// 4 steps
	// 0 steps
}
