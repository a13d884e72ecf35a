package provider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/cli/table"
	"mothership/internal/component"
	"mothership/internal/module/hook"
)

// maxReply bounds a component's reply, which may hold a step for each node of the largest graph.
const maxReply = 64 << 20

// Component is a service that one of our binaries provides. It replies in JSON.
type Component struct {
	Service string // provider:service
	Path    string
	Verbs   []component.ServiceVerb
}

// Can reports whether the component has declared the verb.
func (c Component) Can(verb component.ServiceVerb) bool { return slices.Contains(c.Verbs, verb) }

func (c Component) args(request component.ServiceRequest) []string {
	args := []string{"service", c.Service, string(request.Verb), request.Module}
	args = append(args, request.Snapshot.Args()...)
	for flag, set := range map[string]bool{"--allow-disruption": request.AllowDisruption, "--destroy": request.Destroy, "--adopt": request.Adopt} {
		if set {
			args = append(args, flag)
		}
	}
	if request.Detail != nil {
		args = append(args, "--detail="+string(request.Detail))
	}
	return append(args, fmt.Sprint("--protocol=", component.ServiceProtocol))
}

// Serve runs the component. What it prints for a person goes to the log, and is not read.
func (c Component) Serve(ctx context.Context, run RunFunc, request component.ServiceRequest) Outcome {
	var answer bytes.Buffer
	name := fmt.Sprintf("%s %s", c.Service, request.Verb)
	output := run(ctx, "", hook.Script{Name: name, Path: c.Path, Args: c.args(request), Stdout: &answer, AnswerLimit: maxReply})
	outcome := Outcome{Name: name, Ran: true, Log: output.Log}
	var reply component.ServiceReply
	// A component that is stopped at its time limit may still reply.
	if json.Unmarshal(answer.Bytes(), &reply) != nil || reply.Verdict == "" || output.Status == hook.StatusBroken {
		outcome.Status, outcome.Err, outcome.Refused = hook.StatusBroken, c.withoutReply(output), output.Status == exitUsage
		return outcome
	}
	if reply.Verdict == component.VerdictAbsent {
		return Outcome{Name: name, Skipped: reply.Message, Unconfigured: reply.Unconfigured}
	}
	maskReply(&reply, output)
	outcome.Status, outcome.Failures, outcome.Fault = reply.Verdict.Status(), reply.Failures, reply.Fault
	outcome.Result, outcome.Snapshots, outcome.Fingerprint = reply.Result, reply.Snapshots, reply.Fingerprint
	outcome.Detail = reply.Detail
	if reply.Result != nil {
		outcome.Deferred, outcome.PlanText = reply.Result.Deferred, table.String(reply.Result.Text)
	}
	if outcome.Status != 0 {
		causes := append(slices.Clone(reply.Failures[:min(3, len(reply.Failures))]), reply.Message)
		cause := cmp.Or(strings.Trim(strings.Join(causes, "; "), "; "), "a step was not done")
		outcome.Cause = fmt.Sprintf("%.800s", strings.Join(strings.Fields(cause), " "))
		outcome.Err = fmt.Errorf("%s failed: %s", name, outcome.Cause)
	}
	return outcome
}

// maskReply masks the reasons in a reply, which may quote a device or a container.
func maskReply(reply *component.ServiceReply, output hook.Output) {
	reply.Message = output.Mask(reply.Message)
	for i, failure := range reply.Failures {
		reply.Failures[i] = output.Mask(failure)
	}
}

// exitUsage is the status of a component that does not know the command line, and so has done nothing.
const exitUsage = 64

func (c Component) withoutReply(output hook.Output) error {
	switch output.Status {
	case 0:
		return fmt.Errorf("%s gave no reply that can be read", output.Script)
	case exitUsage:
		return fmt.Errorf("%s is from another release (%s): bring it up to date with 'update-tappaas refresh'", filepath.Base(c.Path), output.LastLine)
	}
	return output.Err()
}
