package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/proxy"
	"mothership/internal/site"
)

func backupLock(root site.Root, name string) string { return root.LockFile("backup-of-" + name) }

// afterBackup waits until no backup of a module is under way, and keeps the next from beginning until the lock is released.
func afterBackup(ctx context.Context, root site.Root, name string) (files.Lock, error) {
	if !files.Exists(root.State("backup")) {
		return files.Lock{}, nil
	}
	return files.WaitLock(ctx, backupLock(root, name), files.Shared)
}

// HoldForBackup waits until no command works on a module, and makes the next wait until the lock is released. Healing goes on.
// It returns the generation that runs.
func (s *Session) HoldForBackup(ctx context.Context, name string) (g generation.Generation, lock files.Lock, err error) {
	root := s.env.Config
	if lock, err = files.WaitLock(ctx, backupLock(root, name), files.Exclusive); err != nil {
		return g, lock, err
	}
	if err := engine.Poll(ctx, engine.NoLimit, time.Second, func() (bool, error) { return !module.IsBusy(root, name), nil }); err != nil {
		return g, lock, err
	}
	m, err := module.Read(root, name)
	if err != nil {
		return g, lock, err
	}
	u := &update{subject: subject{Session: s}}
	if err := u.load(m); err != nil {
		return g, lock, err
	}
	if u.record.isUnderWay() || u.record.Installing {
		return g, lock, errors.New("its update or installation was interrupted, and has not been ended")
	}
	err = u.saveCurrent(ctx)
	return u.current, lock, err
}

// Revive makes a generation from a backup the module's only one, with its config.
func Revive(ctx context.Context, root site.Root, name string, g generation.Generation) error {
	h, err := generation.Read(root, name)
	if err != nil {
		return err
	}
	h.Generations, h.Current, h.Pending = []generation.Generation{g}, g.Number, nil
	config := g.Config
	if m, err := module.Read(root, name); err == nil && string(g.Orig) == string(readOrig(root, name)) && !HasAttempt(root, name) {
		config = m.Raw // it is of that release, and may have edits that were not applied yet
	}
	written := root.Write(ctx, site.File{Name: module.OrigFile(name), Content: g.Orig}, site.File{Name: module.File(name), Content: config})
	return errors.Join(written, h.Save(), files.Remove(recordFile(root, name)))
}

func readOrig(root site.Root, name string) []byte {
	orig, _ := files.Read(root.Path(module.OrigFile(name))) // a module need not have one
	return orig
}

// DropAttempts forgets the updates that were under way when a config root was backed up. Ending one could rewind a guest.
func DropAttempts(root site.Root) (err error) {
	for _, name := range Interrupted(root) {
		r, _ := readRecord(root, name) // it has just been read
		r.Attempt, r.Move, r.Unsettled = nil, nil, true
		err = errors.Join(err, r.save(root, name))
	}
	return err
}

// NextGraph compiles the topology of the release in a module's checkout, and changes nothing of the module. It returns that release's version.
func (s *Session) NextGraph(ctx context.Context, m module.Module) (g engine.Graph, version string, err error) {
	upgrade, err := s.upgrade(m)
	if err != nil {
		return g, "", err
	}
	source, err := s.store.Checkout(upgrade.Merged, upgrade.Dir)
	if err == nil {
		err = source.Findings.Err()
	}
	if err != nil {
		return g, "", err
	}
	kept, err := s.store.Keep(ctx, source)
	place := s.store.InCheckout(kept)
	if err == nil {
		g, err = place.Graph(upgrade.Merged)
	}
	if err == nil && m.FromStore() {
		running, problem := s.servingPlace(m)
		err = cmp.Or(problem, s.admitApp(subject{s, upgrade.Merged, place}, subject{s, m, running}))
	}
	if err == nil { // as for an update, a route gets its host from the config
		g, _, err = proxy.Resolve(s.env, upgrade.Merged, g, engine.Graph{})
	}
	if err == nil {
		g, err = place.Mount(g)
	}
	return g, upgrade.Merged.Version(), err
}
