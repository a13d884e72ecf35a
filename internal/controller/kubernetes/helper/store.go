package helper

import (
	"context"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/driver"
	"mothership/internal/engine"
	"mothership/internal/workload/kube"
)

// inClaim starts the path of a folder in a claim, which the owner also gets to read.
const inClaim = "claim "

// The folders of the store's claim.
const (
	copiesFolder   = "copies"
	programsFolder = "programs"
)

// DataPath is where the files of a volume are.
func DataPath(volume string) string { return inClaim + path.Join(kube.Name(volume), kube.DataFolder) }

// StoreClaim names the claim that holds the topology's copies.
func (c Crew) StoreClaim() string { return c.nameFor("snapshots") }

// StorePath is the folder of the topology's copies.
func (c Crew) StorePath() string { return inClaim + path.Join(c.StoreClaim(), copiesFolder) }

// MakeStore makes that claim, with room for a snapshot, what a rollback sets aside, and the copy that a backup is read from.
func (c Crew) MakeStore(ctx context.Context) error {
	const copies = 3
	key := engine.Key{Kind: kube.Claim, Name: c.StoreClaim()}
	live, err := c.Client.List(ctx, kube.Claim)
	if err != nil || live[key] != nil {
		return err
	}
	var size resource.Quantity
	for _, claim := range live {
		if driver.Owner(claim) == c.Record.Name {
			size.Add(api.As[corev1.PersistentVolumeClaim](claim.Raw).Spec.Resources.Requests[corev1.ResourceStorage])
		}
	}
	if size.IsZero() {
		size = resource.MustParse(kube.DefaultStorage)
	}
	size.Mul(copies)
	_, err = c.Client.Apply(ctx, key, kube.Object{
		"apiVersion": "v1", "kind": kube.Claim, "spec": kube.ClaimSpec(size.String(), c.Env.Settings.Kubernetes.StorageClass),
		"metadata": kube.Object{"name": key.Name, "annotations": kube.Object{driver.OwnerAnnotation: c.Record.Name}},
	}, api.ApplyOptions{})
	return err
}
