package executor

import (
	"context"
	"slices"
	"sync"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/access"
	"mothership/internal/addon/action"
	"mothership/internal/cli"
	"mothership/internal/site/local"
	"mothership/internal/site/runlog"
)

const (
	keptLines   = 100
	shownRecent = 20
)

// A runner runs confirmed actions. They go on when the browser or the portal has gone.
type runner struct {
	ctx   context.Context //nolint:containedctx // the executor's own life, which its actions share
	env   local.Env
	group sync.WaitGroup

	mu      sync.Mutex
	records []*action.Record // newest first
}

func newRunner(ctx context.Context, env local.Env) *runner {
	r := &runner{ctx: ctx, env: env}
	records, err := readRecords(env.Config)
	if err != nil {
		env.Log.Warnf("%s", err)
	}
	for _, record := range records {
		if record.State == action.Running {
			r.finish(record, action.Interrupted)
		}
	}
	r.records = records
	return r
}

// recent lists the latest actions, and any earlier one that still runs.
func (r *runner) recent() []action.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	records := []action.Record{}
	for i, record := range r.records {
		if i < shownRecent || record.State == action.Running {
			records = append(records, *record)
		}
	}
	return records
}

// start runs nothing that it could not record.
func (r *runner) start(request action.Request, user access.User) (action.Record, error) {
	plan, _ := request.Plan() // the ticket's request was checked
	now := time.Now()
	record := &action.Record{ID: runlog.NewID(now), Request: request, Command: plan.Command, By: user.Name, At: now, State: action.Running, Output: []string{}}
	if user.Session != nil {
		record.Device = user.Session.Device
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, other := range r.records {
		if blocks(other, request) {
			return *record, addon.Conflict.Errorf("'%s', which %s asked for, is still running: wait for it", other.Command, other.By)
		}
	}
	if err := saveRecord(r.env.Config, record); err != nil {
		return *record, err
	}
	r.records = slices.Insert(r.records[:min(len(r.records), keptRecords)], 0, record)
	r.env.Log.Infof("%q asked for: %s", record.By, record.Command)
	r.group.Go(func() { r.run(record) })
	return *record, nil
}

// blocks allows one action on a subject at a time. A job may hang for an hour, so it must not block the stop that ends it.
func blocks(other *action.Record, request action.Request) bool {
	if other.State != action.Running || other.Subject != request.Subject {
		return false
	}
	return other.Verb != action.Run || other.Job == request.Job
}

func (r *runner) run(record *action.Record) {
	args, _ := record.Args()
	if record.Verb == action.Rollback {
		args = append(args, "--yes")
	}
	masked := masking(r.env, secretsAge)
	note := func(line string) {
		line = masked(line)
		r.mu.Lock()
		defer r.mu.Unlock()
		record.Output = append(record.Output[max(0, len(record.Output)+1-keptLines):], line)
	}
	cmd, err := mothership(r.ctx, r.env, args...)
	if err != nil {
		note(err.Error())
	} else {
		cmd.Env = append(cmd.Env, cli.AskedByVariable+"="+record.By)
		err = runByLine(cmd, note)
	}
	switch {
	case err == nil:
		r.finish(record, action.Done)
	case r.ctx.Err() != nil:
		r.finish(record, action.Interrupted)
	default:
		r.finish(record, action.Failed)
	}
}

func (r *runner) finish(record *action.Record, state action.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	record.State, record.Ended = state, time.Now()
	if err := saveRecord(r.env.Config, record); err != nil {
		r.env.Log.Warnf("%s", err)
	}
}
