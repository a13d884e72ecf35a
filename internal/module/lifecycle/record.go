package lifecycle

import (
	"fmt"
	"time"

	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site"
)

const recordVersion = 1

// A record is what must be remembered of a module beyond its config. A module with which all is well has none.
type record struct {
	Version int `json:"version"`
	// Attempt is there while an update is under way, and so after one that was killed.
	Attempt *attempt `json:"attempt,omitempty"`
	// Move is there while the module is on its way to another runtime.
	Move *move `json:"move,omitempty"`
	// Installing says that install.sh has yet to succeed.
	Installing bool `json:"installing,omitempty"`
	// Wired lists the services that are set up for the module. Nil means those that its config names.
	Wired []module.Dependency `json:"wired"`
	// Leaving lists those of them whose removal has begun. If one is wanted after all, it is set up again.
	Leaving []module.Dependency `json:"leaving,omitempty"`
	// Unsettled says that an update left the module half done or broken. Its failing tests then do not veto the repair.
	Unsettled bool `json:"unsettled,omitempty"`
	// Rejected counts the rollbacks of the current release.
	Rejected *rejection `json:"rejected,omitempty"`
}

// An attempt holds the files as they were before the merge, and the config as the merge wrote it.
type attempt struct {
	Config []byte `json:"config"`
	Orig   []byte `json:"orig"`
	Merged []byte `json:"merged"`

	// Stage is "" in the record of the last release, which knows nothing of what follows.
	Stage stage `json:"stage,omitempty"`
	// Since is when that stage began.
	Since time.Time `json:"since,omitzero"`
	// Snapshot is the name under which the providers of Taken have a snapshot that is not restored yet.
	Snapshot       string              `json:"snapshot,omitempty"`
	Taken          []module.Dependency `json:"taken,omitempty"`
	RollbackTarget []module.Dependency `json:"rollbackTarget,omitempty"`
	// KeepData says that going back leaves the data as it is.
	KeepData bool `json:"keepData,omitempty"`
	// OnPurpose marks the owner's rollback. Rejected is the hold from before that.
	OnPurpose bool       `json:"onPurpose,omitempty"`
	Rejected  *rejection `json:"rejected,omitempty"`
	// ConfigOnly marks a reconcile.
	ConfigOnly bool `json:"configOnly,omitempty"`
	// Counted says that it has been decided whether this attempt counts towards a hold.
	Counted bool `json:"counted,omitempty"`
}

// purpose is what the attempt was to lead to.
func (a *attempt) purpose() purpose {
	switch {
	case a.OnPurpose:
		return toGeneration
	case a.ConfigOnly:
		return toConfig
	}
	return toRelease
}

// A stage is how far an update has come.
type stage string

const (
	merging   stage = "merging" // nothing new has run
	applying  stage = "applying"
	reverting stage = "reverting"
)

// isUnderWay reports whether an update or a move has begun, and has not ended.
func (r record) isUnderWay() bool { return r.Attempt != nil || r.Move != nil }

func recordFile(root site.Root, name string) string { return root.State("modules", name+".json") }

func readRecord(root site.Root, name string) (r record, err error) {
	if _, err = files.ReadJSON(recordFile(root, name), &r); err == nil && r.Version > recordVersion {
		err = fmt.Errorf("%s was written by a later release", recordFile(root, name))
	}
	return r, err
}

func (r record) save(root site.Root, name string) error {
	if !r.isUnderWay() && !r.Installing && r.Wired == nil && len(r.Leaving) == 0 && !r.Unsettled && r.Rejected == nil {
		return files.Remove(recordFile(root, name))
	}
	r.Version = recordVersion
	return files.WriteJSON(recordFile(root, name), r, files.Private)
}

// Condition says in a few words what is amiss with a module, or "".
func Condition(root site.Root, name string) string {
	r, err := readRecord(root, name)
	switch {
	case err != nil:
		return err.Error()
	case r.Installing:
		return "not fully installed"
	case r.Move != nil:
		return "being moved, or interrupted"
	case r.Attempt != nil:
		return "being updated, or interrupted"
	case r.Rejected.holds():
		return "held: " + r.Rejected.Reason
	case r.Unsettled:
		return "left broken by its last update"
	case r.Rejected != nil:
		return "rolled back: " + r.Rejected.Reason
	}
	return ""
}

// IsHeld reports whether the module's release was rolled back, and waits for a change.
func IsHeld(root site.Root, name string) bool {
	r, _ := readRecord(root, name) // Condition reports a record that cannot be read
	return r.Rejected.holds()
}
