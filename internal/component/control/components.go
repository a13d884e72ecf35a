// Package control is a manager's only way to change anything but config: it runs other components.
//
// They run as processes and speak JSON, since a failed build can leave releases mixed.
package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"mothership/internal/component"
	"mothership/internal/component/process"
	"mothership/internal/component/program"
	"mothership/internal/files/finding"
	"mothership/internal/site/local"
)

// Installed is a component on this machine.
type Installed = process.Installed

// Components returns the installed components: managers, then controllers, then tools.
func Components(ctx context.Context, env local.Env) []Installed { return process.List(ctx, env) }

// Providers is Components for finding who serves what. It starts none of them again until one is replaced.
func Providers(ctx context.Context, env local.Env) []Installed { return process.Remembered(ctx, env) }

// Refreshed is Components with those that a refresh put in bin_dir in place of older ones.
func Refreshed(ctx context.Context, env local.Env) []Installed {
	return process.List(ctx, env, env.Settings.BinDir)
}

// Run runs a component by name, with its result on stdout and its progress passed on. It returns the exit status.
func Run(ctx context.Context, env local.Env, stdout io.Writer, name string, args ...string) (int, error) {
	path, err := program.Find(name)
	if err != nil {
		return 1, err
	}
	err = process.Run(ctx, env, process.Call{Path: path, Args: args, Stdout: stdout, Stderr: env.Log.Writer()})
	if errors.As(err, new(*process.ExitError)) {
		return process.Status(err), nil // it has said why
	}
	return process.Status(err), err
}

// An Outcome is how one component answered one verb.
type Outcome struct {
	Component string `json:"component"`
	Status    int    `json:"status"`
	Detail    string `json:"detail,omitempty"`
}

// Setup runs the verb install or update on every component, and goes on past a failure.
func Setup(ctx context.Context, env local.Env, components []Installed, verb string) []Outcome {
	outcomes := make([]Outcome, len(components))
	for i, c := range components {
		err := process.Run(ctx, env, process.Call{Path: c.Path, Args: []string{"component", verb}})
		if outcomes[i] = (Outcome{Component: c.Name, Status: process.Status(err)}); err != nil {
			outcomes[i].Detail = err.Error()
		}
	}
	return outcomes
}

// Validate asks every manager to check its config.
func Validate(ctx context.Context, env local.Env, components []Installed) (found finding.List) {
	for _, c := range components {
		if c.Kind != component.Manager {
			continue
		}
		var report finding.Report
		call := process.Call{Path: c.Path, Args: []string{"component", "validate", "--json"}}
		if err := process.Ask(ctx, env, call, &report); err != nil {
			found.Errorf("", c.Name, "%s", err)
		}
		found = append(found, report.Findings...)
	}
	return found
}

// Test gives every component the smoke test, which is that it starts, describes itself and shows its help,
// and then runs the slice of its own checks.
func Test(ctx context.Context, env local.Env, components []Installed, slice component.Slice) (checks component.Checks) {
	for _, c := range components {
		done := env.Log.Start("test " + c.Name)
		checks = append(checks, testOne(ctx, env, c, slice)...)
		done()
	}
	return checks
}

func testOne(ctx context.Context, env local.Env, c Installed, slice component.Slice) component.Checks {
	smoke := component.CheckResult{Component: c.Name, Check: "smoke test", Status: component.Passed}
	var own component.Checks
	err := process.Run(ctx, env, process.Call{Path: c.Path, Args: []string{"--help"}})
	if err == nil {
		err = process.Ask(ctx, env, process.Call{Path: c.Path, Args: []string{"component", "test", "--json"}, Env: slice.Environ()}, &own)
	}
	switch {
	case c.Problem != "":
		smoke.Status, smoke.Detail = component.Failed, c.Problem
	case err != nil:
		smoke.Status, smoke.Detail = component.Failed, err.Error()
	case slices.Contains(c.Verbs, "validate") != (c.Kind == component.Manager):
		smoke.Status, smoke.Detail = component.Failed, fmt.Sprintf("managers have the verb validate and others do not, but this %s has %v", c.Kind, c.Verbs)
	}
	return append(component.Checks{smoke}, own...)
}
