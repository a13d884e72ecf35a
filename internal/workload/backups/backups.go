// Package backups is a controller's part of backups: it brings restic and a topology's data together, and runs trial copies.
// What is backed up when, and what is kept, is not decided here.
package backups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/docker/go-units"

	"mothership/internal/backup"
	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/topology"
)

// A work is one request on one topology.
type work struct {
	*runner.Topology
	request backup.RuntimeRequest
	reply   *backup.RuntimeReply

	// storeFolder is the folder of the topology's copies, and copier works on it. Both are set by openStore.
	storeFolder string
	storeLock   *engine.Lock
	copier      *copier.Session
	mounts      map[string]copier.Mount
	// free is the room on the store's disk.
	free int64
}

// Do does a request on one topology.
func Do(ctx context.Context, env local.Env, open runner.Opener, request backup.RuntimeRequest, reply *backup.RuntimeReply) (err error) {
	action, known := map[backup.Action]func(*work, context.Context) error{
		backup.Save: (*work).save, backup.Stage: (*work).stage, backup.Revive: (*work).revive, backup.Prove: (*work).prove, backup.Try: (*work).try,
		backup.Admit: (*work).admit, backup.Arrive: (*work).arrive,
	}[request.Action]
	if !known {
		return fmt.Errorf("there is no action %q", request.Action)
	}
	w := &work{request: request, reply: reply}
	if w.Topology, err = open(ctx, env, request.Topology, runner.Idle); err != nil {
		return err
	}
	defer w.letHeal()
	defer w.closeStore()
	if w.Journal.Attempt != nil {
		return errors.New("an update or a restore of it was interrupted, and has not been ended: see 'mothership status'")
	}
	if kit := request.Kit; kit != nil {
		if err := kit.Port(w.Record.On); err != nil {
			return err
		}
	}
	return action(w, ctx)
}

func (w *work) notef(format string, args ...any) {
	w.reply.Notes = append(w.reply.Notes, fmt.Sprintf(format, args...))
}

// letHeal gives the topology's lock up, for work that takes long and changes neither its containers nor its records.
func (w *work) letHeal() { w.Close() }

// lockAgain follows letHeal. It leaves the store first, whose lock comes after the topology's.
func (w *work) lockAgain(ctx context.Context) error {
	w.closeStore()
	t, err := w.Open(ctx, w.Record.Name, runner.Idle)
	if err == nil {
		w.Topology = t
	}
	return err
}

// openStore starts the copier, with some places mounted for reading. It deletes what a killed trial or restore has left.
func (w *work) openStore(ctx context.Context, places, all []history.Place) (err error) {
	if w.storeLock, err = w.OpenStore(ctx); err != nil {
		return err
	}
	w.storeFolder = w.Journal.Store
	if w.mounts, err = w.Mounts(ctx, w.storeFolder, places, all); err != nil {
		return err
	}
	if w.copier, err = w.StartCopier(ctx, slices.Collect(maps.Values(w.mounts))); err != nil {
		return err
	}
	return w.delete(ctx, history.TrialCopy, history.RestoreCopy)
}

// delete removes copies from the store, and notes the room that there is then.
func (w *work) delete(ctx context.Context, ids ...string) error {
	state, err := w.copier.Tidy(ctx, ids)
	w.free = state.Free
	return err
}

func (w *work) closeStore() {
	if w.copier != nil {
		w.copier.Close()
	}
	w.storeLock.Release()
}

// makeRoom gives the standing copy up if need be. what names the work that needs the room.
func (w *work) makeRoom(ctx context.Context, need int64, what string) error {
	if need > w.free {
		if err := w.delete(ctx, history.StandingCopy); err != nil {
			return err
		}
	}
	if need > w.free {
		return noRoom(what, need, w.free, w.storeFolder)
	}
	return nil
}

func noRoom(what string, need, free int64, folder string) error {
	return engine.FinalFault(copier.NoRoom, fmt.Errorf("%s needs %s on the disk of %s, which has %s free: free %s there",
		what, human(need), folder, human(free), human(need-free)))
}

func human(bytes int64) string { return units.HumanSize(float64(bytes)) }

// roomFor is the room that a copy of some places takes, with the file system's own records.
func roomFor(places []backup.Place) int64 {
	const margin, perFile = 8 << 20, 600
	need := backup.Bytes(places) + margin
	for _, place := range places {
		need += place.Files * perFile
	}
	return need
}

// EndLeases lets the containers go on that a killed backup has kept from running.
func EndLeases(ctx context.Context, env local.Env, on topology.Runtime, open runner.Opener) (err error) {
	journals, _ := history.AllOn(env.Config, on) // the status reports one that cannot be read
	for _, j := range journals {
		if j.Lease != nil { // opening a topology ends its lease
			err = errors.Join(err, open.With(ctx, env, j.Name, runner.Lock, func(*runner.Topology) error { return nil }))
		}
	}
	return err
}
