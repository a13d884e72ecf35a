// Package lifecycle installs, updates and tests modules, by running their scripts and those of their providers.
//
// An update leads from the module's current generation to a new one. If it fails, the current one comes back, with its data.
// docs/architecture.md gives the steps, and what follows a kill at each.
package lifecycle

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"

	"mothership/internal/component"
	"mothership/internal/component/control"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/module/hook"
	"mothership/internal/module/provider"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// Options hold for all modules of a session.
type Options struct {
	// Force passes refusals: a held release, and a fatal test before the update. It never permits downtime.
	Force bool
	// AllowDisruption permits downtime. ScheduledPass permits it for modules that say rebootOk.
	AllowDisruption, ScheduledPass bool
	// NoSnapshot skips the snapshot and the test before the update.
	NoSnapshot bool
	// Adopt takes over what is in the way and is not ours. Consent answers a change that would leave data behind.
	Adopt   bool
	Consent topology.Consent
	// Pulled is what this run has pulled. It shows which commit a module without a generation ran on.
	Pulled []runlog.RepositoryResult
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
	store      *generation.Store
	pastRuns   func() []*runlog.Result
	// providers, and the places of their scripts, are read once for all their dependants.
	providers files.Memo[module.Module]
	places    files.Memo[generation.Place]
	// busy has a *sync.Mutex for each module, which is held while any script that it ships runs.
	busy sync.Map
}

// Open starts a session whose logs are kept under id.
func Open(ctx context.Context, env local.Env, s site.Site, id string, options Options) *Session {
	scripts := hook.NewRunner(env, id)
	scripts.Echo = options.Echo
	return &Session{
		env: env, site: s, options: options, scripts: scripts, store: OpenStore(ctx, env, s),
		pastRuns: sync.OnceValue(func() []*runlog.Result {
			runs, _ := runlog.History(env.Config, 1000) // without it, a module's files may be unknown
			return runs
		}),
		components: sync.OnceValue(func() []control.Installed { return control.Providers(context.WithoutCancel(ctx), env) }),
	}
}

// Close ends the session.
func (s *Session) Close() {
	s.scripts.Close()
	if err := s.store.Close(); err != nil {
		s.env.Log.Warnf("the files of old generations remain: %s", err)
	}
}

// A subject is a module that scripts are run for.
type subject struct {
	*Session
	module.Module
	// place has its files. If its Dir is "", they are unknown, and none of its own scripts runs.
	place generation.Place
}

// inFolder is the place of scripts that run where they are.
func inFolder(dir string) generation.Place { return generation.Place{Files: history.Files{Dir: dir}} }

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

	script.Owner, script.Dir = t.Name, cmp.Or(t.place.Dir, t.env.Config.Dir)
	script.Env = append(append(script.Env, t.options.Env...),
		component.Switch("TAPPAAS_SCHEDULED_PASS", t.options.ScheduledPass), component.Switch("TAPPAAS_ALLOW_DISRUPTION", t.mayDisrupt()))
	if shipper != "" {
		script.Env = append(script.Env, t.proxyEnv()...)
	}
	return t.scripts.Run(ctx, script)
}

// has reports whether the module ships a script. The files of an app from a store, and those of a Compose project, are never scripts.
func (t subject) has(file string) bool {
	return t.place.Dir != "" && !t.FromStore() && !t.IsComposeProject() && files.Exists(filepath.Join(t.place.Dir, file))
}

// own runs one of the module's own scripts. A missing script succeeds.
func (t subject) own(ctx context.Context, script hook.Script) provider.Outcome {
	if !t.has(script.Name) {
		return provider.Outcome{}
	}
	script.Path, script.Lib = filepath.Join(t.place.Dir, script.Name), t.place.Lib
	script.Args = append([]string{t.Name}, script.Args...)
	return provider.OfScript(t.run(ctx, t.Name, script))
}

// RunScript runs a script that a deployed module ships, with the given arguments alone. A missing one succeeds.
func (s *Session) RunScript(ctx context.Context, m module.Module, file string, args ...string) (hook.Output, error) {
	place, err := s.servingPlace(m)
	if t := (subject{s, m, place}); err == nil && t.has(file) {
		return t.run(ctx, m.Name, hook.Script{Name: file, Path: filepath.Join(place.Dir, file), Lib: place.Lib, Args: args}), nil
	}
	return hook.Output{}, err
}

// insists reports whether the owner has answered a refusal, and so wants the update in spite of a hold or a fatal test.
func (o Options) insists() bool { return o.Force || o.Adopt || o.Consent != topology.Consent{} }
