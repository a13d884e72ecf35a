// Package podman is podman-controller: it owns the containers, networks and volumes of the applied topologies.
package podman

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/cli/runtimecmd"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/controller/podman/adapter"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/probe"
	"mothership/internal/controller/podman/watch"
	"mothership/internal/site/local"
	"mothership/internal/workload/backups"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/service"
	"mothership/internal/workload/topology"
)

const program = "podman-controller"

var host = runtimecmd.Host{
	Host:    service.Host{On: topology.Podman, Open: adapter.Open, Workloads: workloadsOf, Conversions: conversions{}},
	Volumes: volumeTimes, DeleteVolume: deleteVolume, Backup: doBackup, Probe: probe.At,
}

// Component declares podman-controller.
func Component() cli.Component {
	commands := []*cli.Command{
		{
			Name: "watch", Summary: "Start and heal containers, send notices, and serve the status and metrics", Example: program + " watch",
			Run: func(ctx context.Context, call *cli.Call) error { return watch.Run(ctx, call.Env) },
		},
		{
			Name: "socket", Summary: "Print the address of Podman's socket", Example: program + " socket",
			Run: func(_ context.Context, call *cli.Call) error {
				return call.Printf("%s", api.Address(call.Env.Settings.Podman))
			},
		},
		{Name: "status", Args: "[NAME]", Summary: "Show each container's state and latest fault", Example: program + " status", Run: status},
		imagesCommand(),
		{Name: backups.ExportVerb, Args: "ID", Summary: "Write an image as an archive", Hidden: true, Run: exportImage},
	}
	own := map[string]runtimecmd.RunFunc{
		topologycmd.Logs: host.Logs(logs), topologycmd.Exec: host.Exec(exec), topologycmd.Jobs: host.Jobs(listJobs), topologycmd.Run: runJob,
	}
	return cli.Component{
		Name: program, Summary: "Run and heal the containers of topologies, on Podman",
		Commands: append(commands, host.Commands(own)...), Services: host.Services(), Checks: checks(),
	}
}

// with works on one topology under its lock.
func with(ctx context.Context, env local.Env, name string, do func(*driver.Topology) error) error {
	return host.Open.With(ctx, env, name, runner.Lock, func(t *runner.Topology) error { return do(adapter.Unwrap(t)) })
}
