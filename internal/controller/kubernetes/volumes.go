package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"time"

	"mothership/internal/controller/kubernetes/adapter"
	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/driver"
	"mothership/internal/controller/kubernetes/helper"
	"mothership/internal/files"
	"mothership/internal/site/local"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

func volumeTimes(ctx context.Context, env local.Env) (map[string]time.Time, error) {
	client, err := api.Connect(env.Settings.Kubernetes)
	if err != nil {
		return nil, err
	}
	live, err := client.List(ctx, kube.Claim)
	return driver.Volumes(live), err
}

// deleteVolume deletes a claim of ours that nothing mounts.
func deleteVolume(ctx context.Context, env local.Env, name string, users []*store.Record) (deleted bool, err error) {
	client, err := api.Connect(env.Settings.Kubernetes)
	if err != nil {
		return false, err
	}
	live, err := client.List(ctx, kube.Claim, kube.Deployment, kube.Job, kube.CronJob)
	claim := live.Claim(name)
	switch {
	case err != nil || claim == nil && len(users) > 0:
		return false, err
	case claim == nil || driver.Owner(claim) == "":
		return false, fmt.Errorf("no topology on the cluster has a claim %q", name)
	case len(users) == 0 && files.Exists(topology.Kubernetes.RecordFile(env.Config, driver.Owner(claim))):
		return false, fmt.Errorf("the claim %s is part of topology %q: remove that first", claim.Name, driver.Owner(claim))
	}
	for _, user := range live.Sorted() {
		if slices.Contains(api.ClaimsOf(user), claim.Name) && (user.Kind != kube.Job || driver.IsActive(user) && user.Labels[helper.PurposeLabel] == "") {
			return false, fmt.Errorf("the %s %s mounts the claim %s: remove that first", user.Kind, user.Name, claim.Name)
		}
	}
	if err := store.RequireUndeclared(name, users); err != nil { // someone may have deleted what mounts it
		return false, err
	}
	return true, adapter.DeleteClaim(ctx, client, claim, live)
}
