package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/cli"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/module/lifecycle"
	"mothership/internal/module/storeapp"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
	"mothership/internal/status"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// A choice says which subjects a run backs up.
type choice struct {
	name                 string
	onlyDue, acceptEmpty bool
}

func run(ctx context.Context, s *session, call *cli.Call) error {
	if call.Bool("accept-empty") && call.Arg(0) == "" {
		return cli.Usagef("name the module whose data may be empty")
	}
	r := new(report)
	if err := s.backUp(ctx, choice{name: call.Arg(0), acceptEmpty: call.Bool("accept-empty")}, r); err != nil {
		return err
	}
	return r.finish(call)
}

// nightly is what the timer starts. Its notices go out whatever fails.
func nightly(ctx context.Context, call *cli.Call) error {
	if !files.Exists(backup.SetupFile(call.Env.Config)) {
		return call.Printf("skipped: %s", backup.ErrNotSetUp)
	}
	err := locked(func(ctx context.Context, s *session, call *cli.Call) error {
		r := new(report)
		r.Lines = []line{}
		err := s.backUp(ctx, choice{onlyDue: true}, r)
		if err == nil && time.Since(s.state.Maintained).Abs() > 20*time.Hour {
			s.state.Maintained = time.Now()
			s.check(ctx, false, r)
			s.prune(ctx, r)
			err = errors.Join(s.save(), s.drillNext(ctx, r))
		}
		return cmp.Or(err, r.finish(call))
	})(ctx, call)
	if _, _, problem := status.Tell(context.WithoutCancel(ctx), call.Env, nil, ""); problem != nil {
		call.Env.Log.Warnf("%s", problem)
	}
	return err
}

// backUp saves the config root and the chosen subjects. Each outcome is on record before the next subject begins.
func (s *session) backUp(ctx context.Context, c choice, r *report) error {
	if recovery, err := readRecovery(s.env.Config); err != nil || recovery.Machine != "" && !recovery.Ended {
		return cmp.Or(err, errors.New("a recovery of this site has not ended: run the same 'mothership recover' again"))
	}
	subjects, err := s.subjects(c.name)
	if err != nil && c.name != "" {
		return err
	} else if err != nil {
		r.add(line{Subject: "records"}, err)
	}
	var roles []backup.Role
	for _, role := range s.roles() {
		err := s.open(ctx, role).err
		if s.state.Repository(role).Failure = backup.Failed(err); err != nil {
			r.add(line{Subject: string(role) + " repository"}, err)
		} else {
			roles = append(roles, role)
		}
	}
	var saving sync.WaitGroup
	var config backup.RuntimeReply
	saving.Go(func() { config = s.saveSite(ctx, roles) })
	for _, subject := range subjects {
		policy := s.policies.Named(subject.Name())
		due := slices.DeleteFunc(slices.Clone(roles), func(role backup.Role) bool {
			return !policy.GoesTo(role) || c.onlyDue && !s.isDue(subject, policy, role)
		})
		if policy.Enabled && s.policies.SiteErr != nil && slices.Contains(roles, backup.Offsite) && !policy.GoesTo(backup.Offsite) {
			r.add(line{Subject: subject.Name()}, errors.New("it gets no off-site backup while site.json, which says where data may go, cannot be read"))
		}
		if !policy.Enabled {
			r.add(line{Subject: subject.Name(), Text: "not backed up, since its backups are switched off"}, nil)
		} else if len(due) > 0 && ctx.Err() == nil {
			reply, err := s.saveSubject(ctx, subject, due, c.acceptEmpty)
			s.record(subject.Name(), due, reply, err, r)
		}
	}
	saving.Wait()
	s.record(backup.SiteSubject, roles, config, nil, r)
	return errors.Join(s.save(), context.Cause(ctx))
}

// isDue also holds for a new generation, so that a recovery never takes an app back to an older release than it must.
func (s *session) isDue(subject backup.Subject, policy backup.Policy, role backup.Role) bool {
	state := s.state.Subject(subject.Name())
	journal, err := history.Read(s.env.Config, subject.Topology)
	return err != nil || state.Failures[role] != nil || max(journal.Current, 1) != state.Last[role].Generation || policy.Due(state.Last[role].At, time.Now())
}

func (s *session) record(name string, roles []backup.Role, reply backup.RuntimeReply, failure error, r *report) {
	state, notes := s.state.Subject(name), reply.Notes
	for _, role := range roles {
		saved, repository := reply.Saved[role], s.opened[role]
		err := saved.Failure.Err()
		if err == nil && saved.Entry.ID == "" {
			err = cmp.Or(failure, errors.New("no backup was made"))
		}
		if state.Failures[role] = backup.Failed(err); err == nil {
			state.Last[role], state.Filled = saved.Entry, reply.Filled
		}
		text := fmt.Sprintf("backed up as %s in %s (%s, of which %s new)",
			saved.Entry.Short(), repository.access.Location, human(saved.Entry.Bytes), human(saved.Added))
		r.add(line{Subject: name, Text: text, Backup: saved.Entry.ID, Frozen: reply.Frozen, Stopped: reply.Stopped, Notes: notes}, err)
		notes = nil
	}
	if err := s.save(); err != nil {
		s.env.Log.Warnf("%s", err)
	}
}

func (s *session) target(role backup.Role, name string) backup.Target {
	repository := s.opened[role]
	own := repository.all.By(s.setup.Machine)
	target := backup.Target{Role: role, Access: repository.access, Machine: s.setup.Machine, Images: own.Images()}
	if parent := backup.Latest(own.Of(name)); parent != nil && s.damage[role] == nil {
		target.Parent = parent.ID
	}
	return target
}

func (s *session) saveSubject(ctx context.Context, subject backup.Subject, roles []backup.Role, acceptEmpty bool) (backup.RuntimeReply, error) {
	defer s.env.Log.Start("back up " + subject.Name())()
	if subject.Module == "" {
		return s.saveHeld(ctx, subject, nil, roles, acceptEmpty)
	}
	modules := s.openModules(ctx)
	defer modules.Close()
	release, held, err := modules.HoldForBackup(ctx, subject.Module)
	defer held.Release()
	if err != nil {
		return backup.RuntimeReply{}, err
	}
	return s.saveHeld(ctx, subject, &release, roles, acceptEmpty)
}

func (s *session) openModules(ctx context.Context) *lifecycle.Session {
	return lifecycle.Open(ctx, s.env, s.site, runlog.NewID(time.Now()), lifecycle.Options{})
}

// saveHeld backs up a subject on which no other command works. release is nil for a topology from a file.
func (s *session) saveHeld(
	ctx context.Context, subject backup.Subject, release *generation.Generation, roles []backup.Role, acceptEmpty bool,
) (backup.RuntimeReply, error) {
	request := backup.RuntimeRequest{Action: backup.Save, Topology: subject.Topology, Release: release, Exclude: s.policies.Named(subject.Name()).Exclude}
	if !acceptEmpty {
		request.Filled = s.state.Subject(subject.Name()).Filled
	}
	if release != nil {
		request.Trees = generation.Open(s.env.Config, s.site).Folders(release.Files)
	}
	for _, role := range roles {
		target := s.target(role, subject.Name())
		maps.Copy(target.Images, s.added[role])
		request.Targets = append(request.Targets, target)
	}
	reply, err := askRuntime(ctx, s.env, request)
	for _, target := range request.Targets {
		maps.Copy(target.Images, reply.Saved[target.Role].Images)
		s.added[target.Role] = target.Images
	}
	return reply, err
}

// saveSite backs up the config root, the checkouts, the working folders and the files of topologies. It reads no state.
func (s *session) saveSite(ctx context.Context, roles []backup.Role) backup.RuntimeReply {
	root := site.Root{Dir: resolved(s.env.Config.Dir)}
	b := restic.Backup{Host: s.setup.Machine, Paths: []string{root.Dir}, Exclude: []string{
		root.State("locks"), root.State("logs"), backup.WorkRoot(root), backup.Dir(root, "cache"), backup.RecoveryFile(root), runlog.JournalFile(root),
	}}
	b.Patterns = []string{restic.Literal(root.Dir) + "/**/" + files.TemporaryNames}
	sources, data := s.sources()
	b.Paths, b.Exclude = append(b.Paths, sources...), append(b.Exclude, data...)
	reply := backup.RuntimeReply{Saved: map[backup.Role]backup.Saved{}}
	for _, role := range roles {
		entry := backup.Entry{Subject: backup.SiteSubject, At: time.Now(), Machine: s.setup.Machine, Earlier: s.setup.Earlier, Root: root.Dir}
		b.Tags, b.Parent = entry.Tags(), s.target(role, backup.SiteSubject).Parent
		request := backup.RepositoryRequest{Action: backup.SaveFiles, Access: s.opened[role].access, Backup: b}
		answer, err := askRestic(ctx, s.env, request)
		if engine.FaultOf(err).Reason == restic.Incomplete { // the watcher goes on, and may have removed a file just then
			answer, err = askRestic(ctx, s.env, request)
		}
		entry.ID, entry.Bytes = answer.Summary.ID, answer.Summary.Bytes
		reply.Saved[role] = backup.Saved{Entry: entry, Added: answer.Summary.Added, Failure: backup.Failed(err)}
	}
	return reply
}

// sources lists what the modules and topologies are read from, and the data that may lie in there.
func (s *session) sources() (paths, data []string) {
	for _, r := range s.site.Repositories {
		paths = append(paths, r.Path)
	}
	subjects, _ := backup.Subjects(s.env.Config) // the run reports that
	for _, subject := range subjects {
		if m, err := module.Read(s.env.Config, subject.Module); err == nil {
			dir, _ := m.Dir(s.site) // one that is unknown is not saved
			paths = append(append(paths, dir), storeapp.Unwritten(m, subject.Graph)...)
		} else {
			paths = append(paths, subject.Graph.Labels[topology.LabelFile])
		}
		specs, _ := topology.SpecsOf[*topology.Container](subject.Graph, topology.KindContainer) // it has been applied
		for _, spec := range specs {
			data = append(data, spec.WrittenFolders()...)
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !files.Exists(path) })
	for _, path := range paths {
		paths = append(paths, resolved(path))
	}
	data = slices.DeleteFunc(data, func(folder string) bool {
		return slices.ContainsFunc(append(paths, s.env.Config.Dir), func(path string) bool { return topology.Within(path, folder) })
	})
	for _, repository := range s.setup.Repositories {
		data = append(data, repository.Location)
	}
	return slices.Compact(slices.Sorted(slices.Values(paths))), data
}

// resolved follows a path that is a link, of which restic would save only the link.
func resolved(path string) string {
	if info, err := os.Lstat(path); err != nil || info.Mode()&os.ModeSymlink == 0 {
		return path
	}
	target, _ := filepath.EvalSymlinks(path) // one that leads nowhere is saved as it is
	return cmp.Or(target, path)
}
