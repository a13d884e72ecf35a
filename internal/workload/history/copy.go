package history

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"mothership/internal/workload/topology"
)

// A Place is a volume, or a file or folder of the host, that a topology writes.
type Place struct {
	// Source is the volume's name, or the whole path on the host.
	Source string        `json:"source"`
	Care   topology.Care `json:"care"`
	// Why says why it is not Own.
	Why string `json:"why,omitempty"`
}

// IsVolume reports whether the place is a volume.
func (p Place) IsVolume() bool { return !path.IsAbs(p.Source) }

func (p Place) String() string {
	if p.IsVolume() {
		return "volume " + p.Source
	}
	return p.Source
}

// Folder is the name of the place's folder within a copy.
func (p Place) Folder() string {
	if p.IsVolume() {
		return p.Source
	}
	return fmt.Sprintf("_%.40s-%.6x", path.Base(p.Source), sha256.Sum256([]byte(p.Source)))
}

// A Copy is the data of a topology at one moment.
type Copy struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Generation is the one that ran on the data, or 0 for a release that was rolled back.
	Generation int `json:"generation,omitempty"`
	// Aside marks data that a rollback displaced. It may hold writes that exist nowhere else, so only the owner deletes it.
	Aside bool `json:"aside,omitempty"`
	// Places are those in the copy, and Missing those that the topology writes and the copy lacks.
	Places  []Place `json:"places"`
	Missing []Place `json:"missing,omitempty"`
}

// Has reports whether the copy holds a source.
func (c Copy) Has(source string) bool {
	return slices.ContainsFunc(c.Places, func(p Place) bool { return p.Source == source })
}

// Copy returns the copy with an id, or nil.
func (j *Journal) Copy(id string) *Copy { return j.latest(func(c Copy) bool { return c.ID == id }) }

// DataOf returns the data that a generation had when it was last left, or nil.
func (j *Journal) DataOf(generation int) *Copy {
	return j.latest(func(c Copy) bool { return c.Generation == generation })
}

// LatestWith returns the newest copy that holds a source, or nil.
func (j *Journal) LatestWith(source string) *Copy {
	return j.latest(func(c Copy) bool { return c.Has(source) })
}

func (j *Journal) latest(matches func(Copy) bool) *Copy {
	for i, c := range slices.Backward(j.Copies) {
		if matches(c) {
			return &j.Copies[i]
		}
	}
	return nil
}

// NewCopyID names a copy by its time. Two copies within a second get different names.
func NewCopyID(now time.Time, taken []string) string {
	for ; ; now = now.Add(time.Second) {
		if id := now.UTC().Format("20060102-150405"); !slices.Contains(taken, id) {
			return id
		}
	}
}

// A Restoration says what a rollback did with the data. It describes what was observed, for the result and the notice.
type Restoration struct {
	Topology string `json:"topology"`
	// At is the time of the data that came back, and Restored its places.
	At       time.Time `json:"at,omitzero"`
	Restored []Place   `json:"restored,omitempty"`
	// Left are the places that are as the release left them. Those that are Shared can still be restored on request.
	Left []Place `json:"left,omitempty"`
	// Snapshot is the id of the copy that has the data from before the release.
	Snapshot string `json:"snapshot,omitempty"`
	// Aside is the id of the copy that holds the displaced data, and AsidePath its folder on Podman's host.
	Aside     string `json:"aside,omitempty"`
	AsidePath string `json:"asidePath,omitempty"`
	// OpenUntil is set if the app has a published port, whose clients could not be made to wait. They could write until then.
	OpenUntil time.Time `json:"openUntil,omitzero"`
	// Failure says why data that should have come back has not.
	Failure string `json:"failure,omitempty"`
	// Kept says that the snapshot can still be restored on request, after a Failure.
	Kept bool `json:"kept,omitempty"`
}

// Sentences tells the owner of it. rollback is the command without its options, and generation the one that runs.
// The remedy for a shared folder names no generation, since the owner may run it after the next update.
func (r Restoration) Sentences(rollback string, generation int) (lines []string) {
	if r.Failure != "" {
		lines = append(lines, "Its data was NOT restored: "+r.Failure+".")
	}
	if r.Kept {
		lines = append(lines, fmt.Sprintf("Its snapshot is kept. To restore it, run '%s --to %d --from %s'.", rollback, generation, r.Snapshot))
	}
	if len(r.Restored) > 0 {
		lines = append(lines, fmt.Sprintf("Its data is as it was at %s (%s).", Time(r.At), List(r.Restored)))
	}
	if r.Aside != "" {
		lines = append(lines, fmt.Sprintf("What was written since is set aside in %s, until you run 'mothership container discard %s %s'.",
			r.AsidePath, r.Topology, r.Aside))
	}
	if r.Aside != "" && !r.OpenUntil.IsZero() {
		lines = append(lines, fmt.Sprintf("What clients wrote through a published port between %s and %s is only in that copy.",
			r.At.Local().Format(time.DateTime), r.OpenUntil.Local().Format(time.DateTime)))
	}
	for _, place := range r.Left {
		line := fmt.Sprintf("Not restored: %s, since %s.", place, place.Why)
		if place.Care == topology.Shared {
			line += fmt.Sprintf(" To restore it, run '%s --from %s --only %s'.", rollback, r.Snapshot, quote(place.Source))
		}
		lines = append(lines, line)
	}
	return lines
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// quote makes one word of the shell, with no single quotes around it, since commands are shown inside those.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`", `!`, `"\!"`).Replace(word) + `"`
}

// List names places for a person.
func List(places []Place) string {
	var names []string
	for _, place := range places {
		names = append(names, place.String())
	}
	return strings.Join(names, ", ")
}

// Time writes a time for a person, with its zone.
func Time(at time.Time) string { return at.Local().Format("2006-01-02 15:04:05 MST") }

// Sources lists the source of each place.
func Sources(places []Place) (list []string) {
	for _, place := range places {
		list = append(list, place.Source)
	}
	return list
}
