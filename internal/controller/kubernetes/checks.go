package kubernetes

import (
	"context"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/driver"
	"mothership/internal/site/local"
)

// checks has only a deep one, since the others gate every update, and a cluster that is down must not stop those on Podman.
func checks() []cli.Check {
	return []cli.Check{{Name: "the cluster answers, and lists the namespace", Deep: true, Run: func(ctx context.Context, env local.Env) error {
		if env.Settings.Kubernetes.Kubeconfig == "" {
			return component.Absent(api.ErrNoCluster.Error())
		}
		client, err := api.Connect(env.Settings.Kubernetes)
		if err == nil {
			_, err = client.List(ctx, append([]string{api.Pod}, driver.Kinds...)...)
		}
		return err
	}}}
}
