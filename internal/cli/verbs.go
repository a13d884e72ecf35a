package cli

import (
	"context"
	"maps"
	"slices"
	"time"

	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/site/local"
)

// A Check is one part of `component test`. Unless it is Deep it is fast and changes nothing.
type Check struct {
	Name string
	// Deep checks work on live systems, under names that start with zztest-, and clean up.
	Deep bool
	// Source checks are about the source tree, and never gate an update.
	Source bool
	Run    func(ctx context.Context, env local.Env) error
}

// SliceFlags are the flags that select tests; Call.Slice reads them.
func SliceFlags() []Flag {
	return []Flag{
		Bool("deep", "add the live checks (also "+component.DeepVariable+"=1)"),
		Bool("runtime-only", "drop the checks about the source tree (also "+component.RuntimeOnlyVariable+"=1)"),
	}
}

// Slice returns the tests that flags and environment select.
func (c *Call) Slice() component.Slice {
	inherited := component.SliceFromEnvironment()
	return component.Slice{Deep: inherited.Deep || c.Bool("deep"), RuntimeOnly: inherited.RuntimeOnly || c.Bool("runtime-only")}
}

func (c Component) verbs() *Command {
	noun := &Command{Name: "component", Summary: "The verbs that every component has"}
	noun.Commands = []*Command{
		{Name: "describe", Summary: "Say what this component is, as JSON", Tolerant: true, Run: func(_ context.Context, call *Call) error {
			return call.PrintJSON(c.describe(noun))
		}},
		{Name: "install", Summary: "Set up the component's state", Run: c.setup},
		{Name: "update", Summary: "Bring the component's state up to date", Run: c.setup},
		{Name: "test", Summary: "Check that the component works here", Flags: SliceFlags(), Tolerant: true, Run: c.test},
	}
	if component.KindOf(c.Name) == component.Manager {
		noun.Commands = append(noun.Commands, &Command{Name: "validate", Summary: "Check the config that this manager owns", Run: c.validate})
	}
	for _, verb := range noun.Commands {
		verb.Example = c.Name + " component " + verb.Name
	}
	return noun
}

func (c Component) describe(noun *Command) component.Description {
	d := component.Description{
		Name: c.Name, Kind: component.KindOf(c.Name), Summary: c.Summary,
		Services: []string{}, ServiceVerbs: map[string][]component.ServiceVerb{},
	}
	for _, verb := range noun.Commands {
		d.Verbs = append(d.Verbs, verb.Name)
	}
	for _, service := range c.Services {
		d.Services = append(d.Services, service.Name)
		d.ServiceVerbs[service.Name] = slices.Sorted(maps.Keys(service.Verbs))
	}
	return d
}

func (c Component) setup(ctx context.Context, call *Call) error {
	if c.Setup != nil {
		if err := c.Setup(ctx, call.Env); err != nil {
			return err
		}
	}
	return call.Printf("%s is up to date", c.Name)
}

func (c Component) validate(ctx context.Context, call *Call) error {
	var found finding.List
	if c.Validate != nil {
		found = c.Validate(ctx, call.Env)
	}
	return call.Report(found)
}

func (c Component) test(ctx context.Context, call *Call) error {
	slice := call.Slice()
	checks := append([]Check{
		{Name: "reads the settings", Run: func(context.Context, local.Env) error { return call.SettingsErr }},
		{Name: "reads the config root", Run: func(_ context.Context, env local.Env) error {
			if !files.Exists(env.Config.Dir) {
				return component.Absent(env.Config.Dir + " does not exist yet")
			}
			_, err := files.Matching(env.Config.Dir, "*")
			return err
		}},
	}, c.Checks...)
	var results component.Checks
	for _, check := range checks {
		if (slice.Deep || !check.Deep) && (!slice.RuntimeOnly || !check.Source) {
			results = append(results, check.result(ctx, c.Name, call.Env))
		}
	}
	return call.Finish(results, FailedUnless(len(results.Failures()) == 0))
}

func (check Check) result(ctx context.Context, owner string, env local.Env) component.CheckResult {
	limit := 30 * time.Second
	if check.Deep {
		limit = 30 * time.Minute
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return component.ResultOf(owner, check.Name, check.Run(ctx, env))
}
