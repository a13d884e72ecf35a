package history

import (
	"time"

	"mothership/internal/engine"
)

// An Attempt is a change of generation that is under way. It is on record before each step that it describes,
// so whoever finds it after a kill can finish or undo it. It is also the lease on every container that it has stopped.
type Attempt struct {
	// Graph is what is applied, with its images and secrets pinned.
	Graph engine.Graph `json:"graph"`
	// From is what ran before.
	From Generation `json:"from"`
	// Changed says that Graph would replace, make or remove something.
	Changed bool `json:"changed,omitempty"`
	Adopt   bool `json:"adopt,omitempty"`
	// Number and Carried are those of the earlier generation that a rollback goes to.
	Number  int                          `json:"number,omitempty"`
	Carried map[string]map[string]string `json:"carried,omitempty"`

	// Fresh are the volumes of Graph that do not exist yet.
	Fresh []string `json:"fresh,omitempty"`
	// Containers has the id of each container of From.
	Containers map[string]string `json:"containers,omitempty"`
	// Load is data that is put in place before Graph starts.
	Load *Load `json:"load,omitempty"`

	// Stopped says that the writers are stopped. Dependants are the other topologies that are.
	Stopped    bool     `json:"stopped,omitempty"`
	Dependants []string `json:"dependants,omitempty"`
	// Snapshot is the copy that this attempt took. It is set once that is whole.
	Snapshot string `json:"snapshot,omitempty"`
	// Exposed says that something other than the old release may have changed the data since the snapshot.
	Exposed bool `json:"exposed,omitempty"`
	// Trial is when the containers of Graph were first started.
	Trial time.Time `json:"trial,omitzero"`
	// Reached says that they have all come up.
	Reached bool `json:"reached,omitempty"`
	// HalfWritten says that data is being put in place. Guarded says that the attempt has paused the topology for that.
	HalfWritten bool `json:"halfWritten,omitempty"`
	Guarded     bool `json:"guarded,omitempty"`

	// Reverting says that going back has begun, and SetAside that the displaced data is safe.
	Reverting bool `json:"reverting,omitempty"`
	SetAside  bool `json:"setAside,omitempty"`
	// Restoration is complete once Restored is set.
	Restoration Restoration `json:"restoration,omitzero"`
	Restored    bool        `json:"restored,omitempty"`
}

// MayRewind reports whether a write that is made now could still be undone. It is false for nil.
func (a *Attempt) MayRewind() bool {
	return a != nil && (a.HalfWritten || !a.Restored && (a.Stopped || a.Snapshot != ""))
}

// A Load fills places from a copy.
type Load struct {
	// Copy is the id of the copy. "" is the attempt's own snapshot.
	Copy string `json:"copy,omitempty"`
	// Into maps each source that is filled to the source in the copy.
	Into map[string]string `json:"into"`
}

// Probation is how long a release may serve and still be rewound unasked, after the update that started it was killed.
const Probation = 10 * time.Minute
