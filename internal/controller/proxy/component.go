// Package proxy is proxy-controller: it owns the routes of the reverse proxy on this machine, and the Caddy that serves them.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/controller/proxy/driver"
	"mothership/internal/proxy"
)

const program = proxy.Controller

// Component declares proxy-controller.
func Component() cli.Component {
	commands := []*cli.Command{
		{Name: "list", Summary: "List the routes", Example: program + " list", Run: list},
		{Name: "root", Summary: "Print the certificate that browsers must trust for private routes", Example: program + " root", Run: root},
		{
			Name: "reconcile", Summary: "Compare the proxy with the settings, the zones and the applied topologies", Example: program + " reconcile --apply",
			Flags: []cli.Flag{cli.Bool("apply", "do it, and try missing certificates again; without this, only show what would change")},
			Run:   reconcile,
		},
	}
	return cli.Component{
		Name: program, Summary: "Give apps a name with HTTPS, through Caddy",
		Commands: append(commands, cli.EngineCommands(program, driver.Converge)...),
		Services: services(),
		Checks:   checks(),
	}
}

func root(ctx context.Context, call *cli.Call) error {
	var authority struct {
		Root string `json:"root_certificate"`
	}
	table, err := proxy.ReadTable(call.Env.Config)
	if err != nil {
		return err
	}
	if len(table.Routes) == 0 {
		return errors.New("the proxy has no route yet, and so no certificate: add an app with --domain first")
	}
	if err := (proxy.Admin{Root: call.Env.Config}).Get(ctx, "/pki/ca/local", &authority); err != nil {
		return fmt.Errorf("%w: run 'mothership proxy reconcile --apply'", err)
	}
	return call.Printf("%s", strings.TrimSpace(authority.Root))
}
