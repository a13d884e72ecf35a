package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"mothership/internal/addon"
	"mothership/internal/addon/action"
	"mothership/internal/component/observe"
	"mothership/internal/module"
	"mothership/internal/site/problem"
	"mothership/internal/status"
	"mothership/internal/workload/history"
)

// A target is the subject of a request, as it is now.
type target struct {
	name       string
	module     status.Module
	foundation bool
	// users are the modules that depend on it.
	users []string
	// faults are those that an acknowledgement would cover.
	faults []problem.Problem
	// held says that an update would not try the latest release again.
	held bool
	// pin is the one that keeps an update away, or that a pin or an unpin would replace, and snapshot the one that a rollback would restore.
	pin, snapshot string
}

// basis is what a plan rests on. A fault counts as an acknowledgement takes it: by its key and its revision.
func (t target) basis() string {
	var faults []string
	for _, p := range t.faults {
		faults = append(faults, p.Key(), p.Revision)
	}
	m := t.module
	return fmt.Sprintln(m.Generation, m.Version, m.State == status.Stopped, m.State == status.Updating, t.users, faults, t.held, t.pin, t.snapshot)
}

func (e *executor) find(ctx context.Context, request action.Request) (t target, err error) {
	if t.name = request.Subject; t.name == "" {
		return target{name: "the site"}, nil
	}
	now := status.Now(ctx, e.env)
	problems := about(t.name, now.Problems)
	if request.Verb == action.Ack {
		t.faults = slices.DeleteFunc(problems, func(p problem.Problem) bool { return !p.IsFault() && p.Acked == nil })
		if len(t.faults) == 0 {
			return t, addon.Conflict.Errorf("%q has no open fault", t.name)
		}
		return t, nil
	}
	i := slices.IndexFunc(now.Modules, func(m status.Module) bool { return m.Name == t.name })
	if i < 0 {
		return t, addon.NotFound.Errorf("no module %q is installed", t.name)
	}
	modules, _, _ := module.List(e.env.Config) // the status reports what cannot be read
	t.module, t.users = now.Modules[i], module.Users(modules, t.name)
	t.foundation = slices.ContainsFunc(modules, func(m module.Module) bool { return m.Name == t.name && m.IsFoundation() })
	switch request.Verb {
	case action.Update:
		t.pin = cmp.Or(pinAmong(problems), pinAmong(about("site", now.Problems)))
		t.held = slices.ContainsFunc(problems, func(p problem.Problem) bool { return p.Kind == problem.Held })
	case action.Pin, action.Unpin:
		t.pin = pinAmong(problems)
	case action.Run:
		if !slices.ContainsFunc(now.Jobs, func(j observe.Job) bool { return j.Module == t.name && j.Name == request.Job }) {
			err = addon.NotFound.Errorf("%s has no job %q", t.name, request.Job)
		}
	case action.Rollback:
		t.snapshot, err = e.snapshotOf(t.name, request.To)
	}
	return t, err
}

func about(subject string, problems []problem.Problem) []problem.Problem {
	return slices.DeleteFunc(slices.Clone(problems), func(p problem.Problem) bool { return p.Subject != subject })
}

func pinAmong(problems []problem.Problem) string {
	for _, p := range problems {
		if p.Kind == problem.Pinned {
			return p.What
		}
	}
	return ""
}

// snapshotOf is "" for a generation without one.
func (e *executor) snapshotOf(name string, generation int) (id string, err error) {
	journal, err := history.OfModule(e.env.Config, name)
	if err != nil || journal == nil {
		return "", err
	}
	if data := journal.DataOf(generation); data != nil {
		id = data.ID
	}
	return id, nil
}
