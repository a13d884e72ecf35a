package controlplane

import (
	"context"

	"mothership/internal/engine/dag"
	"mothership/internal/proxy"
)

// routes checks the DNS record of each route.
func (e *exam) routes(ctx context.Context) {
	table, _ := proxy.ReadTable(e.env.Config) // proxy-controller's own check reports a damaged one
	routes := table.Sorted()
	problems := make([]error, len(routes))
	dag.Each(len(routes), 16, func(i int) { problems[i] = proxy.CheckRecord(ctx, e.env.Settings.Proxy, routes[i]) })
	for i, route := range routes {
		e.add("dns", route.Host, problems[i])
	}
}
