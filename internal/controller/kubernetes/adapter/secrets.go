package adapter

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// valuesAnnotation names, on a Secret that keeps one value for the generations, its topology. No pod mounts such a Secret.
const (
	valuesAnnotation = "mothership.value-of"
	valueKey         = "value"
)

// vaultOf reads the values that an inventory has.
func vaultOf(live api.Inventory) store.Vault {
	return func(_ context.Context, digest string) (string, error) {
		object := live[engine.Key{Kind: kube.Secret, Name: store.SecretName(digest)}]
		if object == nil {
			return "", engine.PermanentFault("secret-missing", fmt.Errorf("the Secret %s is gone: apply the topology again", store.SecretName(digest)))
		}
		return string(api.As[corev1.Secret](object.Raw).Data[valueKey]), nil
	}
}

func (c *cluster) SecretValue(ctx context.Context, digest string) (string, error) {
	live, err := c.Client.List(ctx, kube.Secret)
	if err != nil {
		return "", err
	}
	return vaultOf(live)(ctx, digest)
}

// readSecrets gives each secret of some containers its digest, and returns the contents by digest.
func (c *cluster) readSecrets(ctx context.Context, specs map[string]*topology.Container, live api.Inventory, startEmpty bool) (map[string][]byte, error) {
	contents := map[string]string{}
	var problems error
	for name, spec := range specs {
		for use := range secret.Uses(spec) {
			if use.Digest != "" || use.In == nil {
				continue
			}
			err := c.requireGenerated(use, live)
			if err == nil || startEmpty {
				err = c.PinSecret(ctx, use, c.lock != nil, contents)
			}
			if err != nil {
				problems = errors.Join(problems, fmt.Errorf("%s: %s: %w", name, use.Key, err))
			}
		}
	}
	if problems != nil {
		return nil, problems
	}
	return c.PinnedSecrets(ctx, specs, contents, vaultOf(live))
}

// requireGenerated refuses to generate a value anew for data that an earlier value may have locked.
func (c *cluster) requireGenerated(use secret.Use, live api.Inventory) error {
	file := secret.Path(c.Env.Config, c.Record.Name, use.Generate)
	if use.Generate == "" || files.Exists(file) {
		return nil
	}
	former, _ := store.Specs(c.Former) // it has been applied
	inUse := len(former) == 0 && live[engine.Key{Kind: kube.Secret, Name: kube.SecretName(c.Record.Name)}] != nil
	for _, spec := range former {
		for earlier := range secret.Uses(spec) {
			inUse = inUse || earlier.Generate == use.Generate
		}
	}
	if inUse {
		return fmt.Errorf("%s is gone, and a new value might not open the data: restore the file, or write into it what the app has", file)
	}
	return nil
}

func (c *cluster) PutSecrets(ctx context.Context, values map[string][]byte) error {
	return c.putSecrets(ctx, values, nil)
}

// putSecrets keeps those values on the cluster that an inventory lacks.
func (c *cluster) putSecrets(ctx context.Context, values map[string][]byte, live api.Inventory) error {
	for digest, content := range values {
		key := engine.Key{Kind: kube.Secret, Name: store.SecretName(digest)}
		if live[key] != nil {
			continue
		}
		_, err := c.Client.Apply(ctx, key, kube.Object{
			"apiVersion": "v1", "kind": kube.Secret, "immutable": true, "data": kube.Object{valueKey: content},
			"metadata": kube.Object{"name": key.Name, "annotations": kube.Object{valuesAnnotation: c.Record.Name}},
		}, api.ApplyOptions{})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) TidySecrets(ctx context.Context) error {
	used, err := c.KeptSecrets()
	if err != nil {
		return err
	}
	live, err := c.Client.List(ctx, kube.Secret)
	for _, object := range live {
		if object.Annotations[valuesAnnotation] == c.Record.Name && !used[object.Name] {
			err = errors.Join(err, c.Client.Delete(ctx, object))
		}
	}
	return err
}
