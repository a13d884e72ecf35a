// Package identity is identity-manager: it owns the files that say who the site's people are, and has Authentik follow them.
package identity

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/identity"
	"mothership/internal/site/local"
)

const controller = "identity-controller"

// Component declares identity-manager.
func Component() cli.Component {
	commands := []*cli.Command{
		bootstrapCommand(),
		{
			Name: "validate", Summary: "Check every role, organization, group and user", Example: "identity-manager validate",
			Run: func(ctx context.Context, call *cli.Call) error { return call.Report(validate(ctx, call.Env)) },
		},
		{
			Name: "reconcile", Summary: "Compare Authentik with the files", Example: "identity-manager reconcile --apply",
			Flags: []cli.Flag{cli.Bool("apply", "make the changes"), cli.Bool("adopt", "take over users and groups of the same names that are not ours")},
			Run:   func(ctx context.Context, call *cli.Call) error { return reconcile(ctx, call, call.Bool("apply")) },
		},
		{
			Name: "portal", Args: "URL", Summary: "Register the portal, which people reach at URL, as an OIDC client",
			Example: "identity-manager portal https://portal.example.org", Run: registerPortal,
		},
	}
	for _, kind := range identity.Kinds {
		commands = append(commands, entryCommand(kind))
	}
	return cli.Component{Name: "identity-manager", Summary: "Manage the site's roles, organizations, groups and users", Commands: commands, Validate: validate}
}

func read(env local.Env) (identity.Directory, finding.List) {
	_, dir := identity.Locate(env.Config)
	return identity.Read(dir)
}

func readChecked(env local.Env) (identity.Directory, finding.List) {
	d, found := read(env)
	return d, append(found, d.Validate()...)
}

func validate(_ context.Context, env local.Env) finding.List {
	_, found := readChecked(env)
	return found
}

// reconcile pushes only a directory that is whole and valid.
func reconcile(ctx context.Context, call *cli.Call, apply bool) error {
	env := call.Env
	d, found := readChecked(env)
	if err := found.Err(); err != nil {
		return err
	}
	if d.Empty() {
		return call.Printf("skipped: %s declares no users; begin with 'mothership identity bootstrap'", d.Dir)
	}
	env.Config, _ = identity.Locate(env.Config)
	converge := control.Plan
	if apply {
		converge = control.Apply
	}
	return call.Converged(converge(ctx, env, controller, engine.Request{Graph: d.Graph(), Adopt: call.Bool("adopt")}))
}
