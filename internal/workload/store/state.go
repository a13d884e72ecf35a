package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// State is all that is on disk about one topology on one runtime.
type State struct {
	Record  *Record
	Journal *history.Journal
	// Former is the graph that ran last, also if the topology has been removed since.
	Former engine.Graph
	Env    local.Env
	Key    Key
	// Deferred tells of routes that are not as the release asks.
	Deferred []string
}

// ReadState reads a topology's record and journal. Without create, a site that has no key gets a throw-away.
func ReadState(ctx context.Context, env local.Env, on topology.Runtime, name string, create bool) (s State, err error) {
	s.Env = env
	if s.Record, err = Read(env.Config, on, name); err != nil {
		return s, err
	}
	if s.Journal, err = history.ReadOn(env.Config, on, name); err != nil {
		return s, err
	}
	s.Former = s.Record.Graph
	if err := s.recallRemoved(); err != nil {
		return s, err
	}
	s.Key, err = ReadKey(ctx, env.Config, create)
	return s, err
}

// recallRemoved gives a topology that was removed its volumes again, so that none starts empty when it comes back.
func (s *State) recallRemoved() error {
	if s.Record.Exists() || s.Journal.Removed == nil {
		return nil
	}
	var removed Record
	if err := json.Unmarshal(s.Journal.Removed, &removed); err != nil {
		return err
	}
	s.Former = removed.Graph
	maps.Copy(s.Record.Volumes, removed.Volumes)
	for name, carried := range removed.Carried() {
		s.Record.Containers[name] = Container{Carried: carried}
	}
	return nil
}

// Save writes the journal and the record.
func (s *State) Save() error { return errors.Join(s.Journal.Save(), s.Record.Save()) }

// MarkRemoved deletes the record of a topology whose containers have gone. The journal remembers its volumes.
func (s *State) MarkRemoved() (err error) {
	s.Journal.Attempt = nil
	if s.Journal.Removed, err = json.Marshal(s.Record); err != nil {
		return err
	}
	if err := s.Journal.Save(); err != nil {
		return err
	}
	s.Record.Graph = engine.Graph{Name: s.Record.Name}
	return s.Record.Delete()
}

// Claim gives the topology to a module, or with "" to a file. The generations of another owner are forgotten.
func (s *State) Claim(module string) {
	if s.Journal.Module != module {
		s.Journal.Disown()
	}
	s.Record.Module, s.Journal.Module = module, module
}

// IsAtHome is false for the copy that a move has left, or has not finished.
func (s *State) IsAtHome() bool { return topology.Home(s.Env.Config, s.Record.Name) == s.Record.On }

// RequireHome refuses a topology that lives on another runtime. With settle, one that lives nowhere gets its home here.
func (s *State) RequireHome(settle bool) error {
	if s.IsAtHome() {
		return nil
	}
	root, name := s.Env.Config, s.Record.Name
	other, err := history.Read(root, name)
	switch {
	case err != nil:
		return err
	case other.Occupies(root):
		return fmt.Errorf("topology %q has its data on %s, and not on %s: give this one another name; 'mothership module move' moves a module",
			name, other.On.Title(), s.Record.On.Title())
	case settle:
		return s.Record.On.MakeHome(root, name)
	}
	return nil
}

// KeptGraphs lists the graphs that may be applied again.
func (s *State) KeptGraphs() []engine.Graph {
	graphs := []engine.Graph{s.Record.Graph}
	for _, g := range s.Journal.Generations {
		graphs = append(graphs, g.Graph)
	}
	if a := s.Journal.Attempt; a != nil {
		graphs = append(graphs, a.Graph, a.From.Graph)
	}
	return graphs
}

// StoreName names the volume that holds the topology's copies.
func (s *State) StoreName() string {
	return fmt.Sprintf("mothership-snapshots-%s-%.8s", s.Record.Name, s.Key.Digest("site"))
}
