package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/cli"
	"mothership/internal/engine"
)

// checkParts is the number of nights in which the checks read all the data.
const checkParts = 30

func check(ctx context.Context, s *session, call *cli.Call) error {
	r := new(report)
	if call.Bool("repair") {
		if err := s.repair(ctx, r); err != nil {
			return err
		}
	}
	s.check(ctx, true, r)
	return cmp.Or(s.save(), r.finish(call))
}

func prune(ctx context.Context, s *session, call *cli.Call) error {
	r := new(report)
	s.prune(ctx, r)
	return cmp.Or(s.save(), r.finish(call))
}

// check reads all the data, or the next part of it.
func (s *session) check(ctx context.Context, all bool, r *report) {
	for _, role := range s.roles() {
		repository, state := s.open(ctx, role), s.state.Repository(role)
		request := backup.RepositoryRequest{Action: backup.Check, Access: repository.access, Part: state.Part%checkParts + 1, Parts: checkParts}
		if all {
			request.Part, request.Parts = 1, 1
		}
		err := repository.err
		if err == nil {
			_, err = askRestic(ctx, s.env, request)
			state.Upkeep = backup.Failed(err)
		}
		switch {
		case engine.FaultOf(err).Reason == restic.Damaged:
			state.Damage, state.Upkeep = backup.Failed(err), nil
		case err == nil && all:
			state.Damage = nil
		case err == nil:
			state.Part = request.Part
		}
		r.add(line{Subject: string(role) + " repository", Text: fmt.Sprintf("checked, with part %d of %d of its data", request.Part, request.Parts)}, err)
	}
}

// repair drops what is broken, stores today's data again, and marks the backups that still lack something.
func (s *session) repair(ctx context.Context, r *report) error {
	for _, role := range s.roles() {
		repository := s.open(ctx, role)
		checked, err := askRestic(ctx, s.env, backup.RepositoryRequest{Action: backup.Check, Access: repository.access, Part: 1, Parts: 1})
		if engine.FaultOf(err).Reason == restic.Damaged {
			s.damage[role] = backup.Failed(err)
			_, err = askRestic(ctx, s.env, backup.RepositoryRequest{Action: backup.DropBroken, Access: repository.access, IDs: checked.Broken})
		}
		if err != nil {
			return err
		}
	}
	if err := s.backUp(ctx, choice{}, new(report)); err != nil { // it mends each earlier backup whose lost data still exists here
		return err
	}
	if err := s.refusedWrite(); err != nil { // marking is for good, also for a backup that could still be mended
		return fmt.Errorf("the repair has stopped, and must be run again, since %w", err)
	}
	for _, role := range s.roles() {
		request := backup.RepositoryRequest{Action: backup.MarkDamaged, Access: s.opened[role].access}
		for _, e := range s.opened[role].catalog {
			request.IDs = append(request.IDs, e.ID)
		}
		if _, err := askRestic(ctx, s.env, request); err != nil {
			return err
		}
	}
	clear(s.opened)
	clear(s.added)
	return s.backUp(ctx, choice{}, r) // with the images that were lost
}

// refusedWrite returns the failure of a backup that a repository did not take, or nil.
func (s *session) refusedWrite() error {
	subjects, _ := s.subjects("") // the run reports a record that cannot be read
	for _, subject := range append(subjects, backup.Subject{Topology: backup.SiteSubject}) {
		for role, failure := range s.state.Subject(subject.Name()).Failures {
			refused := failure != nil && slices.Contains([]string{restic.Full, restic.Locked, restic.Unreachable, restic.Missing}, failure.Reason)
			if refused && s.policies.Named(subject.Name()).GoesTo(role) {
				return failure.Err()
			}
		}
	}
	return nil
}

// prune removes what this machine made and no longer keeps. Nothing is removed from a repository that is damaged.
func (s *session) prune(ctx context.Context, r *report) {
	clear(s.opened)
	for _, role := range s.roles() {
		repository, state := s.open(ctx, role), s.state.Repository(role)
		expired, notes := s.expired(repository)
		err := cmp.Or(repository.err, state.Damage.Err())
		if err == nil && len(expired) > 0 {
			_, err = askRestic(ctx, s.env, backup.RepositoryRequest{Action: backup.Forget, Access: repository.access, IDs: expired})
			state.Upkeep = cmp.Or(backup.Failed(err), state.Upkeep)
		}
		r.add(line{Subject: string(role) + " repository", Text: fmt.Sprintf("pruned; backups removed: %d", len(expired)), Notes: notes}, err)
	}
}

// expired leaves a subject alone that has been removed: its retention has gone with it, and may have been longer than the site's.
func (s *session) expired(repository *repository) (ids, notes []string) {
	own := repository.all.By(s.setup.Machine)
	subjects, _ := s.subjects("") // the run reports a record that cannot be read
	for _, subject := range append(subjects, backup.Subject{Topology: backup.SiteSubject}) {
		name := subject.Name()
		policy := s.policies.Named(name)
		if doubt := policy.Doubt(); doubt != nil {
			notes = append(notes, fmt.Sprintf("All backups of %s stay, since its retention is not known: %s", name, doubt))
		}
		proven := cmp.Or(s.state.Subject(name).Proven, new(backup.Drill))
		for _, e := range policy.Expired(own.Of(name), proven.Backup, time.Now()) {
			ids = append(ids, e.ID)
		}
	}
	used := map[string]bool{}
	for _, e := range repository.all {
		for _, image := range e.Images {
			used[image] = used[image] || e.Subject != backup.ImageSubject && !slices.Contains(ids, e.ID)
		}
	}
	for _, e := range own.Of(backup.ImageSubject) {
		if e.Damaged || !slices.ContainsFunc(e.Images, func(image string) bool { return used[image] }) {
			ids = append(ids, e.ID)
		}
	}
	return ids, notes
}

func drill(ctx context.Context, s *session, call *cli.Call) error {
	r := new(report)
	if call.Arg(0) == "" {
		if err := s.drillNext(ctx, r); err != nil || len(r.Lines) == 0 {
			return cmp.Or(err, s.open(ctx, backup.Main).err, errors.New("no module has a backup yet: run 'mothership backup run'"))
		}
		return r.finish(call)
	}
	subjects, err := s.subjects(call.Arg(0))
	if err != nil {
		return err
	}
	return cmp.Or(s.drill(ctx, subjects[0], r), r.finish(call))
}

// drillNext drills the subject that has waited longest.
func (s *session) drillNext(ctx context.Context, r *report) error {
	subjects, _ := s.subjects("") // the run reports a record that cannot be read
	catalog := s.open(ctx, backup.Main).catalog
	subjects = slices.DeleteFunc(subjects, func(subject backup.Subject) bool {
		return backup.Latest(catalog.Of(subject.Name())) == nil || !s.policies.Named(subject.Name()).Enabled
	})
	if len(subjects) == 0 {
		return nil
	}
	last := func(subject backup.Subject) time.Time {
		return cmp.Or(s.state.Subject(subject.Name()).Drill, new(backup.Drill)).At
	}
	return s.drill(ctx, slices.MinFunc(subjects, func(a, b backup.Subject) int { return last(a).Compare(last(b)) }), r)
}

// drill counts a backup that cannot be restored, for whatever reason, as a failed drill.
func (s *session) drill(ctx context.Context, subject backup.Subject, r *report) error {
	repository, state := s.open(ctx, backup.Main), s.state.Subject(subject.Name())
	entry, err := repository.catalog.Find(subject.Name(), "")
	if err = cmp.Or(repository.err, err); err != nil {
		return err
	}
	var reply backup.RuntimeReply
	kit, trees, err := repository.kit(ctx, s.env, entry)
	if err == nil {
		err = kit.Relocate(s.env.Config.State("generations", "files"), trees)
	}
	if err == nil {
		reply, err = askRuntime(ctx, s.env, backup.RuntimeRequest{
			Action: backup.Prove, Topology: subject.Topology, Kit: kit, KitDir: trees, From: repository.source(entry),
			Proven: state.Proven != nil && state.Proven.Generation == entry.Generation,
		})
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		reply.Trial = backup.Trial{Verdict: backup.Fails, Why: err.Error()}
	}
	if engine.FaultOf(err).Reason == restic.Damaged {
		s.state.Repository(backup.Main).Damage = backup.Failed(err)
	}
	state.Drill = &backup.Drill{Trial: reply.Trial, At: time.Now(), Backup: entry.ID, Generation: entry.Generation}
	if reply.Trial.Verdict == backup.Passed {
		state.Proven = state.Drill
	}
	text := fmt.Sprintf("the backup %s is proven: a trial copy of it came up healthy", entry.Short())
	if reply.Trial.Verdict == backup.NotProvable {
		text = "its data was read back, and the rest is not provable: " + reply.Trial.Why
	}
	r.add(line{Subject: subject.Name(), Text: text, Backup: entry.ID, Notes: reply.Trial.Output}, reply.Trial.Err())
	return s.save()
}
