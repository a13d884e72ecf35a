package podman

import (
	"context"
	"time"

	"mothership/internal/controller/podman/adapter"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/rollout"
	"mothership/internal/site/local"
	"mothership/internal/workload/store"
)

func volumeTimes(ctx context.Context, env local.Env) (map[string]time.Time, error) {
	client, err := api.Connect(ctx, env.Settings.Podman)
	if err != nil {
		return nil, err
	}
	return adapter.VolumeTimes(ctx, client)
}

func deleteVolume(ctx context.Context, env local.Env, name string, users []*store.Record) (bool, error) {
	client, err := api.Connect(ctx, env.Settings.Podman)
	if err != nil {
		return false, err
	}
	return rollout.DeleteVolume(ctx, env, client, name, users)
}
