package backup

import (
	"slices"
	"time"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site"
)

// State is what was last seen of a site's backups. The status reads it, and asks no repository. The holder of the lock writes it.
type State struct {
	Repositories map[Role]*RepositoryState `json:"repositories"`
	Subjects     map[string]*SubjectState  `json:"subjects"`
	// Maintained is when the night's pruning, check and drill last began.
	Maintained time.Time `json:"maintained,omitzero"`
}

// RepositoryState is what is known of one repository.
type RepositoryState struct {
	// Failure is why it could not be used, and Upkeep why its pruning or its check could not be done.
	Failure *Failure `json:"failure,omitempty"`
	Upkeep  *Failure `json:"upkeep,omitempty"`
	// Damage stays until a check of all the data has passed.
	Damage *Failure `json:"damage,omitempty"`
	// Part is the part of the data that the last check read.
	Part int `json:"part,omitempty"`
}

// SubjectState is what is known of the backups of one module or topology, or of the config root.
type SubjectState struct {
	// Last has the latest backup in each repository, and Failures why a later one could not be made.
	Last     map[Role]Entry    `json:"last"`
	Failures map[Role]*Failure `json:"failures,omitempty"`
	// Filled lists the volumes and folders that held files at the latest backup.
	Filled []string `json:"filled,omitempty"`
	// Drill is the latest drill, and Proven the latest that passed.
	Drill  *Drill `json:"drill,omitempty"`
	Proven *Drill `json:"proven,omitempty"`
}

// A Drill is one trial of a backup.
type Drill struct {
	Trial
	At         time.Time `json:"at"`
	Backup     string    `json:"backup"`
	Generation int       `json:"generation"`
}

// A Failure is an error on record, or on its way between two programs.
type Failure struct {
	At      time.Time `json:"at"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// Failed returns the Failure of an error, or nil.
func Failed(err error) *Failure {
	if err == nil {
		return nil
	}
	return &Failure{At: time.Now(), Reason: engine.FaultOf(err).Reason, Message: err.Error()}
}

// Err is the error of a Failure, or nil.
func (f *Failure) Err() error {
	if f == nil {
		return nil
	}
	return engine.FinalFault(f.Reason, failureText(f.Message))
}

type failureText string

func (t failureText) Error() string { return string(t) }

// StateFile is where the State is recorded.
func StateFile(root site.Root) string { return Dir(root, "state.json") }

// ReadState returns the State. With an error it is empty.
func ReadState(root site.Root) (*State, error) {
	s := new(State)
	_, err := files.ReadJSON(StateFile(root), s)
	if err != nil {
		s = new(State)
	}
	return s, err
}

// Save writes the State.
func (s *State) Save(root site.Root) error { return files.WriteJSON(StateFile(root), s, files.Private) }

// Repository returns the state of a repository, which it adds if need be.
func (s *State) Repository(role Role) *RepositoryState { return entryOf(&s.Repositories, role) }

// Subject returns the state of a subject, which it adds if need be.
func (s *State) Subject(name string) *SubjectState {
	subject := entryOf(&s.Subjects, name)
	if subject.Last == nil {
		subject.Last = map[Role]Entry{}
	}
	if subject.Failures == nil {
		subject.Failures = map[Role]*Failure{}
	}
	return subject
}

func entryOf[K comparable, V any](entries *map[K]*V, key K) *V {
	if *entries == nil {
		*entries = map[K]*V{}
	}
	if (*entries)[key] == nil {
		(*entries)[key] = new(V)
	}
	return (*entries)[key]
}

// Observe makes the state say what a repository holds, so that it never claims a backup that has gone.
func (s *State) Observe(role Role, c Catalog) {
	for _, subject := range s.Subjects {
		delete(subject.Last, role)
	}
	for _, e := range c {
		if !e.Damaged && e.Subject != ImageSubject {
			s.Subject(e.Subject).Last[role] = e
		}
	}
	for _, subject := range s.Subjects { // a state that was itself in a backup does not know how that night ended
		if proven := subject.Proven; proven != nil && role == Main && !slices.ContainsFunc(c, func(e Entry) bool { return e.ID == proven.Backup }) {
			subject.Proven = nil
		}
		if failure := subject.Failures[role]; failure != nil && failure.At.Before(subject.Last[role].At) {
			delete(subject.Failures, role)
		}
	}
}

// Newest is the time of the subject's latest backup in any repository, or zero.
func (s *SubjectState) Newest() (at time.Time) {
	for _, e := range s.Last {
		if e.At.After(at) {
			at = e.At
		}
	}
	return at
}
