package provider

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/module/hook"
)

// Scripts is a service that a module provides, with a VERB-service.sh for each verb.
type Scripts struct {
	Service string // provider:service
	Module  string
	Dir     string
}

func (s Scripts) path(verb component.ServiceVerb) string {
	return filepath.Join(s.Dir, string(verb)+"-service.sh")
}

// Can reports whether the verb's script exists.
func (s Scripts) Can(verb component.ServiceVerb) bool { return files.Exists(s.path(verb)) }

// Serve runs the verb's script.
func (s Scripts) Serve(ctx context.Context, run RunFunc, request component.ServiceRequest) Outcome {
	script := hook.Script{
		Name: fmt.Sprintf("%s %s-service.sh", s.Service, request.Verb), Path: s.path(request.Verb),
		Args: append([]string{request.Module}, request.Snapshot.Args()...),
	}
	if request.AllowDisruption {
		script.Args = append(script.Args, "--allow-disruption")
	}
	var answer strings.Builder
	if request.Verb == component.Plan || request.Snapshot.Action == component.ListSnapshots {
		script.Stdout = &answer
	}
	output := run(ctx, s.Module, script)
	outcome := OfScript(output)
	switch request.Verb {
	case component.Plan:
		outcome.PlanText = output.Mask(answer.String())
	case component.Snapshot:
		outcome.Snapshots = strings.Fields(answer.String())
	case component.Fingerprint:
		outcome.Fingerprint = output.LastLine
	}
	return outcome
}
