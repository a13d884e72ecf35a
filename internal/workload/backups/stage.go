package backups

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/engine"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// restorePath is where restic writes in its container.
const restorePath = "/restore"

// stage makes a backup a generation and a copy of the topology. It changes no data and no container: a rollback does that.
func (w *work) stage(ctx context.Context) (err error) {
	kit := w.request.Kit
	places, err := w.restorable(ctx)
	if err != nil {
		return err
	}
	w.Journal.Copies = slices.DeleteFunc(w.Journal.Copies, func(c history.Copy) bool { return c.ID == history.RestoreCopy })
	w.Journal.Doomed = slices.DeleteFunc(w.Journal.Doomed, func(id string) bool { return id == history.RestoreCopy })
	if err := w.Journal.Save(); err != nil {
		return err
	}
	if err := w.openStore(ctx, nil, nil); err != nil {
		return err
	}
	w.letHeal()
	// The data is on the disk twice, until the rollback has ended. The rollback checks the room for what it sets aside.
	if err := w.makeRoom(ctx, 2*roomFor(places), "the restore"); err != nil {
		return err
	}
	if err := w.fetch(ctx, history.RestoreCopy, places); err != nil {
		return err
	}
	if err := errors.Join(w.copier.Flush(ctx), w.LoadImages(ctx, w.request.Kit, w.request.From)); err != nil {
		return err
	}
	if err := w.lockAgain(ctx); err != nil {
		return err
	}
	if err := w.PutSecrets(ctx, kit.Secrets); err != nil {
		return err
	}
	w.recallImages()
	if current := w.Journal.Current; w.Journal.Generation(kit.Generation.Number) == nil {
		w.Journal.Put(kit.Generation)
		w.Journal.Current = current
	}
	for _, place := range places {
		w.reply.Staged = append(w.reply.Staged, history.Place{Source: place.Source, Care: topology.Own})
	}
	w.Journal.Add(history.Copy{ID: history.RestoreCopy, At: kit.At, Places: w.reply.Staged})
	return w.Journal.Save()
}

// restorable lists the chosen places of the backup that can be overwritten: others must not be writing to them meanwhile.
func (w *work) restorable(ctx context.Context) (places []backup.Place, err error) {
	chosen := slices.DeleteFunc(slices.Clone(w.request.Kit.Places), func(p backup.Place) bool {
		return len(w.request.Only) > 0 && !slices.Contains(w.request.Only, p.Source)
	})
	obstacles, err := w.Obstacles(ctx, w.request.Kit.Generation.Graph, history.Sources(plain(chosen)))
	if err != nil {
		return nil, err
	}
	for _, place := range chosen {
		if why := obstacles[place.Source]; why != "" {
			w.notef("NOT restored: %s, since %s. Take its files with --to.", place.Place, why)
		} else {
			places = append(places, place)
		}
	}
	if len(places) == 0 && len(w.reply.Notes) > 0 { // the old generation would start on today's data
		return nil, fmt.Errorf("none of that data can be put back. %s", strings.Join(w.reply.Notes, " "))
	}
	return places, nil
}

// fetch makes a copy of some places of the backup. If that fails, it frees the room again.
func (w *work) fetch(ctx context.Context, id string, places []backup.Place) (err error) {
	if len(places) == 0 {
		return nil
	}
	defer func() {
		if err != nil && ctx.Err() == nil {
			err = errors.Join(err, w.delete(ctx, id))
		}
	}()
	mounts := map[string]copier.Mount{restorePath: {Path: w.storeFolder, Writable: true}}
	if err := w.download(ctx, copier.Visit{Mounts: mounts}, path.Join(restorePath, copier.Arrivals(id)), places); err != nil {
		return err
	}
	for _, place := range places {
		count, err := w.copier.Adopt(ctx, id, place.Place)
		if err != nil {
			return err
		}
		if count != place.Files && !place.Live {
			return engine.FinalFault(restic.Damaged, fmt.Errorf("the backup has %d files of %s, and should have %d", count, place.Place, place.Files))
		}
	}
	return nil
}

// download has restic write some places into a folder of its container.
func (w *work) download(ctx context.Context, v copier.Visit, target string, places []backup.Place) error {
	defer w.Env.Log.Start("restore the data of " + w.Record.Name)()
	r := restic.Restore{Snapshot: w.request.From.Snapshot, Folder: backup.DataPath, Target: target}
	if len(places) < len(w.request.Kit.Places) {
		for _, place := range places {
			r.Include = append(r.Include, "/"+restic.Literal(place.Folder()))
		}
	}
	v.Access = w.request.From.Access
	return w.WithRestic(ctx, v, func(client restic.Client) error {
		_, err := client.Restore(ctx, r)
		return err
	})
}
