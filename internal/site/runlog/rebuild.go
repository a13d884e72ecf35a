package runlog

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"mothership/internal/site/problem"
)

// RebuildAction is what became of the host's system.
type RebuildAction string

// The outcomes of a rebuild.
const (
	RebuildSkipped    RebuildAction = "skipped"
	RebuildCurrent    RebuildAction = "current"
	RebuildSwitched   RebuildAction = "switched"
	RebuildStaged     RebuildAction = "staged" // it starts with the next boot
	RebuildHeld       RebuildAction = "held"
	RebuildFailed     RebuildAction = "failed" // before any switch
	RebuildRolledBack RebuildAction = "rolled-back"
	RebuildStranded   RebuildAction = "rollback-failed"
)

// RebuildResult is the outcome of the host's rebuild.
type RebuildResult struct {
	Action RebuildAction `json:"action"`
	Reason string        `json:"reason,omitempty"`
	// Commit is the one that was tried, and System the store path that runs now.
	Commit         string          `json:"commit,omitempty"`
	System         string          `json:"system,omitempty"`
	Packages       []PackageChange `json:"packages,omitempty"`
	RebootRequired bool            `json:"reboot_required,omitempty"`
	Warning        string          `json:"warning,omitempty"`
}

// A PackageChange gives a package's versions in two systems: "" where it is absent, and the same where it was only rebuilt.
type PackageChange struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Text prints what became of the rebuild.
func (r RebuildResult) Text(w io.Writer) {
	fmt.Fprintf(w, "rebuild: %s: %s\n", r.Action, cmp.Or(r.Reason, fmt.Sprintf("commit %.7s", r.Commit)))
	var rebuilt []string
	for _, p := range r.Packages {
		if p.From == p.To {
			rebuilt = append(rebuilt, p.Name)
		} else {
			fmt.Fprintf(w, "  %s: %s -> %s\n", p.Name, cmp.Or(p.From, "none"), cmp.Or(p.To, "none"))
		}
	}
	if len(rebuilt) > 0 {
		fmt.Fprintf(w, "  rebuilt at the same version (%d): %.300s\n", len(rebuilt), strings.Join(rebuilt, ", "))
	}
	if r.Warning != "" {
		fmt.Fprintln(w, "warning:", r.Warning)
	}
	if r.RebootRequired {
		fmt.Fprintln(w, "reboot required: part of the new system only starts with the next boot")
	}
}

// describe says what runs after a rebuild that stopped the run, and what to do.
func (r RebuildResult) describe(p *problem.Problem) {
	p.Now = "The host's system is unchanged, and no module was touched."
	switch r.Action {
	case RebuildRolledBack:
		p.Now = "The host runs its previous system again, and no module was touched. Later runs update the modules, and hold this system until it changes."
		p.First = "Publish a fix, or wait for one. To try the same system again, add --force."
	case RebuildStranded:
		p.Now, p.First = "The host may be between two systems, and NOT working. No module was touched.", ""
		p.Next = "sudo /nix/var/nix/profiles/system/bin/switch-to-configuration switch && " + p.Next
	}
}
