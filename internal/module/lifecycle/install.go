package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"mothership/internal/files"
	"mothership/internal/hook"
	"mothership/internal/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site"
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
	Adjust func(fields *jsondoc.Object) error
}

// deployed is the config that the installation starts with.
func (in Installation) deployed(s site.Site) (module.Module, error) {
	fields := in.Release.Fields.Clone()
	if in.Instance != in.Release.Name && fields.Has("vmname") {
		fields.Set("vmname", in.Instance)
	}
	fields.Set("moduleSource", filepath.Dir(in.Path))
	if in.Environment != "" {
		fields.Set("environment", in.Environment)
	}
	fields.Set("installTime", time.Now().Format(module.TimeLayout))
	if in.Adjust != nil {
		if err := in.Adjust(fields); err != nil {
			return module.Module{}, err
		}
	}
	doc := module.Arrange(fields, in.Release.Doc, nil)
	if found, _ := (module.Module{Name: in.Instance, Doc: doc}).ReleaseFile(s); found != in.Path {
		doc.Set("moduleFile", filepath.Base(in.Path))
	}
	return module.FromDoc(in.Instance, doc)
}

// Install deploys a module: its config, its services in order, then install.sh. The caller holds module.Lock.
// If that fails, the services are removed again and so is the config. An installation that was killed is resumed.
func (s *Session) Install(ctx context.Context, in Installation) (module.Module, error) {
	root := s.host.Config
	u := &update{subject: subject{Session: s, dir: filepath.Dir(in.Path)}}
	var err error
	if u.record, err = readRecord(root, in.Instance); err != nil {
		return module.Module{}, err
	}
	if !u.record.Installing {
		if files.Exists(root.Path(module.File(in.Instance))) {
			return module.Module{}, fmt.Errorf("%s exists: update it with 'module-manager update %s', or name another instance with --instance",
				root.Path(module.File(in.Instance)), in.Instance)
		}
		u.record = record{Installing: true, Wired: []module.Dependency{}}
	}
	if u.Module, err = in.deployed(s.site); err != nil {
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
	if err := u.install(ctx, in.Release); err != nil {
		if u.result.Log != "" {
			err = fmt.Errorf("%w (log: %s)", err, u.result.Log)
		}
		return module.Module{}, fmt.Errorf("module %q was not installed: %w\n%s", u.Name, err, u.undoInstall(context.WithoutCancel(ctx)))
	}
	return u.Module, record{Wired: u.wiredUnlike(u.Module)}.save(root, u.Name)
}

func (u *update) install(ctx context.Context, release module.Module) error {
	if err := u.saveRecord(); err != nil {
		return err
	}
	err := u.host.Config.Write(ctx,
		site.File{Name: module.OrigFile(u.Name), Content: release.Raw}, site.File{Name: module.File(u.Name), Content: u.Raw})
	if err != nil {
		return err
	}
	if u.Name == module.ControlPlane { // built in: no script runs for it
		u.record.Wired = u.Dependencies()
		return nil
	}
	if err := u.rewire(ctx, u.Module); err != nil {
		return err
	}
	u.scriptRan = u.has("install.sh")
	return u.note(u.own(ctx, hook.Script{Name: "install.sh"}))
}

// undoInstall removes what a failed installation made, short of destroying a guest, and says what remains.
func (u *update) undoInstall(ctx context.Context) string {
	var err error
	for _, s := range slices.Backward(u.wired()) {
		if !s.IsGuest() {
			err = errors.Join(err, u.unwire(ctx, s))
		}
	}
	if err == nil && len(u.record.Wired) == 0 {
		err = u.host.Config.Write(ctx, site.File{Name: module.File(u.Name)}, site.File{Name: module.OrigFile(u.Name)})
		if err = errors.Join(err, record{}.save(u.host.Config, u.Name)); err == nil {
			if u.scriptRan {
				return "Its services and its config were removed again. What install.sh itself did before it failed is not undone."
			}
			return "Its services and its config were removed again."
		}
	}
	left := fmt.Sprintf("Its config remains, with the services %v. Run the same command again to finish the installation, "+
		"or remove it all with 'module-manager delete %s --remove'.", u.record.Wired, u.Name)
	if err != nil {
		left += fmt.Sprintf(" Cleaning up failed: %s", err)
	}
	return left
}
