package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/containers/podman/v5/libpod/define"

	"mothership/internal/backup"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/copier"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/rollout"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/files/mirror"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// survey names the containers and volumes of some kits that exist here.
func survey(ctx context.Context, client *api.Client, kits []backup.Kit) (found []string, err error) {
	containers, err := client.Containers(ctx)
	volumes, problem := client.Volumes(ctx)
	if err = cmp.Or(err, problem); err != nil {
		return nil, err
	}
	for _, kit := range kits {
		specs, err := store.Specs(kit.Generation.Graph)
		if err != nil {
			return nil, err
		}
		for _, c := range containers {
			if specs[c.Name()] != nil {
				found = append(found, "container "+c.Name())
			}
		}
		for _, name := range volumesOf(specs, kit.Generation.Carried) {
			if volumes[name] != nil {
				found = append(found, "volume "+name)
			}
		}
	}
	return found, nil
}

// revive makes a topology from its backup. The record is written last, so nothing starts on data that is not whole,
// and a topology that has a record is only started: its app may have written since.
func (w *work) revive(ctx context.Context) error {
	var imageErr error
	if w.request.From != nil {
		loaded := make(chan error, 1)
		go func() { loaded <- w.loadImages(ctx) }()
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
	result, err := rollout.Start(ctx, w.Topology)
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
	for _, name := range volumesOf(specs, kit.Generation.Carried) {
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
	w.Journal.Passwords, w.Journal.Runtime = kit.Passwords, w.Client.Runtime()
	w.recallImages()
	if w.request.From != nil {
		if err := w.PutSecrets(ctx, kit.Secrets); err != nil {
			return err
		}
		if err := w.RestoreGenerated(ctx); err != nil {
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
	d, err := w.NewDriver(kit.Generation.Graph)
	if err != nil {
		return err
	}
	if err := cmp.Or(w.makeFolders(ctx), d.EnsureVolumes(ctx, volumesOf(d.Specs, kit.Generation.Carried))); err != nil {
		return err
	}
	for _, place := range kit.LeftOut {
		w.notef("%s is not in the backup, since %s.", place, place.Why)
	}
	places, err := w.claim(ctx)
	if err != nil || len(places) == 0 {
		return err
	}
	v := visit{mounts: map[string]copier.Mount{}}
	for _, place := range places {
		at, mount := path.Join(restorePath, place.Folder()), w.mounts[place.Source]
		mount.Writable = true
		v.mounts[at], v.job.Sync = mount, append(v.job.Sync, at)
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

// makeFolders makes the paths of the host that the app writes to. Only root may be allowed to, so a container does it.
func (w *work) makeFolders(ctx context.Context) error {
	wanted, err := w.writtenPaths()
	helper := copier.Helper{Name: "mothership-folders-" + w.Record.Name, Mounts: map[string]copier.Mount{}}
	job := copier.Job{Files: map[string][]byte{}}
	for i, source := range slices.Sorted(maps.Keys(wanted)) {
		above := source
		for _, missing := os.Lstat(above); os.IsNotExist(missing); _, missing = os.Lstat(above) {
			above = path.Dir(above)
		}
		if above == source {
			continue
		}
		at := fmt.Sprint("/host/", i)
		helper.Mounts[at] = copier.Mount{Path: above, Writable: true}
		if inside, isFile := path.Join(at, strings.TrimPrefix(source, above)), wanted[source]; isFile {
			job.Files[inside] = nil
		} else {
			job.Folders = append(job.Folders, inside)
		}
	}
	if err != nil || len(helper.Mounts) == 0 {
		return err
	}
	session, err := copier.StartHelper(ctx, w.Env, helper)
	if err != nil {
		return err
	}
	defer session.Close()
	if _, err = session.Do(ctx, job, nil, nil); err != nil {
		return engine.FinalFault("folder-missing", fmt.Errorf("its folders cannot be made: %w", err))
	}
	return nil
}

// writtenPaths maps each path of the host that the backup has, or that stands behind one of its volumes, to whether it is a file.
func (w *work) writtenPaths() (map[string]bool, error) {
	volumes, err := topology.SpecsOf[topology.Volume](w.request.Kit.Generation.Graph, topology.KindVolume)
	paths := map[string]bool{}
	for _, place := range w.request.Kit.Places {
		spec := volumes[place.Source]
		if !place.IsVolume() {
			paths[place.Source] = place.IsFile
		} else if device := driver.HostPath(&api.Volume{InspectVolumeData: inspected(spec)}); device != "" {
			paths[device] = false
		}
	}
	return paths, err
}

func inspected(spec topology.Volume) define.InspectVolumeData {
	return define.InspectVolumeData{Driver: spec.Driver, Options: spec.Options}
}
