// Package runtimecmd has the commands that the controllers of all runtimes share.
package runtimecmd

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"mothership/internal/backup"
	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/site/local"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/service"
	"mothership/internal/workload/store"
)

// A RunFunc does a command.
type RunFunc = func(context.Context, *cli.Call) error

// A Host is a runtime as a whole.
type Host struct {
	service.Host
	// Volumes says when each volume was made, by name.
	Volumes func(context.Context, local.Env) (map[string]time.Time, error)
	// DeleteVolume is the runtime's part of store.Purge.
	DeleteVolume func(ctx context.Context, env local.Env, name string, users []*store.Record) (deleted bool, err error)
	// Backup does a request of backup-manager.
	Backup func(context.Context, local.Env, backup.RuntimeRequest, *backup.RuntimeReply) error
	// Probe is for trial copies.
	Probe copier.Prober
}

// Commands declares the shared commands. own has the operations that the runtime does in its own way.
func (h Host) Commands(own map[string]RunFunc) []*cli.Command {
	shared := map[string]RunFunc{
		topologycmd.Restart: h.restart, topologycmd.Remove: h.remove, topologycmd.Purge: h.purge, topologycmd.Stop: h.stop, topologycmd.Start: h.start,
		topologycmd.History: h.listHistory, topologycmd.Rollback: h.rollback, topologycmd.Discard: h.discard,
		topologycmd.Pause:  h.setPaused(true, "%s is not healed until it is resumed; its containers are left as they are"),
		topologycmd.Resume: h.setPaused(false, "%s is healed again"),
	}
	commands := append([]*cli.Command{h.driftCommand(), h.repairCommand()}, h.dataCommands()...)
	for _, command := range topologycmd.Operations(h.On.Controller()) {
		if command.Run = own[command.Name]; command.Run == nil {
			command.Run = shared[command.Name]
		}
		if slices.Contains([]string{topologycmd.Logs, topologycmd.Exec, topologycmd.Jobs, topologycmd.Run}, command.Name) {
			command.Flags = append(command.Flags, cli.Bool(topologycmd.ModuleFlag, "NAME is a module, and stands for its topology"))
		}
		commands = append(commands, command)
	}
	return append(commands, cli.EngineCommands(h.On.Controller(), h.serveRequest)...)
}

// dataCommands are all hidden: only programs run them.
func (h Host) dataCommands() []*cli.Command {
	return []*cli.Command{
		{Name: backup.Verb, Summary: "Do a request of backup-manager", Hidden: true, Run: h.serveBackup},
		{
			Name: copier.Verb, Summary: "Copy data, inside the container that is made for that", Hidden: true, Tolerant: true,
			Run: func(context.Context, *cli.Call) error { return copier.Serve(os.Stdin, os.Stdout) },
		},
		{
			Name: copier.JobsVerb, Summary: "Do jobs, inside the container that is made for that", Hidden: true, Tolerant: true,
			Run: func(ctx context.Context, call *cli.Call) error {
				return copier.ServeJobs(ctx, call.Stdin, call.Stdout, h.Probe)
			},
		},
		{
			Name: copier.RelayVerb, Args: "SOCKET", Summary: "Join the standard streams to a socket", Hidden: true, Tolerant: true,
			Run: func(ctx context.Context, call *cli.Call) error {
				return copier.ServeRelay(ctx, call.Arg(0), call.Stdin, call.Stdout)
			},
		},
	}
}

func (h Host) serveBackup(ctx context.Context, call *cli.Call) error {
	var request backup.RuntimeRequest
	if err := json.NewDecoder(call.Stdin).Decode(&request); err != nil {
		return err
	}
	if request.Protocol != backup.Protocol {
		return fmt.Errorf("backup-manager is of another release: it speaks protocol %d, not %d", request.Protocol, backup.Protocol)
	}
	var reply backup.RuntimeReply
	failure := backup.Failed(h.Backup(ctx, call.Env, request, &reply))
	reply.Failure = failure
	return json.NewEncoder(call.Stdout).Encode(reply)
}
