package control

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"mothership/internal/component"
	"mothership/internal/component/process"
	"mothership/internal/component/program"
	"mothership/internal/site/local"
)

// Has reports whether a component is installed.
func Has(name string) bool {
	_, err := program.Find(name)
	return err == nil
}

// Ask runs a component for its answer in JSON.
func Ask(ctx context.Context, env local.Env, reply any, name string, args ...string) error {
	path, err := program.Find(name)
	if err != nil {
		return err
	}
	return process.Ask(ctx, env, process.Call{Path: path, Args: append(args, "--json")}, reply)
}

// LinkShared has the repositories' shared scripts linked into bin_dir, by a refresh that pulls nothing.
func LinkShared(ctx context.Context, env local.Env) error {
	path, err := program.Find("update-tappaas")
	if err != nil {
		return err
	}
	return process.Run(ctx, env, process.Call{Path: path, Args: []string{"refresh"}, Env: []string{"TAPPAAS_NO_GIT_PULL=1"}})
}

// A Chain is a reconcile that is made of several steps, most of them other managers' own. It goes on past a failure.
type Chain struct {
	Apply bool   `json:"applied"`
	Steps []Link `json:"steps"`
}

// A Link is one step of a chain. Its status is 0 in sync or done, 2 for pending changes, and anything else a failure.
type Link struct {
	Step   string `json:"step"`
	Status int    `json:"status"`
	Output string `json:"output"`
	// Result is what the command prints with --json, or the plan of a service.
	Result any `json:"result,omitempty"`
}

// Note adds a step that the caller did itself.
func (c *Chain) Note(step string, status int, output string) {
	c.Steps = append(c.Steps, Link{Step: step, Status: status, Output: strings.TrimSpace(output)})
}

// Run adds a command of a component, which need not be installed.
func (c *Chain) Run(ctx context.Context, env local.Env, name string, args ...string) {
	step := name + " " + strings.Join(args, " ")
	if !Has(name) {
		c.Note(step, 0, "skipped: "+name+" is not installed")
		return
	}
	var output bytes.Buffer
	status, err := Run(ctx, env, &output, name, append(args, "--"+component.EnvelopeFlag)...)
	var envelope component.Envelope
	if err == nil && output.Len() > 0 { // a command that fails without a result has said why
		err = json.Unmarshal(output.Bytes(), &envelope)
	}
	if err != nil {
		c.Note(step, 1, err.Error())
		return
	}
	c.Steps = append(c.Steps, Link{Step: step, Status: status, Output: strings.TrimSpace(envelope.Text), Result: envelope.Result})
}

// Reconcile adds a manager's reconcile, as a preview unless the chain applies.
func (c *Chain) Reconcile(ctx context.Context, env local.Env, manager string, args ...string) {
	if c.Apply {
		args = append(args, "--apply")
	}
	c.Run(ctx, env, manager, append([]string{"reconcile"}, args...)...)
}

// Status is 1 if a step failed, else 2 if one has changes pending.
func (c *Chain) Status() (worst int) {
	for _, step := range c.Steps {
		if step.Status != 0 && step.Status != 2 {
			return 1
		}
		worst = max(worst, step.Status)
	}
	return worst
}

// Text prints each step with its output.
func (c *Chain) Text(w io.Writer) {
	for _, step := range c.Steps {
		verdict, known := map[int]string{0: "ok", 2: "changes pending"}[step.Status]
		if !known {
			verdict = "FAILED"
		}
		fmt.Fprintf(w, "%s: %s\n", step.Step, verdict)
		if step.Output != "" {
			fmt.Fprintln(w, "  "+strings.ReplaceAll(step.Output, "\n", "\n  "))
		}
	}
}
