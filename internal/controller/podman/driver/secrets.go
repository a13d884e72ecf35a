package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A secretSet holds the contents that this pass has read, which never reach the disk but through Podman.
//
// A Podman secret is named after its content and never changes, so a replaced container keeps its own for a rollback.
type secretSet struct {
	mu       sync.Mutex
	contents map[string]string            // by digest
	inPodman map[string]map[string]string // labels by name; nil until listed
}

func secretName(v topology.Value) string { return store.SecretName(v.Digest) }

// SecretValue is the topology's store.Vault.
func (t *Topology) SecretValue(ctx context.Context, digest string) (string, error) {
	return t.Client.SecretValue(ctx, store.SecretName(digest))
}

// ReadSecrets puts a digest in place of each secret's content. Without create, nothing is generated for good.
func (d *Driver) ReadSecrets(ctx context.Context, create bool) (problems error) {
	d.secrets.contents = map[string]string{}
	applied := map[string]string{} // the Podman secret of each generated value that is in use
	for _, spec := range d.former {
		for use := range secret.Uses(spec) {
			if use.Generate != "" {
				applied[use.Generate] = secretName(use.Value)
			}
		}
	}
	for name, spec := range d.Specs {
		for use := range secret.Uses(spec) {
			if use.Digest != "" || use.In == nil {
				continue
			}
			if err := d.readSecret(ctx, use, applied[use.Generate], create); err != nil {
				problems = errors.Join(problems, fmt.Errorf("%s: %s: %w", name, use.Key, err))
			}
		}
	}
	return problems
}

func (d *Driver) readSecret(ctx context.Context, use secret.Use, applied string, create bool) error {
	if err := d.checkGenerated(ctx, use, applied); err != nil {
		return err
	}
	return d.PinSecret(ctx, use, create, d.secrets.contents)
}

// checkGenerated refuses to generate a value anew for data that an earlier value may have locked.
// applied is the Podman secret that the record has for the value, or "".
func (d *Driver) checkGenerated(ctx context.Context, use secret.Use, applied string) error {
	file := secret.Path(d.Env.Config, d.Record.Name, use.Generate)
	if use.Generate == "" || files.Exists(file) || d.StartEmpty {
		return nil
	}
	const gone = "%s is gone, and a new value might not open the data: restore the file, or write into it what %s"
	if applied != "" {
		return fmt.Errorf(gone, file, "'podman secret inspect --showsecret "+applied+"' shows")
	}
	if len(d.former) > 0 {
		return nil // it is new in this graph
	}
	volumes, err := d.Client.Volumes(ctx)
	for name, volume := range volumes {
		if _, declared := d.volumeSpecs[name]; (declared || uses(d.Specs, name) || d.carries(name)) && volume.Labels[label.Topology] == d.Record.Name {
			return fmt.Errorf(gone, file, fmt.Sprintf("the app has as %s; volume %s is of a topology of this name", use.Key, name))
		}
	}
	return err
}

// carries reports whether a volume has the name that one of the containers' own data paths would get.
func (d *Driver) carries(volume string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(d.Specs)), func(name string) bool { return strings.HasPrefix(volume, name+"-") })
}

// ensureSecrets gives Podman the secrets of a container that it lacks. It needs them at every start, not only the first.
func (d *Driver) ensureSecrets(ctx context.Context, spec *topology.Container) (err error) {
	d.secrets.mu.Lock()
	defer d.secrets.mu.Unlock()
	for use := range secret.Uses(spec) {
		if d.secrets.inPodman == nil {
			if d.secrets.inPodman, err = d.Client.Secrets(ctx); err != nil {
				d.secrets.inPodman = nil
				return err
			}
		}
		if _, there := d.secrets.inPodman[secretName(use.Value)]; there {
			continue
		}
		text, read := d.secrets.contents[use.Digest]
		if !read { // healing takes the source only if it is still what was applied
			if text, _ = d.SecretContent(ctx, use, false); d.SecretDigest(text) != use.Digest {
				return engine.PermanentFault("secret-missing", fmt.Errorf("the Podman secret for %s is gone: apply the topology again", use.Key))
			}
		}
		if err := d.Client.CreateSecret(ctx, secretName(use.Value), text, label.Of(d.Key, d.Record.Name)); err != nil {
			return err
		}
		d.secrets.inPodman[secretName(use.Value)] = nil
	}
	return nil
}

// TidySecrets removes the topology's secrets that no kept graph uses.
func (t *Topology) TidySecrets(ctx context.Context) error {
	used, err := t.KeptSecrets()
	if err != nil {
		return err
	}
	all, err := t.Client.Secrets(ctx)
	for name, labels := range all {
		if label.Owner(t.Key, labels) == t.Record.Name && !used[name] {
			err = errors.Join(err, t.Client.RemoveSecret(ctx, name))
		}
	}
	return err
}

// UsesSecrets holds also for a pass without steps, which may follow a pass that was killed before it had tidied up.
func (d *Driver) UsesSecrets() bool {
	for _, specs := range []map[string]*topology.Container{d.Specs, d.previous} {
		for _, spec := range specs {
			for range secret.Uses(spec) {
				return true
			}
		}
	}
	return false
}
