// Package kubernetes is kubernetes-controller: it owns the objects of the topologies that are applied to a cluster.
package kubernetes

import (
	"context"
	"errors"
	"fmt"

	"mothership/internal/backup"
	"mothership/internal/cli"
	"mothership/internal/cli/runtimecmd"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/controller/kubernetes/adapter"
	"mothership/internal/site/local"
	"mothership/internal/workload/attempt"
	"mothership/internal/workload/backups"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/service"
	"mothership/internal/workload/topology"
)

const program = "kubernetes-controller"

var host = runtimecmd.Host{
	Host:    service.Host{On: topology.Kubernetes, Open: adapter.Open, Workloads: workloads, Conversions: conversions{}},
	Volumes: volumeTimes, DeleteVolume: deleteVolume, Backup: doBackup,
}

// Component declares kubernetes-controller.
func Component() cli.Component {
	commands := []*cli.Command{
		{Name: "status", Args: "[NAME]", Summary: "Show each container's state and fault", Example: program + " status", Run: status},
		{Name: "recover", Args: "NAME", Summary: "End a backup or an apply that was killed", Hidden: true, Run: recoverKilled},
		{
			Name: copier.AcceptVerb, Args: "SOCKET", Summary: "Join the standard streams to a new socket", Hidden: true, Tolerant: true,
			Run: func(ctx context.Context, call *cli.Call) error {
				return copier.ServeAccept(ctx, call.Arg(0), call.Stdin, call.Stdout)
			},
		},
	}
	own := map[string]runtimecmd.RunFunc{
		topologycmd.Logs: host.Logs(logs), topologycmd.Exec: host.Exec(exec), topologycmd.Jobs: host.Jobs(listJobs), topologycmd.Run: runJob,
		topologycmd.Pause: refusePause,
	}
	return cli.Component{
		Name: program, Summary: "Run topologies on a Kubernetes cluster",
		Commands: append(commands, host.Commands(own)...), Services: host.Services(), Checks: checks(),
	}
}

func refusePause(context.Context, *cli.Call) error {
	return errors.New("the healing of Kubernetes cannot be paused: stop the topology, or keep updates away with 'mothership pin'")
}

func doBackup(ctx context.Context, env local.Env, request backup.RuntimeRequest, reply *backup.RuntimeReply) error {
	if request.Action == backup.CleanUp {
		return backups.EndLeases(ctx, env, topology.Kubernetes, adapter.Open)
	}
	return backups.Do(ctx, env, adapter.Open, request, reply)
}

// recoverKilled leaves the update of a module to module-manager. Opening the topology ends the lease of a backup.
func recoverKilled(ctx context.Context, call *cli.Call) error {
	return host.Open.With(ctx, call.Env, call.Arg(0), runner.Lock, func(t *runner.Topology) error {
		if t.Record.Module != "" {
			return nil
		}
		notes, err := attempt.Recover(ctx, t)
		for _, note := range notes {
			fmt.Fprintln(call.Stdout, note)
		}
		return err
	})
}
