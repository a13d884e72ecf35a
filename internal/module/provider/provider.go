// Package provider is how an update talks to whatever provides a service: a module's scripts, or a component.
//
// Both take the same request and give the same outcome. Only the scripts' output is read as text, by its documented markers.
package provider

import (
	"context"
	"encoding/json"

	"mothership/internal/component"
	"mothership/internal/engine"
	"mothership/internal/module/hook"
)

// A Provider does the verbs of one service.
type Provider interface {
	// Can reports whether it has the verb.
	Can(verb component.ServiceVerb) bool
	// Serve does a verb that it has. run starts its program.
	Serve(ctx context.Context, run RunFunc, request component.ServiceRequest) Outcome
}

// A RunFunc runs a program for the module that is served. shipper is the module whose script it is, or "" for a component.
type RunFunc func(ctx context.Context, shipper string, script hook.Script) hook.Output

// An Outcome is how a verb, or one of a module's own scripts, ended. The zero value means that nothing ran.
type Outcome struct {
	// Name is what messages call the script or the verb.
	Name string
	Ran  bool
	// Skipped says why a component did nothing.
	Skipped string
	// Unconfigured says that the reason is a system which the settings do not name.
	Unconfigured bool
	// Refused says that a component is from another release, and so has neither done nor tested anything.
	Refused bool
	Status  int
	// Err says, in one line, how it failed. Cause is that line without the name, and comes only from a component's reply.
	Err   error
	Cause string
	// Failures names the checks or steps that failed. Deferred and Warnings go into the run's result.
	Failures, Deferred, Warnings []string
	// Log is the path of its log, or "".
	Log string

	// Result, Fault and Detail come only from a component.
	Detail json.RawMessage
	Result *engine.Result
	Fault  *engine.Fault

	// The answers to the verbs Plan, Snapshot and Fingerprint.
	PlanText    string
	Snapshots   []string
	Fingerprint string
}

// OfScript is the outcome of a script.
func OfScript(output hook.Output) Outcome {
	return Outcome{
		Name: output.Script, Ran: true, Status: output.Status, Err: output.Err(), Log: output.Log,
		Failures: output.Failures, Deferred: output.Deferred, Warnings: output.Warnings,
	}
}
