package podman

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/controller/podman/api"
	"mothership/internal/site/local"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

func checks() []cli.Check {
	return []cli.Check{
		{Name: "reads the applied topologies", Run: func(_ context.Context, env local.Env) error {
			_, err := store.All(env.Config, topology.Podman)
			return err
		}},
		{Name: "Podman answers, and is recent enough", Run: func(ctx context.Context, env local.Env) error {
			_, err := connectIfUsed(ctx, env)
			return err
		}},
		{Name: "makes and removes a network and a volume", Deep: true, Run: liveCheck},
	}
}

// connectIfUsed takes a Podman that does not answer, or is too old, as absent as long as no topology needs it.
func connectIfUsed(ctx context.Context, env local.Env) (*api.Client, error) {
	absence := "there is no Podman"
	client, err := api.Connect(ctx, env.Settings.Podman)
	if err == nil {
		err, absence = client.CheckVersion(), "Podman is too old"
	}
	if applied, _ := topology.Podman.Applied(env.Config); err != nil && len(applied) == 0 {
		return nil, component.Absent(absence + ", and no topology needs one")
	}
	return client, err
}

func liveCheck(ctx context.Context, env local.Env) error {
	client, err := connectIfUsed(ctx, env)
	if err != nil {
		return err
	}
	name := "zztest-" + strings.ToLower(rand.Text()[:8])
	_, err = client.CreateVolume(ctx, name, "", nil, nil)
	_, refusal := client.CreateNetwork(ctx, name, api.NetworkOptions{})
	return errors.Join(err, refusal, client.RemoveNetwork(ctx, name), client.RemoveVolume(ctx, name))
}
