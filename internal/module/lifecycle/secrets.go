package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

// Secrets lists the secrets of a module's current generation. further names variables that count as secrets too.
func (s *Session) Secrets(m module.Module, further ...string) ([]secret.Entry, error) {
	place, err := s.servingPlace(m)
	if err != nil {
		return nil, err
	}
	return secret.List(s.env.Config, m, place.TopologyDir(), further...)
}

// SetSecret gives a secret a new value, as an update on the current generation's files.
// Unless that update is committed, the earlier value comes back, also after a kill. The caller holds Lock.
func (s *Session) SetSecret(ctx context.Context, name string, entry secret.Entry, value string) runlog.ModuleResult {
	return s.work(name, func(u *update) error {
		u.purpose = toConfig
		if proceed, err := u.open(ctx); !proceed {
			return err
		}
		merged, err := u.Completed(s.env.Config)
		if err == nil && entry.Origin != secret.Generated {
			merged, err = withReference(s.env.Config, merged, entry.Name)
		}
		if err == nil {
			err = u.aimAtConfig(merged)
		}
		if err != nil {
			return err
		}
		if before, err := entry.Value(); err != nil || before != value {
			u.changed = true
		}
		// The tests before the update, which may log in, still find the earlier value.
		u.newSecret = func() error { return secret.Try(s.env.Config, name, entry.Path, value) }
		return u.attempt(ctx)
	})
}

func withReference(root site.Root, m module.Module, name string) (module.Module, error) {
	fields := m.Fields.Clone()
	secret.Refer(root, fields, m.Name, name)
	if jsondoc.Equal(fields, m.Fields) {
		return m, nil
	}
	return module.FromDoc(m.Name, module.Arrange(fields, m.Doc, nil))
}

// trySecret writes the value of SetSecret, once the attempt is on record. Whoever ends the attempt keeps it or undoes it.
func (u *update) trySecret(context.Context) error {
	if u.newSecret == nil {
		return nil
	}
	return u.newSecret()
}

// moveSecrets takes the secrets out of a module's flattened fields, before those are saved.
// Both the release that runs and the release in the checkout may show that a variable is a secret.
func (s *Session) moveSecrets(name string, fields *jsondoc.Object) ([]string, error) {
	root, m := s.env.Config, module.Module{Name: name, Doc: fields, Fields: fields}
	if fields.Object(topology.VariablesField).Len() == 0 {
		return nil, nil
	}
	// A folder that is missing has no topology to ask, and the update reports it.
	checkout, _ := m.Dir(s.site)
	checkout, _ = s.store.TopologyDir(m, checkout)
	serving, _ := s.servingPlace(m)
	released, _ := jsondoc.Read(root.Path(module.OrigFile(name)))
	return secret.MoveOut(root, name, fields, module.Flatten(released), checkout, serving.TopologyDir())
}

// withoutSecrets moves the secrets that an earlier release or an editor has left in a module's JSON, and reads the module again.
func (s *Session) withoutSecrets(ctx context.Context, m module.Module) (module.Module, error) {
	root, fields := s.env.Config, m.Fields.Clone()
	moved, err := s.moveSecrets(m.Name, fields)
	if err != nil || jsondoc.Equal(fields, m.Fields) {
		return m, err
	}
	if err := protectBackups(root, m.Name); err != nil {
		s.env.Log.For(m.Name).Warnf("other users may still read its secrets in a copy of the config: %s", err)
	}
	if m, err = s.Edit(ctx, m.Name, func(*jsondoc.Object) error { return nil }); err != nil {
		return m, fmt.Errorf("its secrets cannot be moved out of %s: %w", module.File(m.Name), err)
	}
	if len(moved) > 0 {
		s.env.Log.For(m.Name).Infof("moved from %s to its secrets: %s", module.File(m.Name), strings.Join(moved, ", "))
	}
	return module.Read(root, m.Name)
}

// MoveSecretsOf moves the secrets out of the JSON of the modules that a sweep passes by, such as those that are pinned.
func (s *Session) MoveSecretsOf(ctx context.Context, passed []runlog.ModuleResult) {
	for _, result := range passed {
		if err := s.moveSecretsOf(ctx, result.Module); err != nil && result.Action == runlog.Skipped {
			s.env.Log.For(result.Module).Warnf("%s", err)
		}
	}
}

func (s *Session) moveSecretsOf(ctx context.Context, name string) error {
	m, err := module.Read(s.env.Config, name)
	if err != nil || !m.Fields.Has(topology.VariablesField) {
		return err
	}
	lock, err := Lock(ctx, s.env.Config, name)
	if err != nil {
		return err
	}
	defer lock.Release()
	if m, err = module.Read(s.env.Config, name); err != nil || HasAttempt(s.env.Config, name) {
		return err
	}
	_, err = s.withoutSecrets(ctx, m)
	return err
}

// protectBackups keeps other users from reading a module's file in the copies of the config that migrations have made.
func protectBackups(root site.Root, name string) error {
	err := filepath.WalkDir(root.Path(site.MigrationsDir, "backup"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() == module.File(name) {
			return os.Chmod(path, files.Private)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
