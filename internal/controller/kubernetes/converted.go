package kubernetes

import (
	"context"
	"fmt"

	"mothership/internal/controller/kubernetes/adapter"
	"mothership/internal/engine"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/service"
)

// conversions is the cluster's service.Conversions. Compose has never run there, and the translation refuses what needs the host.
type conversions struct{}

func (conversions) Adapt(_ service.Call, _ *runner.Topology, g engine.Graph) (engine.Graph, error) {
	return g, nil
}

func (conversions) TakesOver(context.Context, service.Call, *runner.Topology, engine.Graph) (bool, error) {
	return false, nil
}

// CheckNeeds cannot see the images of the nodes. One that is missing fails the update, which is then rolled back.
func (conversions) CheckNeeds(ctx context.Context, c service.Call, t *runner.Topology) error {
	if len(c.Needs.Volumes) == 0 {
		return nil
	}
	live, err := adapter.ClientOf(t).List(ctx, kube.Claim)
	for _, name := range c.Needs.Volumes {
		if err == nil && live.Claim(name) == nil {
			return fmt.Errorf("the external volume %s does not exist: make a claim %s, with its files in the folder %s", name, kube.Name(name), kube.DataFolder)
		}
	}
	return err
}
