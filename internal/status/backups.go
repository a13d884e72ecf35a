package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/component/observe"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/problem"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// backups is what is on record of the site's backups. No repository is asked.
type backups struct {
	*survey
	setup    backup.Setup
	state    *backup.State
	policies backup.Policies
}

// firstSteps say what a person does about a failed backup, by its reason.
var firstSteps = map[string]string{
	restic.Missing:     "Mount the repository's disk, or connect it.",
	restic.Unreachable: "Check the repository's server, the network and the login.",
	restic.Locked:      "Wait until the other restic has ended.",
	restic.WrongKey:    "Give the password of the recovery sheet to 'mothership backup init REPOSITORY --password-file FILE'.",
	restic.Full:        "Free room for the repository, or shorten the retention and run 'mothership backup prune'.",
	restic.NoRoom:      "Free the room that the message names.",
	backup.DataMissing: "Bring the data back, as with 'mothership restore'.",
	backup.DataEmpty:   "Mount its disk, or restore it. If it is empty on purpose, add --accept-empty.",
}

func (s *survey) checkBackups(ctx context.Context, journals []*history.Journal) {
	root := s.env.Config
	b := backups{survey: s, policies: backup.NewPolicies(root, s.config)}
	var err error
	b.setup, err = backup.ReadSetup(root)
	s.unreadableRecord("backups", backup.SetupFile(root), err)
	b.state, err = backup.ReadState(root)
	s.unreadableRecord("backups", backup.StateFile(root), err)
	b.fillModules(ctx)
	journals = slices.DeleteFunc(slices.Clone(journals), func(j *history.Journal) bool { return j.Generation(j.Current) == nil || j.Removed != nil })
	journals = append(journals, b.withoutJournal(journals)...)
	if !b.setup.Has(backup.Main) {
		if slices.ContainsFunc(journals, func(j *history.Journal) bool { return b.hasData(j) && b.policies.Named(subjectOf(j)).Enabled }) {
			s.add(problem.Problem{
				Subject: "backups", Kind: problem.NoBackup, Level: problem.Advice, What: "The containers' data has no backup.",
				First: "Choose a folder on another disk, or a server, as the REPOSITORY.", Next: problem.Command("backup", "init", "REPOSITORY"),
			})
		}
		return
	}
	for role := range b.setup.Repositories {
		b.checkRepository(role)
	}
	b.checkSubject(backup.SiteSubject, time.Time{})
	for _, j := range journals {
		b.checkSubject(subjectOf(j), j.Generations[0].At)
		b.checkKept(subjectOf(j))
		b.checkSwitchedOff(j)
		b.offerRestore(subjectOf(j))
	}
}

// withoutJournal describes each topology that has come up and has no generation on record, as one that an earlier release has applied.
func (b backups) withoutJournal(journals []*history.Journal) (others []*history.Journal) {
	names, _ := topology.Applied(b.env.Config) // the check of the containers reports a record that cannot be read
	for _, name := range names {
		if slices.ContainsFunc(journals, func(j *history.Journal) bool { return j.Name == name }) {
			continue
		}
		if s, _ := backup.ReadSubject(b.env.Config, name); s.Proven {
			others = append(others, &history.Journal{Name: name, Module: s.Module, Current: 1, Generations: []history.Generation{s.Generation()}})
		}
	}
	return others
}

func subjectOf(j *history.Journal) string { return cmp.Or(j.Module, j.Name) }

func (b backups) hasData(j *history.Journal) bool {
	g := cmp.Or(j.Generation(j.Current), new(history.Generation))
	specs, _ := topology.SpecsOf[*topology.Container](g.Graph, topology.KindContainer) // it has been applied
	for _, spec := range specs {
		if len(spec.Volumes())+len(spec.WrittenFolders()) > 0 {
			return true
		}
	}
	return len(g.Carried) > 0
}

// fillModules leaves a guest's backup out for the watcher, which looks too often to ask Proxmox for that.
func (b backups) fillModules(ctx context.Context) {
	var guests map[int]observe.Guest
	hasGuestBackups := slices.ContainsFunc(b.modules, func(m module.Module) bool { return m.Requires(backup.GuestService) })
	if b.Watcher == nil && !b.unseen[problem.FromGuests] && hasGuestBackups {
		inventory, _ := observe.Proxmox(ctx, b.env, true) // the gate backup-status says why they are unknown
		guests = inventory.ByVMID()
	}
	for i, m := range b.modules {
		state := b.state.Subject(m.Name)
		if at := cmp.Or(state.Newest(), guests[m.VMID()].LastBackup); !at.IsZero() {
			b.Modules[i].Backup = &at
		}
		if state.Proven != nil {
			b.Modules[i].Proven = &state.Proven.At
		}
	}
}

func (b backups) fault(subject string, kind problem.Kind, f *backup.Failure, what string, next ...string) {
	b.add(problem.Problem{
		Subject: subject, Kind: kind, Level: problem.Fault, Since: f.At, What: what + f.Message, Now: "The apps' data is untouched.",
		First: firstSteps[f.Reason], Next: problem.Command(append([]string{"backup"}, next...)...), Tracking: problem.Tracking{Title: "backup of " + subject},
	})
}

func (b backups) checkRepository(role backup.Role) {
	state, subject := b.state.Repository(role), "repository-"+string(role)
	if state.Failure != nil {
		b.fault(subject, problem.BackupFailed, state.Failure, "No backup was made: ", "run")
	} else if state.Upkeep != nil {
		b.fault(subject, problem.BackupFailed, state.Upkeep, "The backups could not be checked or pruned: ", "check")
	}
	if state.Damage != nil {
		b.fault(subject, problem.BackupDamaged, state.Damage, "Some backups may not restore: ", "check", "--repair")
	}
}

// checkSubject gives a subject without a backup its time from when it, or the repository, was set up.
func (b backups) checkSubject(name string, since time.Time) {
	policy, state, argument := b.policies.Named(name), b.state.Subject(name), name
	if name == backup.SiteSubject {
		argument = ""
	}
	for _, role := range backup.Roles {
		repository, last := b.setup.Repositories[role], state.Last[role].At
		begun := slices.MaxFunc([]time.Time{since, repository.Since}, time.Time.Compare)
		switch {
		case repository.Location == "" || !policy.GoesTo(role) || b.state.Repository(role).Failure != nil:
		case state.Failures[role] != nil:
			b.fault(name, problem.BackupFailed, state.Failures[role], name+": its backup failed: ", "run", argument)
		case b.now.Sub(cmp.Or(last, begun)) > policy.Limit():
			overdue := &backup.Failure{At: cmp.Or(last, begun).Add(policy.Limit()), Message: site.ShowTime(cmp.Or(last, begun)) + "."}
			b.fault(name, problem.BackupOverdue, overdue, fmt.Sprintf("%s: no backup has reached %s since ", name, repository.Location), "run", argument)
		case last.IsZero() && argument != "" && role == backup.Main:
			b.add(problem.Problem{
				Subject: name, Kind: problem.NoBackup, Level: problem.Advice, What: name + " has no backup yet.", Next: problem.Command("backup", "run", name),
			})
		}
	}
	if drill := state.Drill; drill != nil && drill.Verdict == backup.Fails && policy.Enabled {
		b.add(problem.Problem{
			Subject: name, Kind: problem.DrillFailed, Level: problem.Fault, Since: drill.At, Output: drill.Output, Now: "The app and its data are untouched.",
			What:  fmt.Sprintf("%s: its backup %.8s did not come up in a drill: %s", name, drill.Backup, drill.Why),
			First: "Mend what the message names.", Next: problem.Command("backup", "run", name) + " && " + problem.Command("backup", "drill", name),
		})
	}
}

// checkKept names the backup by its id, since later backups hold the place as it is now.
func (b backups) checkKept(name string) {
	kept, err := backup.ReadKept(b.env.Config, name)
	b.unreadableRecord(name, backup.KeptFile(b.env.Config, name), err)
	if len(kept) == 0 {
		return
	}
	sources := kept.Sources()
	next := []string{"restore", name, "--at", fmt.Sprintf("%.8s", kept[sources[0]])}
	for _, source := range sources {
		next = append(next, "--only", source)
	}
	b.add(problem.Problem{
		Subject: name, Kind: problem.NotRestored, Level: problem.Fault, Next: problem.Command(next...),
		What:  fmt.Sprintf("%s: the recovery did not restore %s, where it found files.", name, strings.Join(sources, ", ")),
		Now:   "The app runs on those files, and may lack the files of its backup.",
		First: "Look at them. If they are right, as on a disk that has outlived the machine, run 'mothership backup keep " + name + "'. If not:",
	})
}

func (b backups) checkSwitchedOff(j *history.Journal) {
	if j.Module != "" && !b.policies.Named(j.Module).Enabled && b.hasData(j) {
		b.add(problem.Problem{
			Subject: j.Module, Kind: problem.NoBackup, Level: problem.Advice, What: j.Module + " has data, and its backups are switched off.",
			First: "If that is what you want, do nothing.", Next: problem.Command("set", j.Module, "--set", "backup=true"),
		})
	}
}

// offerRestore makes a restore the remedy of a volume that has vanished. Without a backup, it can only start empty.
func (b backups) offerRestore(name string) {
	last, exists := b.state.Subject(name).Last[backup.Main]
	vanished := problem.RemedyFor(&engine.Fault{Reason: "volume-missing"})
	for i := range b.Problems {
		switch p := &b.Problems[i]; {
		case p.Subject != name || p.Kind != problem.ContainersDown || p.First != vanished.First:
		case exists:
			p.Now += " A restore takes all its data back to " + site.ShowTime(last.At) + "; with --only VOLUME, it takes only that volume."
			p.First, p.Next = "", problem.Command("restore", name)
		case !b.policies.Named(name).Enabled:
			p.First = "Its backups are switched off. If you have no copy of your own, it can only start empty:"
			p.Next = strings.TrimSuffix(p.Next, vanished.Option) + "--start-empty"
		}
	}
}

// markLeased keeps a container that a backup has frozen or stopped from counting as down.
func (s *survey) markLeased(journals []*history.Journal) {
	for _, j := range journals {
		if j.Lease != nil && files.IsLocked(s.env.Config.LockFile(topology.LockName(j.Name))) {
			s.busy[subjectOf(j)] = true
		}
	}
}

func showDay(at *time.Time) string {
	if at == nil {
		return ""
	}
	return at.Local().Format("2006-01-02 15:04")
}
