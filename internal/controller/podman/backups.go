package podman

import (
	"context"
	"errors"

	"mothership/internal/backup"
	"mothership/internal/cli"
	"mothership/internal/controller/podman/adapter"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/trial"
	"mothership/internal/site/local"
	"mothership/internal/workload/backups"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

func doBackup(ctx context.Context, env local.Env, request backup.RuntimeRequest, reply *backup.RuntimeReply) error {
	client, err := api.Connect(ctx, env.Settings.Podman)
	switch {
	case err != nil:
		return err
	case !client.Local:
		return errors.New("backups need Podman on this machine, and it is at " + client.Runtime())
	case request.Action == backup.CleanUp:
		key, err := store.ReadKey(ctx, env.Config, false)
		return errors.Join(err, backups.EndLeases(ctx, env, topology.Podman, adapter.Opener(client)), trial.Remove(ctx, client, key))
	case request.Action == backup.Survey:
		reply.Notes, err = adapter.Survey(ctx, client, request.Kits)
		return err
	}
	return backups.Do(ctx, env, adapter.Opener(client), request, reply)
}

func exportImage(ctx context.Context, call *cli.Call) error {
	client, err := api.Connect(ctx, call.Env.Settings.Podman)
	if err != nil {
		return err
	}
	return client.Export(ctx, call.Arg(0), call.Stdout)
}
