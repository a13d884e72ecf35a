package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/module/hook"
	"mothership/internal/site"
	"mothership/internal/workload/history"
	"mothership/internal/workload/secret"
)

// An Installation says what to install, and as what.
type Installation struct {
	// Release is the module as its file, at Path, has it.
	Release module.Module
	Path    string
	// Instance is the name that it gets.
	Instance    string
	Environment string
	// Adjust may change the fields that the module starts with, or refuse them.
	// resumed says that they are those of an unfinished installation, and so were adjusted before.
	Adjust func(fields *jsondoc.Object, resumed bool) error
}

// deployed is the config that the installation starts with. That of an unfinished one is merged with the release, and so keeps its edits.
func (in Installation) deployed(root site.Root, s site.Site, store *generation.Store) (module.Module, error) {
	earlier, resumed, err := module.Find(root, in.Instance)
	if err != nil {
		return module.Module{}, err
	}
	fields := in.Release.Fields.Clone()
	if resumed {
		base, _ := jsondoc.Read(root.Path(module.OrigFile(in.Instance))) // without it, every value counts as edited
		fields = module.Flatten(module.Merge(base, earlier.Doc, in.Release.Doc)).Clone()
		fields.Delete(module.FileField)
	} else if in.Instance != in.Release.Name && fields.Has("vmname") {
		fields.Set("vmname", in.Instance)
	}
	fields.Set("moduleSource", filepath.Dir(in.Path))
	if module.IsComposeFile(in.Path) {
		fields.Set(module.FileField, filepath.Base(in.Path))
	}
	if in.Environment != "" {
		fields.Set("environment", in.Environment)
	}
	fields.Set("installTime", time.Now().Format(module.TimeLayout))
	if in.Adjust != nil {
		if err := in.Adjust(fields, resumed); err != nil {
			return module.Module{}, err
		}
	}
	if !resumed {
		if err := store.ForgetConversion(in.Instance); err != nil {
			return module.Module{}, err
		}
	}
	dir, found := store.TopologyDir(module.Module{Name: in.Instance, Doc: fields, Fields: fields}, filepath.Dir(in.Path))
	if err := found.Err(); err != nil {
		return module.Module{}, fmt.Errorf("module %q was not installed: %w", in.Instance, err)
	}
	if _, err := secret.MoveOut(root, in.Instance, fields, in.Release.Fields, dir); err != nil {
		return module.Module{}, err
	}
	doc := module.Arrange(fields, in.Release.Doc, nil)
	if found, _ := (module.Module{Name: in.Instance, Doc: doc}).ReleaseFile(s); found != in.Path {
		doc.Set(module.FileField, filepath.Base(in.Path))
	}
	return module.FromDoc(in.Instance, doc)
}

// Install deploys a module: its config, its services in order, then install.sh. The caller holds module.Lock.
// If that fails, the services are removed again and so is the config. An installation that was killed is resumed.
func (s *Session) Install(ctx context.Context, in Installation) (module.Module, error) {
	root := s.env.Config
	u := &update{subject: subject{Session: s, place: inFolder(filepath.Dir(in.Path))}}
	var err error
	if u.record, err = readRecord(root, in.Instance); err != nil {
		return module.Module{}, err
	}
	if !u.record.Installing {
		if files.Exists(root.Path(module.File(in.Instance))) {
			return module.Module{}, fmt.Errorf("%s exists: update it with 'mothership update %s', or name another instance with --instance",
				root.Path(module.File(in.Instance)), in.Instance)
		}
		u.record = record{Installing: true, Wired: []module.Dependency{}}
	}
	// Until its config is written, another new instance would be given the same guest.
	choosing, err := files.WaitLock(ctx, root.LockFile("add"), files.Exclusive)
	if err != nil {
		return module.Module{}, err
	}
	defer choosing.Release()
	if u.Module, err = in.deployed(root, s.site, s.store); err != nil {
		return module.Module{}, err
	}
	for _, needed := range u.resolveAll(u.DependsOn()) {
		if needed.Provider() != in.Release.Name && u.Name != module.ControlPlane {
			err = errors.Join(err, u.checkInstallable(needed))
		}
	}
	if err != nil {
		return module.Module{}, fmt.Errorf("module %q was not installed: %w", u.Name, err)
	}
	resumed := files.Exists(root.Path(module.File(u.Name)))
	err = u.writeConfig(ctx, in.Release)
	if choosing.Release(); err == nil {
		err = u.install(ctx, in.Release)
	}
	if err != nil {
		for _, name := range slices.Sorted(maps.Keys(u.result.Output)) {
			s.env.Log.For(name).Infof("%s", strings.Join(u.result.Output[name], "\n"))
		}
		if u.result.Log != "" {
			err = fmt.Errorf("%w (log: %s)", err, u.result.Log)
		}
		return module.Module{}, fmt.Errorf("module %q was not installed: %w\n%s", u.Name, err, u.undoInstall(context.WithoutCancel(ctx), resumed))
	}
	return u.Module, record{Wired: u.wiredUnlike(u.Module)}.save(root, u.Name)
}

func (u *update) writeConfig(ctx context.Context, release module.Module) error {
	if err := u.saveRecord(); err != nil {
		return err
	}
	return u.env.Config.Write(ctx,
		site.File{Name: module.OrigFile(u.Name), Content: release.Raw}, site.File{Name: module.File(u.Name), Content: u.Raw})
}

// install ends with the module's first generation.
func (u *update) install(ctx context.Context, release module.Module) (err error) {
	if u.Name == module.ControlPlane { // built in: no script runs for it
		u.record.Wired = u.Dependencies()
		return nil
	}
	if u.history, err = generation.Read(u.env.Config, u.Name); err != nil {
		return err
	}
	if u.checkout, err = u.store.Checkout(u.Module, u.place.Dir); err != nil {
		return fmt.Errorf("its files cannot be read: %w", err)
	}
	if err := u.acceptCheckout(); err != nil {
		return err
	}
	u.next = generation.Generation{Number: u.nextNumber(), At: time.Now(), Version: u.Version(), Config: u.Raw, Orig: release.Raw}
	if u.next.Files, err = u.store.Keep(ctx, u.checkout); err != nil {
		return err
	}
	u.place = u.store.InCheckout(u.next.Files)
	if err := cmp.Or(u.admitApp(u.subject, subject{}), u.makeFolders(ctx)); err != nil {
		return err
	}
	if err := u.rewire(ctx, u.Module); err != nil {
		return err
	}
	u.remains = remainsOfScript("install.sh")
	if err := cmp.Or(u.note(u.own(ctx, hook.Script{Name: "install.sh"})), u.refreshFolder(ctx)); err != nil {
		return err
	}
	u.history.Generations, u.history.Tolerated, u.history.Installed = nil, nil, true
	u.editOutcome(u.Name, func(o *Outcome) { *o = Outcome{At: o.At} })

	if _, _, err := u.step(ctx, history.Request{Action: history.Commit, Number: u.next.Number, Keep: []int{u.next.Number}}); err != nil {
		return err
	}
	return u.history.Commit(u.next, u.site.SnapshotRetention)
}

// undoInstall removes what a failed installation made, short of destroying a guest, and says what remains.
// The config of a resumed one may hold edits, and stays.
func (u *update) undoInstall(ctx context.Context, resumed bool) string {
	var err error
	for _, s := range slices.Backward(u.wired()) {
		if !s.IsGuest() {
			err = errors.Join(err, u.unwire(ctx, s))
		}
	}
	if err == nil && len(u.record.Wired) == 0 && !resumed {
		err = u.env.Config.Write(ctx, site.File{Name: module.File(u.Name)}, site.File{Name: module.OrigFile(u.Name)})
		if err == nil {
			err = record{}.save(u.env.Config, u.Name)
		}
		if err == nil {
			return strings.TrimSpace("Its services and its config were removed again. " + u.remains)
		}
	}
	left := fmt.Sprintf("Its config remains, with the services %v. Run the same command again to finish the installation, "+
		"or remove it all with 'mothership remove %s --remove'.", u.record.Wired, u.Name)
	if err != nil {
		left += fmt.Sprintf(" Cleaning up failed: %s", err)
	}
	return left
}

// remainsOfScript tells the owner what a script that failed during an installation may have left.
func remainsOfScript(name string) string {
	return fmt.Sprintf("Files or data that %s had already made are still there. Fix the cause, then add the module again.", name)
}

// remainsOfTopology is remainsOfScript for a topology.
const remainsOfTopology = "Its volumes are kept, if it made any. Fix the cause, then add the module again."
