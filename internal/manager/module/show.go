package module

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/workload/secret"
)

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Args: "MODULE", Summary: "Show a module's config", Example: "module-manager show website",
		Flags: []cli.Flag{environmentFlag()}, Complete: installedNames,
		Run: func(_ context.Context, call *cli.Call) error {
			s, m, err := named(call)
			if err != nil {
				return err
			}
			m = secret.Hide(s, m)
			return call.PrintDocument(m.Doc, m.Fields)
		},
	}
}

func resolveCommand() *cli.Command {
	return &cli.Command{
		Name: "resolve", Args: "MODULE", Summary: "Show a module's config flattened, with defaults filled in", Example: "module-manager resolve website",
		Flags: []cli.Flag{environmentFlag()}, Complete: installedNames, Run: resolve,
	}
}

func resolve(_ context.Context, call *cli.Call) error {
	s, m, err := named(call)
	if err != nil {
		return err
	}
	c, err := newChecker(call.Env, true)
	if err != nil {
		return err
	}
	fields := secret.Hide(s, m).Fields.Clone()
	fill := func(key, value string) {
		if fields.String(key) == "" && value != "" {
			fields.Set(key, value)
		}
	}
	fill("zone0", c.zoneOf(m))
	if m.HasGuest() {
		fill("vmname", m.GuestName())
	}
	if m.HasGuest() && len(s.Nodes) > 0 {
		fill("node", s.Nodes[0])
	}
	known, err := c.known(m)
	if err != nil {
		call.Env.Log.Warnf("%s", err)
	}
	if known.FillDefaults(fields); fields.Has("proxyPort") {
		domain, _ := m.Domain(call.Env.Config, s) // a site need not have any
		fill("proxyDomain", domain)
	}
	return call.PrintDocument(fields, fields)
}
