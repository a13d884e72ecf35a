package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mothership/internal/engine"
	"mothership/internal/workload/kube"
)

// An Object is something in the namespace, as the server sent it.
type Object struct {
	Kind string
	metav1.ObjectMeta
	Raw json.RawMessage
}

// UnmarshalJSON leaves Kind alone, since the items of a list lack it.
func (o *Object) UnmarshalJSON(data []byte) error {
	var head metav1.PartialObjectMetadata
	err := json.Unmarshal(data, &head)
	o.ObjectMeta, o.Raw = head.ObjectMeta, slices.Clone(data)
	return err
}

// Key identifies the object in its namespace.
func (o *Object) Key() engine.Key { return engine.Key{Kind: o.Kind, Name: o.Name} }

// HasPods reports whether objects of its kind run pods.
func (o *Object) HasPods() bool { return RunsPods(o.Kind) }

// RunsPods reports whether objects of a kind run pods.
func RunsPods(kind string) bool {
	return kind == kube.Deployment || kind == kube.Job || kind == kube.CronJob
}

// As returns JSON as a type of the API. The server, or our own translation, has written it in that form.
func As[T any](data []byte) (typed T) {
	_ = json.Unmarshal(data, &typed)
	return typed
}

// PodTemplate returns the pods that an object of a kind runs. It is empty for a kind without pods.
func PodTemplate(kind string, data []byte) corev1.PodTemplateSpec {
	switch kind {
	case kube.Deployment:
		return As[appsv1.Deployment](data).Spec.Template
	case kube.Job:
		return As[batchv1.Job](data).Spec.Template
	case kube.CronJob:
		return As[batchv1.CronJob](data).Spec.JobTemplate.Spec.Template
	case Pod:
		return corev1.PodTemplateSpec{Spec: As[corev1.Pod](data).Spec}
	}
	return corev1.PodTemplateSpec{}
}

// An Inventory is all objects of some kinds.
type Inventory map[engine.Key]*Object

// Sorted lists the objects by name and kind.
func (all Inventory) Sorted() []*Object {
	return slices.SortedFunc(maps.Values(all), func(a, b *Object) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind)) })
}

// Claim returns the claim of a topology's volume, or nil.
func (all Inventory) Claim(volume string) *Object {
	return all[engine.Key{Kind: kube.Claim, Name: kube.Name(volume)}]
}

// ClaimsOf lists the claims that the pods of an object mount.
func ClaimsOf(object *Object) (names []string) {
	for _, volume := range PodTemplate(object.Kind, object.Raw).Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			names = append(names, claim.ClaimName)
		}
	}
	return names
}

// List reads some kinds side by side, with one request each.
func (c *Client) List(ctx context.Context, kinds ...string) (Inventory, error) {
	lists := make([]struct{ Items []*Object }, len(kinds))
	group, ctx := errgroup.WithContext(ctx)
	for i, kind := range kinds {
		group.Go(func() error {
			body, err := send(ctx, c.at(c.rest.Get(), kind))
			if err != nil {
				return err
			}
			if err := json.Unmarshal(body, &lists[i]); err != nil || lists[i].Items == nil {
				return fmt.Errorf("the cluster's list of kind %s cannot be read", kind)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	all := Inventory{}
	for i, list := range lists {
		for _, object := range list.Items {
			object.Kind = kinds[i]
			all[object.Key()] = object
		}
	}
	return all, nil
}
