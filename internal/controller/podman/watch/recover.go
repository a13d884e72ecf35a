package watch

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"mothership/internal/component/control"
	"mothership/internal/controller/podman/adapter"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site/notice"
	"mothership/internal/site/outbox"
	"mothership/internal/workload/attempt"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// recoverPause is the pause between two tries to end an interrupted change. Healing goes on meanwhile.
const recoverPause = time.Minute

// wakeForUpdate asks for a pass when an update of the module has begun. One that is killed before it touches a container
// causes no event. The caller holds the watcher's mutex.
func (k *worker) wakeForUpdate() {
	if k.module == "" {
		return
	}
	if changed := lifecycle.LastChange(k.env.Config, k.module); !changed.Equal(k.moduleChanged) {
		k.moduleChanged = changed
		k.wake()
	}
}

// isUnderWay reports whether an update of a topology's module is on record. The module's part begins before the topology's, and ends after it.
func (k *worker) isUnderWay(j *history.Journal) bool {
	return j.Module != "" && (j.Attempt != nil || lifecycle.HasAttempt(k.env.Config, j.Module))
}

// recoverModule has module-manager end an update that was killed. It needs the topology's lock to be free.
func (k *worker) recoverModule(ctx context.Context) error {
	j, err := history.ReadOn(k.env.Config, topology.Podman, k.name)
	if err != nil {
		return err
	}
	k.mu.Lock()
	k.module = j.Module
	k.mu.Unlock()
	if !k.isUnderWay(j) || k.recoverAt.After(time.Now()) || module.IsBusy(k.env.Config, j.Module) {
		return nil
	}
	// The outcome of the recovery goes on record, and the status has it from there.
	_, err = control.Run(ctx, k.env, io.Discard, "module-manager", "recover", j.Module)
	after, problem := history.ReadOn(k.env.Config, topology.Podman, k.name)
	if problem != nil || k.isUnderWay(after) && !module.IsBusy(k.env.Config, j.Module) {
		k.recoverAt = time.Now().Add(recoverPause)
	}
	k.poke()
	return errors.Join(err, problem)
}

// recoverApply ends the apply of a file that was killed. Whoever holds the lock knows that no apply is alive.
// One that cannot be ended stays on record, where the status finds it.
func (k *worker) recoverApply(ctx context.Context, t *driver.Topology) {
	if t.Journal.Attempt == nil || t.Record.Module != "" || k.recoverAt.After(time.Now()) {
		return
	}
	notes, err := attempt.Recover(ctx, adapter.Of(t))
	if err != nil {
		k.env.Log.For(k.name).Warnf("%s", err)
		notes = append(notes, err.Error())
	}
	if t.Journal.Attempt != nil {
		k.recoverAt = time.Now().Add(recoverPause)
	} else if len(notes) > 0 {
		k.tellInterrupted(ctx, k.name, strings.Join(notes, "\n")+"\n")
	}
	k.poke()
}

func (w *watcher) tellInterrupted(ctx context.Context, name, body string) {
	outbox.Open(w.env).Post(context.WithoutCancel(ctx), notice.Notice{Headline: "update of " + name + " INTERRUPTED", Urgent: true, Body: body})
}
