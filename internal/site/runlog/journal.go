package runlog

import (
	"errors"
	"os"
	"path/filepath"

	"mothership/internal/files"
	"mothership/internal/site"
)

// A Journal is on disk from the start of a run until its result is. It carries the run from one process to the next,
// which may be of another release, so its fields are only ever added to.
type Journal struct {
	Result Result `json:"result"`
	Stage  Stage  `json:"stage"`
	// Waiting says that a step ended well and the next has not begun.
	Waiting bool `json:"waiting"`
	// Invocation and RuntimeDir identify the run of the unit, if this is one.
	Invocation string `json:"invocation,omitempty"`
	RuntimeDir string `json:"runtimeDir,omitempty"`
	Timer      bool   `json:"timer,omitempty"`
	// OffSchedule says that the timer fired outside the schedule's hours, so that no step does anything.
	OffSchedule bool `json:"offSchedule,omitempty"`
}

// JournalFile is where the journal is.
func JournalFile(root site.Root) string { return root.State("run.json") }

// IsBegun is false where there is no run to finish: none at all, or steps run by hand that nobody went on with.
func (j Journal) IsBegun() bool {
	return j.Result.ID != "" && !j.OffSchedule && (!j.Waiting || j.Invocation != "")
}

// UnitIsAlive reports whether the unit that began the run still runs. It holds no lock between its steps,
// but systemd keeps its runtime folder until it ends.
func (j Journal) UnitIsAlive() bool {
	id, _ := os.ReadFile(filepath.Join(j.RuntimeDir, "invocation"))
	return j.Invocation != "" && j.Invocation == string(id)
}

// Unfinished returns the run that has no result yet, or nil. alive tells a run under way from one that was killed.
func Unfinished(root site.Root) (run *Interruption, alive bool) {
	var j Journal
	if _, err := files.ReadJSON(JournalFile(root), &j); err != nil || !j.IsBegun() {
		return nil, false // the next run replaces a journal that cannot be read
	}
	lock, err := files.TryLock(root.LockFile("update"), files.Shared)
	defer lock.Release()
	alive = errors.Is(err, files.ErrLocked) || j.UnitIsAlive()
	if !alive && !files.Exists(JournalFile(root)) {
		return nil, false // it has just ended
	}
	return &Interruption{ID: j.Result.ID, Stage: j.Stage, StartTime: j.Result.StartTime}, alive
}
