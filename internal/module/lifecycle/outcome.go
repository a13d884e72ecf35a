package lifecycle

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/site"
	"mothership/internal/site/mask"
	"mothership/internal/site/problem"
	"mothership/internal/site/runlog"
)

// An Outcome is what the latest updates and tests of a module have found. A module with which all was always well has no file.
type Outcome struct {
	// At is when it last changed.
	At time.Time `json:"at"`
	// Failed is the latest update, if it did not succeed. Release identifies the release that it tried.
	Failed  *runlog.ModuleResult `json:"failed,omitempty"`
	Release string               `json:"release,omitempty"`
	// Tests is set while the tests of what runs fail.
	Tests *FailingTests `json:"tests,omitempty"`
	// Missing says, for each required service whose system the site lacks, how its provider has put that.
	Missing map[module.Dependency]string `json:"missing,omitempty"`
}

// FailingTests is a test of the generation that runs, which has failed.
type FailingTests struct {
	Failures []string `json:"failures"`
	// Inherited says that they have failed for as long as we have known a module that an earlier release installed.
	Inherited bool     `json:"inherited,omitempty"`
	Output    []string `json:"output,omitempty"`
	Log       string   `json:"log,omitempty"`
}

func outcomeFile(root site.Root, name string) string { return root.State("outcomes", name+".json") }

// editOutcome changes a module's outcome. A failure to save it is only logged, since the update or test itself is done.
func (s *Session) editOutcome(name string, change func(*Outcome)) {
	var o Outcome
	file := files.StateFile{Path: outcomeFile(s.env.Config, name)}
	if err := file.Load(&o); err != nil {
		o = Outcome{}
	}
	change(&o)
	if o.Failed != nil || o.Tests != nil || o.Missing != nil || !o.At.IsZero() {
		o.At = time.Now()
	}
	if err := file.Save(&o); err != nil {
		s.env.Log.For(name).Warnf("the status will not show this: %s", err)
	}
}

// failingTests turns a test of what runs into what the status shows.
func (s *Session) failingTests(result TestResult, h *generation.History, before *FailingTests) *FailingTests {
	if len(result.Failures) == 0 {
		return nil
	}
	inherited := h != nil && !h.Installed && result.Status != Fatal && (h.Tolerated == nil || len(result.without(h.Tolerated)) == 0)
	if before != nil && !before.Inherited && len(result.without(before.Failures)) < len(result.Failures) {
		inherited = false // it was a fault before the history was lost
	}
	return &FailingTests{
		Failures: result.Failures, Inherited: inherited, Log: result.Log, Output: problem.LastLines("test", s.lastLines(result.Log)),
	}
}

// noteTest records a test that the owner has asked for.
func (s *Session) noteTest(name string, result TestResult) {
	h, _ := generation.Read(s.env.Config, name) // the status reports a history that cannot be read
	s.editOutcome(name, func(o *Outcome) {
		if !result.containersDown {
			o.Tests = s.failingTests(result, h, o.Tests)
		}
		if o.Failed != nil && result.Status == Passed {
			o.mended(false)
		}
	})
}

// mended notes that the module works again. A release that was rolled back, or could not be fetched, is still not installed.
func (o *Outcome) mended(applied bool) {
	failed := o.Failed
	consented := applied && problem.RemedyFor(failed.Fault).Option != "" && failed.Fault.Consent == ""
	if failed.Action != runlog.RolledBack && (failed.Broken || consented) {
		o.Failed, o.Release = nil, ""
	} else {
		failed.Broken, failed.Failing = false, nil
	}
}

// noteOutcome records what an update has found.
func (u *update) noteOutcome() {
	if module.CheckName(u.Name) != nil || u.result.Action == runlog.Skipped && u.tested == nil {
		return
	}
	if u.history == nil && u.Name != module.ControlPlane { // it was busy, or the status reports what cannot be read
		return
	}
	u.editOutcome(u.Name, func(o *Outcome) {
		if u.tested != nil && !u.tested.containersDown {
			o.Tests = u.failingTests(*u.tested, u.history, o.Tests)
		}
		if u.committed && !u.withoutServices {
			o.Missing = u.missing
		}
		if u.result.IsFailure() { // the status then goes by this file, and not by the run's result
			o.At = time.Now()
		}
		u.noteVerdict(o)
	})
}

func (u *update) noteVerdict(o *Outcome) {
	result := u.result
	failed := result.IsFailure() && !u.onlyTestsFail
	switch {
	case failed && (u.purpose == toRelease || result.Broken): // otherwise the owner's own change was refused or undone, in front of them
		result.Services = nil
		o.Failed, o.Release = &result, result.Release
		if u.record.Rejected != nil && result.Action == runlog.RolledBack {
			o.Release = u.record.Rejected.Release.identity()
		}
		if result.Interrupted { // that the release fails by itself too is then news
			o.Release += " interrupted"
		}
	case failed || o.Failed == nil:
	case result.Action == runlog.Skipped:
		if u.tested.Status == Passed {
			o.mended(false)
		}
	case u.purpose == toRelease && result.Action != runlog.Held && !u.onlyTestsFail || u.committed && u.purpose != toConfig:
		o.Failed, o.Release = nil, ""
	case !result.Broken:
		o.mended(u.committed)
	}
}

// keepScriptOutput adds the end of the failed script's log to the result, unless containers have had their say.
func (u *update) keepScriptOutput() {
	if u.result.IsFailure() && u.result.Log != "" && u.result.Fault == nil {
		u.result.AddOutput("script", u.lastLines(u.result.Log))
	}
}

// lastLines reads the end of a log, with secrets hidden.
func (s *Session) lastLines(log string) []string {
	const kept = 20
	text, err := files.Read(log)
	if log == "" || err != nil {
		return nil
	}
	lines := files.Lines(bytes.TrimSpace(text))
	lines = slices.DeleteFunc(lines[max(len(lines)-kept, 0):], func(line string) bool { return strings.TrimSpace(line) == "" })
	masker := mask.For(s.env)
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.300s", strings.ToValidUTF8(masker.Text(line), "?"))
	}
	return lines
}

// A State is all that the records say of a module.
type State struct {
	Outcome
	// Generation is the number of the current one, or 0.
	Generation int
	// Version is that generation's. It is set only during an update, when the config may name another.
	Version string
	// Installing says that it is not fully installed. Attempt says that an update is on record: under way, or killed.
	Installing, Attempt bool
	// Held is why its release is held, or "". LeftByOwner says that the owner rolled it back.
	Held        string
	LeftByOwner bool
	// Edited says that its config is not that of the generation that runs.
	Edited bool
	// Unreadable has the error of each record that cannot be read, by path.
	Unreadable map[string]error
}

// ReadState reads a module's records, and changes nothing.
func ReadState(root site.Root, m module.Module) State {
	state := State{Unreadable: map[string]error{}}
	if _, err := files.ReadJSON(outcomeFile(root, m.Name), &state.Outcome); err != nil {
		state.Unreadable[outcomeFile(root, m.Name)] = err
	}
	r, err := readRecord(root, m.Name)
	if err != nil {
		state.Unreadable[recordFile(root, m.Name)] = err
	}
	state.Installing, state.Attempt = r.Installing, r.isUnderWay()
	if r.Rejected.holds() {
		state.Held, state.LeftByOwner = r.Rejected.Reason, r.Rejected.Left
	}
	h, err := generation.Read(root, m.Name)
	if err != nil {
		state.Unreadable[generation.File(root, m.Name)] = err
	} else if g := h.Get(h.Current); g != nil {
		state.Generation, state.Edited = g.Number, !bytes.Equal(m.Raw, g.Config) && !sameConfig(m, g.Config)
		if state.Attempt {
			state.Version = g.Version
		}
	}
	return state
}
