// Package lifecycle installs, updates and tests modules, by running their scripts and those of their providers.
//
// An update that fails is rolled back, and one that is killed is taken up by the next.
package lifecycle

import (
	"context"
	"path/filepath"
	"sync"

	"mothership/internal/component"
	"mothership/internal/component/control"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/hook"
	"mothership/internal/module/provider"
	"mothership/internal/site"
	"mothership/internal/site/local"
)

// Options hold for all modules of a session.
type Options struct {
	// Force passes refusals: a held release, and a fatal test before the update. It never permits downtime.
	Force bool
	// AllowDisruption permits downtime. ScheduledPass permits it for modules that say rebootOk.
	AllowDisruption, ScheduledPass bool
	// NoSnapshot skips the snapshot and the test before the update.
	NoSnapshot bool
	// Echo shows the scripts' output as progress.
	Echo bool
	// Env is added to the environment of every script.
	Env []string
}

// A Session is one command's or one run's work on modules. Several goroutines may use it, each for another module.
type Session struct {
	env        local.Env
	site       site.Site
	options    Options
	scripts    *hook.Runner
	components func() []control.Installed
	// providers are read once for all their dependants.
	providers files.Memo[module.Module]
	// busy has a *sync.Mutex for each module, which is held while any script that it ships runs.
	busy sync.Map
}

// Open starts a session whose logs are kept under id.
func Open(ctx context.Context, env local.Env, s site.Site, id string, options Options) *Session {
	scripts := hook.NewRunner(env, id)
	scripts.Echo = options.Echo
	return &Session{
		env: env, site: s, options: options, scripts: scripts,
		components: sync.OnceValue(func() []control.Installed { return control.Providers(context.WithoutCancel(ctx), env) }),
	}
}

// Close ends the session.
func (s *Session) Close() { s.scripts.Close() }

// A subject is a module that scripts are run for.
type subject struct {
	*Session
	module.Module
	dir string
}

func (t subject) mayDisrupt() bool {
	return t.options.AllowDisruption || t.options.ScheduledPass && t.Fields.Bool("rebootOk", false)
}

// run runs a script for the subject. shipper is the module whose script it is, or "" for a component.
func (t subject) run(ctx context.Context, shipper string, script hook.Script) hook.Output {
	if shipper != "" {
		entry, _ := t.busy.LoadOrStore(shipper, new(sync.Mutex))
		entry.(*sync.Mutex).Lock()
		defer entry.(*sync.Mutex).Unlock()
	}

	script.Owner, script.Dir = t.Name, t.dir
	script.Env = append(append(script.Env, t.options.Env...),
		component.Switch("TAPPAAS_SCHEDULED_PASS", t.options.ScheduledPass), component.Switch("TAPPAAS_ALLOW_DISRUPTION", t.mayDisrupt()))
	return t.scripts.Run(ctx, script)
}

// has reports whether the module ships a script.
func (t subject) has(file string) bool { return files.Exists(filepath.Join(t.dir, file)) }

// own runs one of the module's own scripts. A missing script succeeds.
func (t subject) own(ctx context.Context, script hook.Script) provider.Outcome {
	if !t.has(script.Name) {
		return provider.Outcome{}
	}
	script.Path, script.Args = filepath.Join(t.dir, script.Name), append([]string{t.Name}, script.Args...)
	return provider.OfScript(t.run(ctx, t.Name, script))
}

// RunScript runs a script that a deployed module ships, with the given arguments alone. A missing one succeeds.
func (s *Session) RunScript(ctx context.Context, m module.Module, file string, args ...string) (hook.Output, error) {
	dir, err := m.Dir(s.site)
	if t := (subject{s, m, dir}); err == nil && t.has(file) {
		return t.run(ctx, m.Name, hook.Script{Name: file, Path: filepath.Join(dir, file), Args: args}), nil
	}
	return hook.Output{}, err
}
