package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/proxy"
)

type routeRow struct {
	URL    string   `json:"url"`
	Owner  string   `json:"owner"`
	Access string   `json:"access"`
	Zones  []string `json:"zones,omitempty"`
	SignIn bool     `json:"signIn"`
	// State is open, waiting or stopped, closed if its sign-in is not set up, or down if the proxy does not run.
	State string `json:"state"`
}

type routeRows []routeRow

func (rows routeRows) Text(w io.Writer) {
	if len(rows) == 0 {
		fmt.Fprintln(w, "no routes")
		return
	}
	fmt.Fprintln(w, "URL\tOWNER\tACCESS\tSTATE")
	for _, row := range rows {
		access := append([]string{row.Access}, row.Zones...)
		if row.SignIn {
			access = append(access, "sign-in")
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", row.URL, row.Owner, strings.Join(access, ", "), row.State)
	}
}

func list(ctx context.Context, call *cli.Call) error {
	table, err := proxy.ReadTable(call.Env.Config)
	if err != nil {
		return err
	}
	isDown := errors.Is(proxy.Admin{Root: call.Env.Config}.Get(ctx, "/config/admin", nil), proxy.ErrDown)
	_, noSignIn := proxy.SignInServer(call.Env.Settings.Authentik)
	rows := routeRows{}
	for _, route := range table.Sorted() {
		route = route.AsAllowed(call.Env.Config)
		row := routeRow{
			URL: proxy.URL(call.Env.Settings.Proxy, route.Host), Owner: route.Subject(), Access: route.Access(),
			Zones: route.Zones, SignIn: route.SignIn, State: "open",
		}
		switch visitors := route.Gate().Visitors(call.Env.Config); {
		case isDown:
			row.State = "down"
		case route.SignIn && noSignIn != nil:
			row.State = "closed"
		case route.Address != "":
		case visitors == proxy.Stopped:
			row.State = "stopped"
		case visitors == proxy.Held || visitors == "":
			row.State = "waiting"
		}
		rows = append(rows, row)
	}
	return call.Finish(rows, 0)
}
