package watch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mothership/internal/component/control"
	"mothership/internal/controller/podman/attempt"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/store"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site/notice"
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
	j, err := history.Read(k.env.Config, k.name)
	if err != nil {
		return err
	}
	k.mu.Lock()
	k.module = j.Module
	k.mu.Unlock()
	if !k.isUnderWay(j) || k.recoverAt.After(time.Now()) || module.IsBusy(k.env.Config, j.Module) {
		return nil
	}
	var said strings.Builder
	_, err = control.Run(ctx, k.env, &said, "module-manager", "recover", j.Module)
	after, problem := history.Read(k.env.Config, k.name)
	stuck := problem != nil || k.isUnderWay(after) && !module.IsBusy(k.env.Config, j.Module)
	if stuck || j.Attempt != nil && (j.Attempt.Changed || j.Attempt.Stopped) {
		k.tell(ctx, stuck, said.String(), "module-manager update "+j.Module)
	}
	return errors.Join(err, problem)
}

// recoverApply ends the apply of a file that was killed. Whoever holds the lock knows that no apply is alive.
func (k *worker) recoverApply(ctx context.Context, t *driver.Topology) {
	if t.Journal.Attempt == nil || t.Record.Module != "" || k.recoverAt.After(time.Now()) {
		return
	}
	notes, err := attempt.Recover(ctx, t)
	if err != nil {
		notes = append(notes, err.Error())
	}
	if len(notes) > 0 {
		k.tell(ctx, t.Journal.Attempt != nil, strings.Join(notes, "\n")+"\n", "container-manager status "+k.name)
	}
}

// tell sends the notice of a recovery. Of one that is stuck and is tried again, it tells once.
func (k *worker) tell(ctx context.Context, stuck bool, what, next string) {
	if stuck {
		k.recoverAt = time.Now().Add(recoverPause)
	}
	if ctx.Err() == nil && (!stuck || !k.toldOfFailure) {
		k.send(ctx, notice.Notice{Headline: "update of " + k.name + " INTERRUPTED", Urgent: true, Body: what + "Next: " + next + "\n"})
	}
	k.toldOfFailure = stuck
}

// reportLost tells the owner if a topology's record has gone while its containers have not. Nothing heals them from then on.
func (w *watcher) reportLost(ctx context.Context, name string) {
	client := w.client.Load()
	if client == nil {
		return
	}
	left, err := client.Labelled(ctx, store.LabelTopology, name)
	if err != nil || len(left) == 0 || files.Exists(topology.RecordFile(w.env.Config, name)) {
		return
	}
	body := fmt.Sprintf("%s is gone, and its containers are still there.\n  Now:  They are not healed.\n"+
		"Next: put %s back from a backup, since it holds the key of the generated secrets\n", topology.RecordFile(w.env.Config, name), w.env.Config.State())
	w.env.Log.For(name).Warnf("its record is gone, so it is no longer healed")
	w.send(ctx, notice.Notice{Headline: "topology " + name + " FAILED", Urgent: true, Body: body})
}
