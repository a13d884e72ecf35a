// Package problem is the one form in which the site says that something needs a look.
//
// Package status works problems out, and package outbox tells the owner of them.
package problem

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"mothership/internal/site"
)

// A Level says whether a problem counts against the site.
type Level string

// The levels. The site is ok when no fault is open.
const (
	Fault  Level = "fault"
	Advice Level = "advice"
)

// A Kind names a problem for programs. docs/status.md explains each.
type Kind string

// The kinds.
const (
	ContainersDown Kind = "containers-down"
	JobFailed      Kind = "job-failed"
	GuestDown      Kind = "guest-down"
	NotStopped     Kind = "not-stopped"
	TestsFail      Kind = "tests-fail"
	UpdateFailed   Kind = "update-failed"
	NotInstalled   Kind = "not-installed"
	SystemMissing  Kind = "system-missing"
	RunFailed      Kind = "run-failed"
	RunOverdue     Kind = "run-overdue"
	PodmanDown     Kind = "podman-down"
	ClusterDown    Kind = "cluster-down"
	LeftBehind     Kind = "left-behind"
	ProxmoxDown    Kind = "proxmox-down"
	Unreadable     Kind = "unreadable"
	DiskFull       Kind = "disk-full"
	ProxyDown      Kind = "proxy-down"
	Certificate    Kind = "certificate"
	NotListening   Kind = "not-listening"
	Held           Kind = "held"
	Pinned         Kind = "pinned"
	Paused         Kind = "paused"
	Stopped        Kind = "stopped"
	Drift          Kind = "drift"
	NewerImage     Kind = "newer-image"
	RebootDue      Kind = "reboot-due"
	UnitMissing    Kind = "unit-missing"
	NotRestored    Kind = "not-restored"
	NoBackup       Kind = "no-backup"
	BackupFailed   Kind = "backup-failed"
	BackupOverdue  Kind = "backup-overdue"
	BackupDamaged  Kind = "backup-damaged"
	DrillFailed    Kind = "drill-failed"
)

// Kinds lists them all. A test produces each, and runs its remedy.
var Kinds = []Kind{
	NoBackup, NotRestored, BackupFailed, BackupOverdue, BackupDamaged, DrillFailed,
	ContainersDown, JobFailed, GuestDown, NotStopped, TestsFail, UpdateFailed, NotInstalled, SystemMissing, RunFailed, RunOverdue, PodmanDown, ProxmoxDown,
	Unreadable, DiskFull, Held, Pinned, Paused, Stopped, Drift, NewerImage, RebootDue, UnitMissing,
	ProxyDown, Certificate, NotListening, ClusterDown, LeftBehind,
}

// A Source is where a problem was seen. While a source cannot be read, its problems stay as they were.
type Source string

// The sources that cannot always be read.
const (
	FromContainers Source = "containers"
	FromCluster    Source = "cluster"
	FromGuests     Source = "guests"
	FromModules    Source = "modules" // the outcomes of updates and tests
	FromHostStages Source = "host"    // pull, build, migrate and rebuild
	FromSweep      Source = "sweep"
	FromWatcher    Source = "watcher" // what only the watcher can know
)

// A Problem is one thing that needs a look, told for someone who was asleep when it began.
type Problem struct {
	// Subject is a module, a topology, a file, or a part of the site such as "podman".
	Subject string    `json:"subject"`
	Kind    Kind      `json:"kind"`
	Level   Level     `json:"level"`
	Since   time.Time `json:"since"`
	What    string    `json:"what"`
	// Now says what runs, and whether data was touched.
	Now string `json:"now,omitempty"`
	// First is what a person must do before Next can help.
	First string `json:"first,omitempty"`
	// Next is a shell command that mends it.
	Next string `json:"next"`
	// Output has the last lines of what failed, each after the name of its container or script. Log is a script's whole log.
	Output []string `json:"output,omitempty"`
	Log    string   `json:"log,omitempty"`
	// Acked is set while the owner has acknowledged a fault, which then counts as advice.
	Acked *Ack `json:"acked,omitempty"`

	Tracking `json:"-"`
}

// Tracking is what the outbox needs beyond the words.
type Tracking struct {
	Source Source `json:"source,omitempty"`
	// Continues is the kind that this problem has grown out of, as a hold grows out of a failed update. Both are then one problem.
	Continues Kind `json:"continues,omitempty"`
	// Topology is the one whose containers show the problem.
	Topology string `json:"topology,omitempty"`
	// Title names the problem in a notice's subject line. Without it, the subject does.
	Title string `json:"title,omitempty"`
	// Revision changes when the problem has become another one, or worse, so that the owner hears of it again.
	Revision string `json:"revision,omitempty"`
	// MayPass marks a fault that often ends by itself. The watcher tells of it only after notify.grace.
	MayPass bool `json:"mayPass,omitempty"`
	// Dormant marks a fault that is advice only while the owner has its module stopped or pinned.
	Dormant bool `json:"dormant,omitempty"`
	// Announce marks advice that is worth one notice.
	Announce bool `json:"announce,omitempty"`
}

// Key is the same for as long as the same thing is wrong.
func (p Problem) Key() string { return p.Subject + " " + string(cmp.Or(p.Continues, p.Kind)) }

// IsFault reports whether the problem counts against the site.
func (p Problem) IsFault() bool { return p.Level == Fault }

// Write prints the problem in full.
func (p Problem) Write(w io.Writer) {
	fmt.Fprintln(w, p.What)
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(w, "  %-5s %s\n", label, strings.Join(strings.Fields(text), " "))
		}
	}
	if !p.Since.IsZero() {
		line("Since:", site.ShowTime(p.Since))
	}
	line("Now:", p.Now)
	for _, text := range p.Output {
		fmt.Fprintln(w, "   ", strings.ReplaceAll(text, "\t", " "))
	}
	line("Log:", p.Log)
	if p.Acked != nil {
		line("Known:", p.Acked.String())
	}
	line("First:", p.First)
	fmt.Fprintln(w, "  Next:", p.Next)
}

// WithText returns the problem with each of its texts changed, as by a mask.
func (p Problem) WithText(change func(string) string) Problem {
	p.What, p.Now, p.First, p.Output = change(p.What), change(p.Now), change(p.First), slices.Clone(p.Output)
	for i, line := range p.Output {
		p.Output[i] = change(line)
	}
	return p
}

// Sort puts faults before advice, then orders by subject and kind.
func Sort(list []Problem) {
	slices.SortFunc(list, func(a, b Problem) int {
		return cmp.Or(-cmp.Compare(a.Level, b.Level), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Kind, b.Kind))
	})
}

// shownLines is how many last lines of one container or script a problem shows.
const shownLines = 8

// LastLines marks the end of some output with the name of its container or script.
func LastLines(name string, lines []string) (marked []string) {
	for _, line := range lines[max(len(lines)-shownLines, 0):] {
		marked = append(marked, name+" | "+line)
	}
	return marked
}
