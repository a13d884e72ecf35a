package podman

import (
	"context"
	"encoding/json"
	"fmt"

	"mothership/internal/backup"
	"mothership/internal/cli"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/backups"
	"mothership/internal/controller/podman/copier"
)

// backupCommands are all hidden: only programs run them.
func backupCommands() []*cli.Command {
	return []*cli.Command{
		{Name: backup.Verb, Summary: "Do a request of backup-manager", Hidden: true, Run: serveBackup},
		{Name: backups.ExportVerb, Args: "ID", Summary: "Write an image as an archive", Hidden: true, Run: exportImage},
		{
			Name: copier.JobsVerb, Summary: "Do jobs, inside the container that is made for that", Hidden: true, Tolerant: true,
			Run: func(ctx context.Context, call *cli.Call) error { return copier.ServeJobs(ctx, call.Stdin, call.Stdout) },
		},
		{
			Name: copier.RelayVerb, Args: "SOCKET", Summary: "Join the standard streams to a socket", Hidden: true, Tolerant: true,
			Run: func(ctx context.Context, call *cli.Call) error {
				return copier.ServeRelay(ctx, call.Arg(0), call.Stdin, call.Stdout)
			},
		},
	}
}

func serveBackup(ctx context.Context, call *cli.Call) error {
	var request backup.RuntimeRequest
	if err := json.NewDecoder(call.Stdin).Decode(&request); err != nil {
		return err
	}
	if request.Protocol != backup.Protocol {
		return fmt.Errorf("backup-manager is of another release: it speaks protocol %d, not %d", request.Protocol, backup.Protocol)
	}
	return json.NewEncoder(call.Stdout).Encode(backups.Do(ctx, call.Env, request))
}

func exportImage(ctx context.Context, call *cli.Call) error {
	client, err := api.Connect(ctx, call.Env.Settings.Podman)
	if err != nil {
		return err
	}
	return client.Export(ctx, call.Arg(0), call.Stdout)
}
