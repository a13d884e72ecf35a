package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/docker/go-units"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

// A session is one command's work on the site's backups.
type session struct {
	env      local.Env
	site     site.Site
	setup    backup.Setup
	state    *backup.State
	policies backup.Policies
	// opened has each repository that has been asked for.
	opened map[backup.Role]*repository
	// added has the images that each repository holds by now, and damage what is known to be wrong with each.
	added  map[backup.Role]map[string]string
	damage map[backup.Role]*backup.Failure
}

// A repository is one that has been listed, or that has failed.
type repository struct {
	access restic.Access
	// all has every machine's backups, and catalog those of this site.
	all, catalog backup.Catalog
	err          error
}

func newSession(env local.Env) (s *session, err error) {
	s = &session{env: env, opened: map[backup.Role]*repository{}}
	if s.site, err = env.Config.SiteIfAny(); err != nil {
		env.Log.Warnf("%s", err) // a slip in site.json must not cost a night's backup
	}
	s.policies = backup.NewPolicies(env.Config, s.site)
	s.policies.SiteErr = err
	s.state, _ = backup.ReadState(env.Config) // it is made anew from the repositories
	s.added, s.damage = map[backup.Role]map[string]string{}, map[backup.Role]*backup.Failure{}
	for _, role := range backup.Roles {
		s.damage[role] = s.state.Repository(role).Damage
	}
	s.setup, err = backup.ReadSetup(env.Config)
	return s, err
}

// lock waits for the site's other backup commands.
func lock(ctx context.Context, env local.Env) (*engine.Lock, error) {
	held, err := engine.TakeLock(ctx, env.Config, env.Log, backup.LockName)
	if err == nil {
		_ = os.RemoveAll(backup.WorkRoot(env.Config)) // what a killed command has left goes the next time
	}
	return held, err
}

// locked makes a command of work that needs the lock, and backups that are set up.
func locked(do func(context.Context, *session, *cli.Call) error) func(context.Context, *cli.Call) error {
	return func(ctx context.Context, call *cli.Call) error {
		if !files.Exists(backup.SetupFile(call.Env.Config)) {
			return backup.ErrNotSetUp
		}
		held, err := lock(ctx, call.Env)
		if err != nil {
			return err
		}
		defer held.Release()
		defer os.RemoveAll(backup.WorkRoot(call.Env.Config))
		s, err := newSession(call.Env)
		if err != nil {
			return err
		}
		return do(ctx, s, call)
	}
}

func (s *session) save() error { return s.state.Save(s.env.Config) }

func roleOf(call *cli.Call) backup.Role {
	if call.Bool("offsite") {
		return backup.Offsite
	}
	return backup.Main
}

func (s *session) roles() (roles []backup.Role) {
	return slices.DeleteFunc(slices.Clone(backup.Roles), func(role backup.Role) bool { return !s.setup.Has(role) })
}

// open lists a repository once, and brings the state in line with it.
func (s *session) open(ctx context.Context, role backup.Role) *repository {
	if r := s.opened[role]; r != nil {
		return r
	}
	r := new(repository)
	_ = files.MakeDir(backup.Dir(s.env.Config, "cache"), 0o700) // restic does without
	if r.access, r.err = s.setup.Access(s.env.Config, role); r.err == nil {
		r.all, r.err = list(ctx, s.env, r.access)
	}
	if r.err == nil {
		r.catalog = r.all.OfSite(s.setup.Machine, s.setup.Earlier)
		s.state.Observe(role, r.catalog)
	}
	s.opened[role] = r
	return r
}

func list(ctx context.Context, env local.Env, access restic.Access) (backup.Catalog, error) {
	reply, err := askRestic(ctx, env, backup.RepositoryRequest{Action: backup.List, Access: access})
	return backup.NewCatalog(reply.Snapshots), err
}

func askRestic(ctx context.Context, env local.Env, request backup.RepositoryRequest) (reply backup.RepositoryReply, err error) {
	request.Protocol = backup.Protocol
	err = control.Send(ctx, env, "restic-controller", backup.Verb, request, &reply)
	return reply, errors.Join(err, reply.Failure.Err())
}

// askRuntime asks the runtime that is the topology's home.
func askRuntime(ctx context.Context, env local.Env, request backup.RuntimeRequest) (backup.RuntimeReply, error) {
	return askOn(ctx, env, topology.Home(env.Config, request.Topology), request)
}

func askOn(ctx context.Context, env local.Env, on topology.Runtime, request backup.RuntimeRequest) (reply backup.RuntimeReply, err error) {
	request.Protocol = backup.Protocol
	err = control.Send(ctx, env, on.Controller(), backup.Verb, request, &reply)
	if err != nil && request.Action != backup.CleanUp { // it has died, maybe with containers frozen
		_, _ = askOn(context.WithoutCancel(ctx), env, on, backup.RuntimeRequest{Action: backup.CleanUp})
	}
	return reply, errors.Join(err, reply.Failure.Err())
}

// fetch restores a folder of a backup into a new work folder.
func (r *repository) fetch(ctx context.Context, env local.Env, e backup.Entry, folder string) (dir string, err error) {
	if dir, err = backup.WorkDir(env.Config); err != nil {
		return "", err
	}
	restore := restic.Restore{Snapshot: e.ID, Folder: folder, Target: dir}
	_, err = askRestic(ctx, env, backup.RepositoryRequest{Action: backup.FetchFiles, Access: r.access, Restore: restore})
	return dir, err
}

// kit returns the kit of a backup, with the folder of its release's files.
func (r *repository) kit(ctx context.Context, env local.Env, e backup.Entry) (kit *backup.Kit, trees string, err error) {
	if e.Damaged {
		return nil, "", fmt.Errorf("the backup %s is damaged: choose another, or take the files that are left with --to", e.Short())
	}
	dir, err := r.fetch(ctx, env, e, backup.KitPath)
	if err != nil {
		return nil, "", err
	}
	read, err := backup.ReadKit(dir)
	return &read, filepath.Join(dir, backup.KitTrees), cmp.Or(err, read.Relocate(read.Root, env.Config.Dir))
}

func (r *repository) source(e backup.Entry) *backup.Source {
	return &backup.Source{Access: r.access, Snapshot: e.ID, Images: r.all.Images()}
}

// subjects lists the applied topologies that a name stands for, or with "" all.
func (s *session) subjects(name string) ([]backup.Subject, error) {
	all, err := backup.Subjects(s.env.Config)
	if name == "" {
		return all, err
	}
	if all = slices.DeleteFunc(all, func(subject backup.Subject) bool { return subject.Name() != name }); len(all) == 0 {
		return nil, fmt.Errorf("no module or topology %q has containers here: see 'mothership backup list'", name)
	}
	return all, nil
}

// A report is the lines that a command prints, with whether all went well.
type report struct {
	OK    bool   `json:"ok"`
	Lines []line `json:"results"`
}

type line struct {
	Subject string   `json:"subject"`
	OK      bool     `json:"ok"`
	Text    string   `json:"text"`
	Backup  string   `json:"backup,omitempty"`
	Frozen  float64  `json:"frozenSeconds,omitempty"`
	Stopped bool     `json:"stopped,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

func (r *report) add(l line, err error) {
	if l.OK = err == nil; err != nil {
		l.Text = "FAILED: " + err.Error()
	}
	r.Lines = append(r.Lines, l)
}

func (r *report) finish(call *cli.Call) error {
	r.OK = !slices.ContainsFunc(r.Lines, func(l line) bool { return !l.OK })
	return call.Finish(r, cli.FailedUnless(r.OK))
}

func (r *report) Text(w io.Writer) {
	for _, l := range r.Lines {
		fmt.Fprintf(w, "%s: %s\n", l.Subject, l.Text)
		for _, note := range l.Notes {
			fmt.Fprintln(w, " ", note)
		}
	}
}

func human(bytes int64) string { return units.HumanSize(float64(bytes)) }
