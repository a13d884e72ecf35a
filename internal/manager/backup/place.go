package backup

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"mothership/internal/backup"
	"mothership/internal/files"
	"mothership/internal/files/mirror"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

// placeConfig moves the config root into place, without the records of what ran. The pin is there before site.json is.
func (r *recovery) placeConfig(ctx context.Context) error {
	if r.Placed {
		return nil
	}
	root := r.env.Config
	if err := cmp.Or(r.save(), r.prepareConfig(ctx), mirror.Sync(r.staged)); err != nil {
		return err
	}
	siteFile := filepath.Join(r.staged, ".site.json")
	if err := cmp.Or(os.Rename(r.old.Path(site.SiteFile), siteFile), merge(r.old.Dir, root.Dir)); err != nil {
		return err
	}
	for _, path := range r.latest.Paths {
		if topology.Within(path, r.latest.Root) || files.Exists(path) {
			continue
		}
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.Rename(filepath.Join(r.staged, path), path)); err != nil {
			r.env.Log.Warnf("%s is not back, which only the next update needs: %s", path, err)
		}
	}
	r.Placed = true
	return cmp.Or(os.Rename(siteFile, root.Path(site.SiteFile)), mirror.Sync(root.Dir), r.save())
}

// prepareConfig edits the restored copy. This machine's backups get a name of their own, since the old machine may still be alive.
func (r *recovery) prepareConfig(ctx context.Context) error {
	old := r.old
	setup, err := backup.ReadSetup(old)
	if err != nil {
		return err
	}
	role := backup.Main
	if setup.Repositories[backup.Offsite].Location == r.repository.access.Location {
		role = backup.Offsite
	}
	s, _ := old.SiteIfAny() // only for its name
	setup.Earlier[setup.Machine], setup.Machine = time.Now(), newMachine(s.Name)
	state, _ := backup.ReadState(old) // it is made anew
	state.Repository(role).Failure = nil
	state.Observe(role, r.repository.all.OfSite(setup.Machine, setup.Earlier))
	for _, p := range r.parts {
		for _, place := range cmp.Or(p.kit, new(backup.Kit)).Places {
			if subject := state.Subject(p.name); place.Files > 0 {
				subject.Filled = append(subject.Filled, place.Source)
			}
		}
	}
	pin := &module.Pin{At: time.Now(), Reason: "it was recovered from a backup, so its config may be older than its devices"}
	err = errors.Join(setup.Use(old, role, r.repository.access), state.Save(old), lifecycle.DropAttempts(old), module.StorePin(ctx, old, "", pin))
	records := []string{old.State("outbox.json"), old.State("locks"), old.Path(site.StageFile), old.Path(site.RequestFile)}
	for _, on := range topology.Runtimes {
		records = append(records, on.RecordDir(old))
	}
	for _, path := range records {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return errors.Join(err, dropJournals(old))
}

// merge moves files into a folder. A folder that is there keeps its owner and mode, which the host has set.
func merge(from, to string) error {
	info, err := os.Lstat(from)
	if _, missing := os.Lstat(to); err != nil || !info.IsDir() || errors.Is(missing, fs.ErrNotExist) {
		return cmp.Or(err, os.Rename(from, to))
	}
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		err = errors.Join(err, merge(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return err
}
