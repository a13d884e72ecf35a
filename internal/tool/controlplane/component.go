// Package controlplane is tappaas-cicd: it runs a verb on every component, and tells how the site and this machine are doing.
package controlplane

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/component/control"
	"mothership/internal/files/finding"
)

// Component declares tappaas-cicd.
func Component() cli.Component {
	return cli.Component{
		Name: "tappaas-cicd", Summary: "Install, update, test and validate every component of the control plane",
		Commands: []*cli.Command{
			{Name: "status", Summary: "Show the site on one screen; exit 1 if something is wrong", Example: "tappaas-cicd status", Run: showStatus},
			{Name: "doctor", Summary: "Check this machine, and give the remedy for each failure", Example: "tappaas-cicd doctor", Tolerant: true, Run: doctor},
			{Name: "components", Summary: "List the installed components", Example: "tappaas-cicd components", Run: list},
			setupCommand("install", "Set up the state of every component"),
			setupCommand("update", "Bring the state of every component up to date"),
			{
				Name: "test", Args: "[COMPONENT...]", Summary: "Smoke-test every component, and run its own checks",
				Example: "tappaas-cicd test --runtime-only", Flags: cli.SliceFlags(), Tolerant: true, Run: test,
			},
			{
				Name: "validate", Summary: "Check all config, through every manager", Example: "tappaas-cicd validate",
				Run: func(ctx context.Context, call *cli.Call) error {
					return call.Report(control.Validate(ctx, call.Env, control.Components(ctx, call.Env)))
				},
			},
		},
		Checks: []cli.Check{{Name: "every component of the checkout is installed", Source: true, Run: checkInstalled}},
	}
}

func list(ctx context.Context, call *cli.Call) error {
	components := control.Components(ctx, call.Env)
	return call.PrintAs(components, func(w io.Writer) {
		table.Row(w, "NAME", "KIND", "SERVICES", "SUMMARY")
		for _, c := range components {
			if c.Problem != "" {
				c.Summary = "BROKEN: " + c.Problem
			}
			table.Row(w, c.Name, string(c.Kind), strings.Join(c.Services, ","), c.Summary)
		}
	})
}

func setupCommand(verb, summary string) *cli.Command {
	return &cli.Command{
		Name: verb, Summary: summary, Example: "tappaas-cicd " + verb,
		Run: func(ctx context.Context, call *cli.Call) error {
			results := outcomes(control.Setup(ctx, call.Env, control.Components(ctx, call.Env), verb))
			worst := cli.ExitOK
			for _, outcome := range results {
				worst = max(worst, outcome.Status)
			}
			return call.Finish(results, worst)
		},
	}
}

type outcomes []control.Outcome

func (o outcomes) Text(w io.Writer) {
	for _, outcome := range o {
		if outcome.Status == 0 {
			table.Row(w, outcome.Component, "ok")
		} else {
			table.Row(w, outcome.Component, fmt.Sprintf("FAILED (status %d): %s", outcome.Status, outcome.Detail))
		}
	}
}

func test(ctx context.Context, call *cli.Call) error {
	components := control.Components(ctx, call.Env)
	names := namesOf(components)
	if chosen := call.Args().Slice(); len(chosen) > 0 {
		for _, name := range chosen {
			if !slices.Contains(names, name) {
				return fmt.Errorf("no component %q is installed%s", name, finding.Suggest(name, names))
			}
		}
		components = slices.DeleteFunc(components, func(c control.Installed) bool { return !slices.Contains(chosen, c.Name) })
	}
	checks := control.Test(ctx, call.Env, components, call.Slice())
	return call.Finish(checks, cli.FailedUnless(len(checks.Failures()) == 0))
}

func namesOf(components []control.Installed) (names []string) {
	for _, c := range components {
		names = append(names, c.Name)
	}
	return names
}
