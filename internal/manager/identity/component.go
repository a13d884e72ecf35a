// Package identity is identity-manager: it owns the files that say who the site's people are, and has Authentik follow them.
package identity

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/control"
	"mothership/internal/engine"
	"mothership/internal/finding"
	"mothership/internal/host"
	"mothership/internal/identity"
)

const controller = "identity-controller"

// Component declares identity-manager.
func Component() cli.Component {
	commands := []*cli.Command{
		bootstrapCommand(),
		{
			Name: "validate", Summary: "Check every role, organization, group and user", Example: "identity-manager validate",
			Run: func(ctx context.Context, call *cli.Call) error { return call.Report(validate(ctx, call.Host)) },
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
	return cli.Component{Name: "identity-manager", Summary: "Own the site's roles, organizations, groups and users", Commands: commands, Validate: validate}
}

func read(h host.Host) (identity.Directory, finding.List) {
	_, dir := identity.Locate(h.Config)
	return identity.Read(dir)
}

func readChecked(h host.Host) (identity.Directory, finding.List) {
	d, found := read(h)
	return d, append(found, d.Validate()...)
}

func validate(_ context.Context, h host.Host) finding.List {
	_, found := readChecked(h)
	return found
}

// reconcile pushes only a directory that is whole and valid.
func reconcile(ctx context.Context, call *cli.Call, apply bool) error {
	h := call.Host
	d, found := readChecked(h)
	if err := found.Err(); err != nil {
		return err
	}
	if d.Empty() {
		return call.Printf("skipped: %s declares nobody; begin with 'identity-manager bootstrap'", d.Dir)
	}
	h.Config, _ = identity.Locate(h.Config)
	converge := control.Plan
	if apply {
		converge = control.Apply
	}
	return call.Converged(converge(ctx, h, controller, engine.Request{Graph: d.Graph(), Adopt: call.Bool("adopt")}))
}
