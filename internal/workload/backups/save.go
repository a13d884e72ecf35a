package backups

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"time"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/engine"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// save backs up the recorded generation with its data, into each target.
func (w *work) save(ctx context.Context) error {
	inv, err := w.takeInventory(ctx)
	if err != nil {
		return err
	}
	kit, err := w.newKit(ctx, inv)
	if err != nil {
		return err
	}
	c := &capture{work: w}
	if len(inv.saved) == 0 {
		w.letHeal()
		return c.upload(ctx, kit)
	}
	if err := w.openStore(ctx, inv.saved, inv.all); err != nil {
		return err
	}
	if c, err = w.measure(ctx, history.StandingCopy, inv.saved); err != nil {
		return err
	}
	if err := c.requireFilled(w.HoldsDatabase); err != nil {
		return err
	}
	if err := c.requireOutside(w.request.Targets); err != nil {
		return err
	}
	why, err := c.snapshot(ctx)
	if err != nil {
		return err
	}
	if why != "" {
		return c.uploadStopped(ctx, kit, why)
	}
	if err := c.requireFilled(w.HoldsDatabase); err != nil {
		return err
	}
	for _, place := range c.places {
		if place.Files == 0 {
			w.notef("%s holds no files.", place.Place)
		} else if place.Live {
			w.notef("%s was read while the app ran, since %s.", place.Place, place.Why)
		}
	}
	w.letHeal()
	return c.upload(ctx, kit)
}

// snapshot takes the copy that the backup is read from, or says why the app has to stop for the backup instead.
func (c *capture) snapshot(ctx context.Context) (whyStop string, err error) {
	for i, place := range c.places {
		if size := c.sizes[place.Source]; place.Care == topology.Shared && size.Bytes > cheap && !size.Reflinks {
			c.places[i].Care, c.places[i].Why = topology.Untouched, "it is a shared folder of over 1 GB, on a disk without reflinks"
		}
		c.places[i].Live = c.places[i].Care == topology.Untouched
		if c.places[i].Live && c.HoldsDatabase(place.Source) { // read while it runs, a database would not open again
			return fmt.Sprintf("the database in %s gets no snapshot", place.Place), nil
		}
	}
	full := fmt.Sprintf("a snapshot needs %s on the disk of %s, which has %s free", human(c.needs()), c.storeFolder, human(c.free))
	if len(c.copied()) > 0 && c.needs() > c.free {
		return full, nil
	}
	if err = c.take(ctx); engine.FaultOf(err).Reason == copier.NoRoom {
		return full, nil
	}
	return "", err
}

// uploadStopped reads the data itself, while its writers are stopped.
func (c *capture) uploadStopped(ctx context.Context, kit backup.Kit, why string) error {
	if err := c.delete(ctx, history.StandingCopy); err != nil {
		return err
	}
	for i := range c.places {
		c.places[i].Live = true
	}
	c.notef("Its containers were stopped for the backup, since %s.", why)
	for _, target := range c.request.Targets { // the app need not be down for these
		c.reply.Saved[target.Role] = c.saveImages(ctx, target, kit)
	}
	return c.whileStopped(ctx, plain(c.places), func(ctx context.Context) error { return c.upload(ctx, kit) })
}

// newKit describes the recorded generation.
func (w *work) newKit(ctx context.Context, inv inventory) (kit backup.Kit, err error) {
	kit = backup.Kit{
		Version: backup.KitVersion, Root: w.Env.Config.Dir, Topology: w.Record.Name, Module: w.Record.Module, Release: w.request.Release,
		Generation: w.Record.Generation(max(w.Journal.Current, 1)), Stopped: w.Record.Stopped, Passwords: w.Journal.Passwords, LeftOut: inv.leftOut,
		Runtime: w.Record.On,
	}
	if kit.Stopped != nil && kit.Stopped.By == history.ByMove { // the app runs again wherever that move ends
		kit.Stopped = nil
	}
	if kept := w.Journal.Generation(w.Journal.Current); kept != nil {
		kit.Generation.At = kept.At
	}
	if kit.Release != nil {
		kit.Generation.Number = kit.Release.Number
	}
	for _, place := range inv.leftOut {
		w.notef("%s is not in the backup, since %s.", place, place.Why)
	}
	w.reply.Saved, kit.Images = map[backup.Role]backup.Saved{}, w.Images(inv.specs)
	kit.Secrets, err = w.PinnedSecrets(ctx, inv.specs, nil, w.SecretValue)
	return kit, err
}

// upload saves the images first, so that no backup is ever without its own.
func (c *capture) upload(ctx context.Context, kit backup.Kit) error {
	kit.At, kit.Places = time.Now(), c.places
	content, err := json.Marshal(kit)
	if err != nil {
		return err
	}
	for _, target := range c.request.Targets {
		saved, begun := c.reply.Saved[target.Role]
		if !begun {
			saved = c.saveImages(ctx, target, kit)
		}
		if saved.Failure == nil {
			saved.Entry = backup.EntryOf(kit, target.Machine)
			summary, err := c.uploadTo(ctx, target, saved.Entry, content)
			saved.Entry.ID, saved.Entry.Bytes, saved.Added, saved.Failure = summary.ID, summary.Bytes, saved.Added+summary.Added, backup.Failed(err)
		}
		c.reply.Saved[target.Role] = saved
	}
	return nil
}

func (c *capture) uploadTo(ctx context.Context, target backup.Target, entry backup.Entry, kit []byte) (summary restic.Summary, err error) {
	v := copier.Visit{Access: target.Access, Writes: true, Mounts: map[string]copier.Mount{}}
	v.Job = copier.Job{Folders: []string{backup.DataPath}, Files: map[string][]byte{path.Join(backup.KitPath, backup.KitFile): kit}}
	b := restic.Backup{Host: target.Machine, Tags: entry.Tags(), Parent: target.Parent, Paths: []string{backup.DataPath, backup.KitPath}}
	for _, tree := range c.request.Trees {
		v.Mounts[path.Join(backup.KitPath, backup.KitTrees, path.Base(tree))] = copier.Mount{Path: tree}
	}
	for _, place := range c.places {
		at, mount := path.Join(backup.DataPath, place.Folder()), c.mounts[place.Source]
		if !place.Live {
			mount = copier.Mount{Path: copier.PathIn(c.storeFolder, c.id, place.Place)}
		}
		for _, skipped := range mount.Skip {
			b.Exclude = append(b.Exclude, at+skipped)
		}
		v.Mounts[at] = mount
	}
	err = c.WithRestic(ctx, v, func(client restic.Client) (err error) {
		summary, err = client.Backup(ctx, b)
		return err
	})
	return summary, err
}
