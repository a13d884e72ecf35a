package identity

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/identity"
)

// edit changes the directory under the config lock. It writes only if that adds no error and leaves an administrator.
// Then it pushes; a push that fails keeps the files.
func edit(ctx context.Context, call *cli.Call, change func(d identity.Directory) error) error {
	if err := write(ctx, call, change); err != nil {
		return err
	}
	if call.Bool("no-reconcile") {
		return call.Printf("saved; Authentik follows at the next 'mothership identity reconcile --apply'")
	}
	if err := reconcile(ctx, call, true); err != nil {
		return errors.Join(err, errors.New("the change is saved, and Authentik does not have all of it yet: run 'mothership identity reconcile --apply'"))
	}
	return nil
}

func write(ctx context.Context, call *cli.Call, change func(d identity.Directory) error) error {
	root, dir := identity.Locate(call.Env.Config)
	lock, err := root.Lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	before, found := identity.Read(dir)
	if err := found.Err(); err != nil {
		return err
	}
	after := identity.Directory{Dir: dir, Entries: map[identity.Kind]map[string]*jsondoc.Object{}}
	for kind, entries := range before.Entries {
		after.Entries[kind] = map[string]*jsondoc.Object{}
		for name, doc := range entries {
			after.Entries[kind][name] = doc.Clone()
		}
	}
	err = finding.Guarded(identity.Directory.Validate, func(after identity.Directory) error {
		if err := change(after); err != nil {
			return err
		}
		if len(before.Administrators(identity.Active)) > 0 && len(after.Administrators(identity.Active)) == 0 {
			return identity.ErrLastAdministrator
		}
		return nil
	})(after)
	if err != nil {
		return err
	}
	return save(before, after, call.Env.Log.Infof)
}

// save writes first and removes last, so that a crash in between leaves no reference dangling.
func save(before, after identity.Directory, tell func(format string, args ...any)) error {
	var gone []string
	for _, kind := range identity.Kinds {
		for name, doc := range after.Entries[kind] {
			if old := before.Entries[kind][name]; old != nil && jsondoc.Equal(old, doc) {
				continue
			}
			if filepath.Base(name) != name {
				return fmt.Errorf("%q cannot be a name", name)
			}
			text, err := jsondoc.Format(doc)
			if err == nil {
				err = files.Write(after.Path(kind, name), text, files.Public)
			}
			if err != nil {
				return err
			}
			tell("wrote %s", after.Path(kind, name))
		}
		for name := range before.Entries[kind] {
			if after.Entries[kind][name] == nil {
				gone = append(gone, after.Path(kind, name))
			}
		}
	}
	for _, path := range gone {
		if err := files.Remove(path); err != nil {
			return err
		}
		tell("deleted %s", path)
	}
	return nil
}

func noReconcileFlag() cli.Flag {
	return cli.Bool("no-reconcile", "change only the files; Authentik follows at the next reconcile")
}
