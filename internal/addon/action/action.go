// Package action is what the portal and the executor, portal-executor, share: the closed list of actions, and the executor's socket.
package action

import (
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"mothership/internal/addon"
	"mothership/internal/site"
	"mothership/internal/site/problem"
)

// Socket is where the executor listens.
func Socket(runDir string) string { return filepath.Join(runDir, "actions.sock") }

// A Verb is one of mothership's.
type Verb string

// The actions. None creates or deletes a module.
const (
	Update   Verb = "update"
	Restart  Verb = "restart"
	Stop     Verb = "stop"
	Start    Verb = "start"
	Rollback Verb = "rollback"
	Backup   Verb = "backup"
	Pin      Verb = "pin"
	Unpin    Verb = "unpin"
	Ack      Verb = "ack"
	Run      Verb = "run"
)

// longestSpan is the most days that a pin or an acknowledgement from the portal lasts.
const longestSpan = 90

// A Request names an action. It holds no text that becomes an option.
type Request struct {
	Verb Verb `json:"verb"`
	// Subject is a module, or for Ack a problem's subject. "" is the whole site, for the verbs that take it.
	Subject string `json:"subject"`
	// To is the generation of a Rollback, and Days the span of a Pin or an Ack.
	To   int `json:"to,omitempty"`
	Days int `json:"days,omitempty"`
	// Job is the module's job for a Run.
	Job string `json:"job,omitempty"`
}

// Args returns the arguments of mothership, or refuses what is not on the list.
func (r Request) Args() ([]string, error) {
	args := []string{string(r.Verb)}
	if r.Subject != "" {
		args = append(args, r.Subject)
	}
	if err := r.checkSubject(); err != nil {
		return nil, addon.BadRequest.Errorf("%w", err)
	}
	switch r.Verb {
	case Update, Restart, Stop, Start, Unpin:
		return args, nil
	case Backup:
		return slices.Insert(args, 1, "run"), nil
	case Run:
		if r.Job == "" || r.Job[0] == '-' { // the executor finds it among the module's jobs
			return nil, addon.BadRequest.Errorf("job: give the name of one of the module's jobs")
		}
		return append(args, r.Job), nil
	case Rollback:
		if r.To < 1 {
			return nil, addon.BadRequest.Errorf("to: give the generation to go back to")
		}
		return append(args, "--to", strconv.Itoa(r.To)), nil
	case Pin, Ack:
		if r.Days < 1 || r.Days > longestSpan {
			return nil, addon.BadRequest.Errorf("days: give 1 to %d", longestSpan)
		}
		return append(args, "--until", strconv.Itoa(r.Days)+"d"), nil
	}
	return nil, addon.BadRequest.Errorf("the portal has no action %q", r.Verb)
}

func (r Request) checkSubject() error {
	switch {
	case r.Subject == "" && (r.Verb == Update || r.Verb == Backup || r.Verb == Pin || r.Verb == Unpin):
		return nil
	case r.Verb == Ack && r.Subject != "" && r.Subject[0] != '-':
		return nil // it may be a file, and the executor finds it among the open problems
	}
	return site.CheckName("module", r.Subject)
}

// A Plan is what an action would do.
type Plan struct {
	// Command does the same in a shell.
	Command string   `json:"command"`
	Effects []string `json:"effects,omitempty"`
	// Ticket confirms this plan: once, soon, and for the same sign-in. It is "" while there is no executor.
	Ticket string `json:"ticket,omitempty"`
}

// Plan is the plan with only its command.
func (r Request) Plan() (Plan, error) {
	args, err := r.Args()
	return Plan{Command: problem.Command(args...)}, err
}

// A State says how far an action has come.
type State string

// The states of an action.
const (
	Running     State = "running"
	Done        State = "done"
	Failed      State = "failed"
	Interrupted State = "interrupted" // the executor ended before the action did
)

// A Record is an action that was confirmed.
type Record struct {
	ID string `json:"id"`
	Request
	Command string    `json:"command"`
	By      string    `json:"by"`
	Device  string    `json:"device,omitempty"`
	At      time.Time `json:"at"`
	Ended   time.Time `json:"ended,omitzero"`
	State   State     `json:"state"`
	// Output has the command's last lines, with secrets masked.
	Output []string `json:"output"`
}

// An AddonBearer is a paired device's next bearer for addons.
type AddonBearer struct {
	Token string `json:"token"`
}
