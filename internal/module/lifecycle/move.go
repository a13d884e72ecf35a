package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A move is on record from before the source stops until the module has passed its tests on the target.
type move struct {
	Topology string           `json:"topology"`
	From     topology.Runtime `json:"from"`
	To       topology.Runtime `json:"to"`
	// Arrived is when the containers had come up on the target.
	Arrived time.Time `json:"arrived,omitzero"`
	// Undoing says that the way back has begun. The source may have served since, so the move is never finished.
	Undoing bool `json:"undoing,omitempty"`
}

// A Carrier takes a module's data to another runtime.
type Carrier interface {
	// Admit says, while the module still runs, why it could not be carried.
	Admit(context.Context) error
	// Carry backs the stopped module up, and has the other runtime start it on that backup.
	Carry(context.Context, generation.Generation) error
}

// Move takes a module to another runtime, and keeps its stopped containers and their data where they were. The caller holds Lock.
// If it fails, the module runs on where it was.
func (s *Session) Move(ctx context.Context, m module.Module, to topology.Runtime, carrier Carrier) error {
	u, err := s.switchable(ctx, m)
	if err != nil {
		return err
	}
	planned, err := u.planMove(ctx, to)
	if err == nil {
		err = carrier.Admit(ctx)
	}
	if err != nil {
		return fmt.Errorf("module %q is not moved, and nothing was changed: %w", m.Name, err)
	}
	baseline := u.testCurrent(ctx)
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := u.recordMove(planned); err != nil {
		return err
	}
	if err := u.carry(ctx, carrier, baseline); err != nil {
		return fmt.Errorf("module %q is not moved: %w\n%w", m.Name, err, u.undoMove(context.WithoutCancel(ctx)))
	}
	return u.recordMove(nil)
}

// recordMove puts a move on record, or with nil takes it off. It leaves the list of services in memory whole, for the steps that follow.
func (u *update) recordMove(m *move) error {
	u.record.Move = m
	saved := u.record
	saved.Wired = u.wiredUnlike(u.Module)
	return saved.save(u.env.Config, u.Name)
}

func (u *update) planMove(ctx context.Context, to topology.Runtime) (*move, error) {
	journal, err := history.OfModule(u.env.Config, u.Name)
	switch why := module.WhyStopped(u.env.Config, u.Name); {
	case err != nil:
		return nil, err
	case why != "":
		return nil, errors.New(why)
	case journal == nil || !u.hasContainers() || u.record.Installing:
		return nil, errors.New("it has no containers yet")
	case journal.On == to:
		return nil, fmt.Errorf("it runs on %s already", to.Title())
	}
	modules, _, err := module.List(u.env.Config)
	dependants := module.Dependants(modules, u.Name, false)
	for _, other := range modules {
		if slices.Contains(dependants, other.Name) && other.Requires(topology.Service) && history.RuntimeOf(u.env.Config, other) != to {
			return nil, fmt.Errorf("the containers of %s depend on it, and could no longer reach it by name", other.Name)
		}
	}
	if err = cmp.Or(err, u.saveCurrent(ctx)); err != nil {
		return nil, err
	}
	reply, _, err := u.step(ctx, history.Request{Action: history.Open, Number: u.current.Number})
	if reply.Paused != "" {
		err = errors.New(reply.Paused)
	}
	return &move{Topology: journal.Name, From: journal.On, To: to}, err
}

func (u *update) carry(ctx context.Context, carrier Carrier, baseline TestResult) error {
	m := u.record.Move
	u.env.Log.For(u.Name).Infof("stopping it on %s, until it runs on %s", m.From.Title(), m.To.Title())
	if err := u.leave(ctx, m.From); err != nil {
		return err
	}
	if err := carrier.Carry(ctx, u.current); err != nil {
		return err
	}
	m.Arrived = time.Now()
	if err := u.recordMove(m); err != nil {
		return err
	}
	if err := m.To.MakeHome(u.env.Config, m.Topology); err != nil {
		return err
	}
	u.services = u.resolveAll(u.Dependencies()) // its topology has another provider now
	u.awaitReady(ctx)
	after := u.testCurrent(ctx)
	if failures := after.without(baseline.Failures); len(failures) > 0 || after.Status == Fatal && baseline.Status != Fatal {
		return fmt.Errorf("on %s it fails its tests: %.400s", m.To.Title(), strings.Join(after.Failures, "; "))
	}
	return context.Cause(ctx)
}

func (u *update) leave(ctx context.Context, on topology.Runtime) error {
	stop := &site.Stop{By: history.ByMove, At: time.Now()}
	_, _, err := u.stepOn(ctx, service{Dependency: topology.Service, on: on}, history.Request{Action: history.Leave, Stopped: stop})
	return err
}

// undoMove starts the source again, also if the target does not answer. It always returns what the owner has to know.
func (u *update) undoMove(ctx context.Context) error {
	m := u.record.Move
	m.Undoing = true
	if err := u.recordMove(m); err != nil {
		return err
	}
	if err := m.From.MakeHome(u.env.Config, m.Topology); err != nil {
		return err
	}
	told := fmt.Sprintf("It runs on %s as before, with its data.", m.From.Title())
	left := u.leave(ctx, m.To)
	if err := u.switchContainers(ctx, history.Request{Action: history.Start}); err != nil {
		u.result.Broken = true
		if source, unread := store.Read(u.env.Config, m.From, m.Topology); unread != nil || source.Stopped != nil {
			return fmt.Errorf("it does not start again on %s, where its data is whole: %w; try 'mothership module recover %s'", m.From.Title(), err, u.Name)
		}
		// The runtime goes on trying. A move that stayed on record would keep away the update that mends the module.
		told = fmt.Sprintf("It is back on %s with its data, and does not come up there: %s.", m.From.Title(), err)
	}
	if left != nil {
		told += fmt.Sprintf(" A copy may still run on %s (%s): run 'mothership %s remove %s'.", m.To.Title(), left, m.To, m.Topology)
	}
	if !m.Arrived.IsZero() {
		told += fmt.Sprintf(" What was written on %s since %s is only in the stopped copy there.", m.To.Title(), history.Time(m.Arrived))
	}
	return errors.Join(errors.New(told), u.recordMove(nil))
}

// recoverMove ends a move that was killed. A module that has served on the target for longer than the probation stays there.
func (u *update) recoverMove(ctx context.Context) error {
	m := u.record.Move
	if m.Undoing || m.Arrived.IsZero() || time.Since(m.Arrived) < history.Probation {
		return fmt.Errorf("its move to %s was interrupted. %w", m.To.Title(), u.undoMove(context.WithoutCancel(ctx)))
	}
	if err := m.To.MakeHome(u.env.Config, m.Topology); err != nil {
		return err
	}
	u.result.Action, u.result.Reason = runlog.Skipped, fmt.Sprintf("its move to %s was interrupted, and is finished", m.To.Title())
	return u.recordMove(nil)
}
