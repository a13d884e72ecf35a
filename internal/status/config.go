package status

import (
	"fmt"

	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/problem"
	"mothership/internal/site/repo"
)

// again is the remedy where the person's own step is all that it takes.
var again = problem.Command("status")

func (s *survey) readConfig() {
	root := s.env.Config
	var err error
	s.config, err = root.Site()
	s.Site = s.config.Name
	// A machine that has never had a site may still run topologies from files.
	if files.Exists(root.Path(site.SiteFile)) || files.Exists(root.Path(site.ResultFile)) {
		s.unreadableConfig(site.SiteFile, "No update runs. What runs goes on running.", err)
	}

	modules, unreadable, err := module.List(root)
	s.unreadableConfig("config root", "No update runs. What runs goes on running.", err)
	for _, file := range unreadable {
		s.unreadableConfig(file.Name, "It is not updated. What runs goes on running.", file.Err)
		s.busy[file.Name] = true
		s.Modules = append(s.Modules, Module{Name: file.Name, State: Unknown})
	}
	for _, m := range modules {
		if m.Managed() {
			s.modules = append(s.modules, m)
		}
	}

	s.pins, err = module.ReadPins(root, s.modules, s.now)
	s.unreadableRecord("pins", module.PinsFile(root), err)
	if pin := s.pins.Site; pin != nil {
		s.add(problem.Problem{
			Subject: "site", Kind: problem.Pinned, Level: problem.Advice, Since: pin.At, What: "The site is " + pin.String() + ".",
			Now: "Nothing is updated.", Next: problem.Command("unpin"),
		})
	}
	s.checkRepositories()
	s.checkStops()
}

func (s *survey) checkStops() {
	stops, _ := module.ReadStops(s.env.Config) // a record that cannot be read still counts as a stop
	for name, stop := range stops {
		s.stopped(name, stop, problem.Command("start", name))
	}
}

func (s *survey) stopped(subject string, stop *site.Stop, next string) {
	s.runtime[subject] = Stopped
	s.add(problem.Problem{
		Subject: subject, Kind: problem.Stopped, Level: problem.Advice, Since: stop.At, What: fmt.Sprintf("%s was %s.", subject, stop),
		Now: "It stays stopped, and is not updated.", Next: next,
	})
}

// notStopped is for a stop that did not get to its end.
func (s *survey) notStopped(subject, running string, source problem.Source, next string) {
	if module.IsBusy(s.env.Config, subject) {
		return
	}
	s.add(problem.Problem{
		Subject: subject, Kind: problem.NotStopped, Level: problem.Fault, What: fmt.Sprintf("%s should be stopped, but %s still runs.", subject, running),
		Now: "It is not updated, tested or healed.", Next: next, Tracking: problem.Tracking{Source: source, MayPass: true},
	})
}

func (s *survey) checkRepositories() {
	for _, r := range s.config.Repositories {
		subject, release := "repository/"+r.Name, problem.Command("site", "repository", "release", r.Name)
		switch held, err := repo.ReadHold(s.env.Config, r.Name); {
		case err != nil:
			s.add(problem.Problem{Subject: subject, Kind: problem.Unreadable, Level: problem.Fault, What: err.Error(), Next: release})
		case held.Active(s.now):
			s.add(problem.Problem{
				Subject: subject, Kind: problem.Pinned, Level: problem.Advice, What: fmt.Sprintf("Repository %s is %s.", r.Name, held),
				Now: "Nothing is pulled from it.", Next: release,
			})
		}
	}
}

// unreadableConfig is for a file that the owner writes.
func (s *survey) unreadableConfig(subject, now string, err error) {
	if err != nil {
		s.add(problem.Problem{
			Subject: subject, Kind: problem.Unreadable, Level: problem.Fault, What: fmt.Sprintf("%s cannot be read: %s", subject, err), Now: now,
			First: "Correct the file.", Next: again, Tracking: problem.Tracking{MayPass: true, Title: subject},
		})
	}
}

// unreadableRecord is for a file that the tools write, and can do without.
func (s *survey) unreadableRecord(subject, path string, err error) {
	if err != nil {
		s.add(tornRecord(subject, path, err))
	}
}

func tornRecord(subject, path string, err error) problem.Problem {
	return problem.Problem{
		Subject: subject, Kind: problem.Unreadable, Level: problem.Fault, What: fmt.Sprintf("%s: a record cannot be read: %s", subject, err),
		Now:   "What runs goes on running, and its data is untouched.",
		First: "Put the file back from a backup, if you have one. If not, set the file aside, and a new record is started:",
		Next:  problem.Shell("mv", path, path+".damaged"), Tracking: problem.Tracking{Title: "the record of " + subject},
	}
}
