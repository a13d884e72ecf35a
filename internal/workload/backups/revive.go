package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	"mothership/internal/backup"
	"mothership/internal/files"
	"mothership/internal/files/mirror"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/store"
)

// revive makes a topology from its backup. The record is written last, so nothing starts on data that is not whole,
// and a topology that has a record is only started: its app may have written since.
func (w *work) revive(ctx context.Context) error {
	if err := w.RequireHome(true); err != nil {
		return err
	}
	var imageErr error
	if w.request.From != nil {
		loaded := make(chan error, 1)
		go func() { loaded <- w.LoadImages(ctx, w.request.Kit, w.request.From) }()
		err := w.reviveData(ctx)
		if imageErr = <-loaded; err != nil {
			return err
		}
	}
	if !w.Record.Exists() {
		if err := w.reviveRecords(ctx); err != nil {
			return err
		}
	}
	if err := files.Remove(w.claimsFile()); err != nil || imageErr != nil {
		return cmp.Or(err, imageErr)
	}
	if err := w.Record.RequireStarted(); err != nil {
		w.notef("It is not started: %s.", err)
		return nil
	}
	result, err := w.Start(ctx)
	if down := result.Err(); err == nil && down != nil {
		err = fmt.Errorf("it does not run: %w", down)
	}
	return errors.Join(err, w.Journal.Save())
}

func (w *work) reviveRecords(ctx context.Context) error {
	kit := w.request.Kit
	specs, err := store.Specs(kit.Generation.Graph)
	if err != nil {
		return err
	}
	for _, name := range store.VolumesOf(specs, kit.Generation.Carried) {
		if _, made := w.Record.Volumes[name]; !made {
			w.Record.Volumes[name] = store.Volume{} // without a backup it has vanished, and never starts empty unasked
		}
	}
	for name, carried := range kit.Generation.Carried {
		w.Record.Containers[name] = store.Container{Carried: carried}
	}
	w.Claim(kit.Module)
	w.Record.Graph, w.Record.Proven, w.Record.Stopped, w.Record.Paused = kit.Generation.Graph, true, kit.Stopped, kit.Stopped != nil
	w.Journal.Put(kit.Generation)
	w.Journal.Passwords, w.Journal.Runtime = kit.Passwords, w.Address()
	w.recallImages()
	if w.request.From != nil {
		if err := w.PutSecrets(ctx, kit.Secrets); err != nil {
			return err
		}
		if err := w.RestoreGenerated(ctx, w.SecretValue); err != nil {
			return err
		}
	}
	if err := w.Journal.Save(); err != nil {
		return err
	}
	return w.Record.Save()
}

// A filling is a place that was empty, and that the recovery has begun to fill.
type filling struct {
	// Identity is that of mirror.Size.
	Identity string `json:"identity"`
	Snapshot string `json:"snapshot"`
}

// mayFill reports whether a place is empty, or holds only the start of the same backup. earlier is its claim, if it has one.
func mayFill(place backup.Place, size mirror.Size, earlier filling, snapshot string) (bool, error) {
	switch {
	case size.Files == size.Folders || place.IsFile && size.Bytes == 0:
		return true, nil
	case earlier.Snapshot == "" || earlier.Identity != size.Identity: // a disk may have been mounted there since
		return false, nil
	case earlier.Snapshot != snapshot:
		return false, fmt.Errorf("%s holds a part of the backup %.8s, which must not be mixed with another: remove it, or pass --at %.8[2]s",
			place.Place, earlier.Snapshot)
	}
	return true, nil
}

// claimsFile has each filling, by its source.
func (w *work) claimsFile() string {
	return backup.Dir(w.Env.Config, "filling", w.Record.Name+".json")
}

// reviveData makes the volumes and folders, and restores straight into those that hold nothing.
func (w *work) reviveData(ctx context.Context) error {
	if w.Record.Exists() {
		return nil
	}
	kit := w.request.Kit
	specs, err := store.Specs(kit.Generation.Graph)
	if err != nil {
		return err
	}
	if err := w.PrepareRevival(ctx, kit); err != nil {
		return err
	}
	if err := w.EnsureVolumes(ctx, kit.Generation.Graph, store.VolumesOf(specs, kit.Generation.Carried)); err != nil {
		return err
	}
	for _, place := range kit.LeftOut {
		w.notef("%s is not in the backup, since %s.", place, place.Why)
	}
	places, err := w.claim(ctx)
	if err != nil || len(places) == 0 {
		return err
	}
	v := copier.Visit{Mounts: map[string]copier.Mount{}}
	for _, place := range places {
		at, mount := path.Join(restorePath, place.Folder()), w.mounts[place.Source]
		mount.Writable = true
		v.Mounts[at], v.Job.Sync = mount, append(v.Job.Sync, at)
	}
	return w.download(ctx, v, restorePath, places)
}

// claim picks the places to fill. One that holds files, as on a disk that has outlived the machine, may be newer than the backup.
func (w *work) claim(ctx context.Context) (places []backup.Place, err error) {
	all := w.request.Kit.Places
	claimed := map[string]filling{}
	if _, err := files.ReadJSON(w.claimsFile(), &claimed); err != nil || len(all) == 0 {
		return nil, err
	}
	if err := w.openStore(ctx, plain(all), plain(all)); err != nil {
		return nil, err
	}
	c, err := w.measure(ctx, history.TrialCopy, plain(all))
	if err != nil {
		return nil, err
	}
	var lacking []backup.Place
	for _, place := range all {
		size := c.sizes[place.Source]
		fill, err := mayFill(place, size, claimed[place.Source], w.request.From.Snapshot)
		if err != nil {
			return nil, err
		}
		if !fill {
			w.notef("%s holds files, and is kept as it is. It was NOT restored: see 'mothership status'.", place.Place)
			if err := backup.NoteKept(w.Env.Config, w.request.Kit.Subject(), place.Source, w.request.From.Snapshot); err != nil {
				return nil, err
			}
			continue
		}
		places = append(places, place)
		claimed[place.Source] = filling{Identity: size.Identity, Snapshot: w.request.From.Snapshot}
		if place.Bytes -= size.Bytes; place.IsVolume() { // a folder may be on another disk
			lacking = append(lacking, place)
		}
	}
	if err := cmp.Or(w.delete(ctx, history.TrialCopy), w.makeRoom(ctx, roomFor(lacking), "its data")); err != nil {
		return nil, err
	}
	return places, files.WriteJSON(w.claimsFile(), claimed, files.Private)
}
