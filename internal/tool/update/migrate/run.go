package migrate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"mothership/internal/files"
	"mothership/internal/module/hook"
	"mothership/internal/site"
	"mothership/internal/site/local"
)

// Apply runs the pending migrations in order, stops at the first failure, and returns those that succeeded.
// Their logs are kept under id.
func (set Set) Apply(ctx context.Context, env local.Env, id string) ([]Migration, error) {
	return set.apply(ctx, env, id, "applied", func() ([]Migration, error) { return set.Pending(env.Config) })
}

// ErrUnknown means that no migration has the number.
var ErrUnknown = errors.New("there is no migration")

// Rerun runs one migration whatever the ledger says.
func (set Set) Rerun(ctx context.Context, env local.Env, id, number string) ([]Migration, error) {
	return set.apply(ctx, env, id, "rerun", func() ([]Migration, error) {
		list, err := set.List(env.Config)
		if list = slices.DeleteFunc(list, func(m Migration) bool { return m.Number != number }); err == nil && len(list) == 0 {
			err = fmt.Errorf("%w %q; see 'update-tappaas migrate --list'", ErrUnknown, number)
		}
		return list, err
	})
}

// Baseline enters the pending migrations without running them, for a site that starts out in today's form.
func (set Set) Baseline(root site.Root) ([]Migration, error) {
	list, err := set.Pending(root)
	if err != nil || len(list) == 0 {
		return list, err
	}
	return list, set.enter(root, "baseline", list)
}

// Check asks each pending migration what it would do. It writes nothing in the config root, not even a log.
func (set Set) Check(ctx context.Context, env local.Env) ([]Migration, error) {
	list, err := set.Pending(env.Config)
	if err != nil {
		return nil, err
	}
	r, err := set.newRunner(env, "")
	defer r.close()
	for _, m := range list {
		if err == nil {
			err = r.run(ctx, m, "--check")
		}
	}
	return list, err
}

func (set Set) apply(ctx context.Context, env local.Env, id, how string, choose func() ([]Migration, error)) ([]Migration, error) {
	lock, err := env.Config.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	list, err := choose()
	if err != nil || len(list) == 0 {
		return list, err
	}
	r, err := set.newRunner(env, id)
	defer r.close()
	if err != nil {
		return nil, err
	}
	backups, err := newBackupFolder(env.Config)
	if err != nil {
		return nil, err
	}
	for i, m := range list {
		// The copy before the first migration is the run's backup. The later ones only serve to undo one migration.
		backup := filepath.Join(backups, "config")
		if i > 0 {
			backup = filepath.Join(backups, "before-"+m.Number)
		}
		err := guarded(env.Config, backup, func() error {
			if err := convertFiles(env); err != nil {
				return err
			}
			if err := r.run(ctx, m); err != nil {
				return err
			}
			return set.enter(env.Config, how, list[i:i+1])
		})
		if err != nil {
			return list[:i], err
		}
		if env.Log.Infof("migration %s is applied", m.Name); i > 0 {
			_ = os.RemoveAll(backup) // else it goes with its folder, two runs on
		}
	}
	return list, nil
}

type runner struct {
	root    site.Root
	dir     string
	scripts *hook.Runner
	close   func()
}

func (set Set) newRunner(env local.Env, id string) (runner, error) {
	dir, remove, err := set.onDisk()
	scripts := hook.NewRunner(env, id)
	scripts.Echo = true
	return runner{env.Config, dir, scripts, func() { scripts.Close(); remove() }}, err
}

func (r runner) run(ctx context.Context, m Migration, args ...string) error {
	backup := r.root.Path(site.MigrationsDir, "backup", m.Number)
	output := r.scripts.Run(ctx, hook.Script{
		Owner: m.Number, Name: "migration " + m.Name, Path: filepath.Join(r.dir, m.Name+".sh"), Args: args, Dir: r.root.Dir,
		Env: []string{"TAPPAAS_MIGRATION_BACKUP_DIR=" + backup},
	})
	if files.Exists(output.Log) && output.Status != 0 {
		return fmt.Errorf("%w (log: %s)", output.Err(), output.Log)
	}
	return output.Err()
}
