package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

// maxSecret is the size of the largest secret that Podman takes.
const maxSecret = 512000 - 1

// A secretSet holds the contents that this pass has read, which never reach the disk but through Podman.
//
// A Podman secret is named after its content and never changes, so a replaced container keeps its own for a rollback.
type secretSet struct {
	mu       sync.Mutex
	contents map[string]string            // by digest
	inPodman map[string]map[string]string // labels by name; nil until listed
}

func secretName(v topology.Value) string { return "mothership-" + v.Digest }

// content reads what a value refers to.
func (d *Driver) content(ctx context.Context, use secret.Use, create bool) (text string, err error) {
	text, err = secret.Content(ctx, d.Env.Config, d.Record.Name, use.Value, use.IsFile, create)
	switch {
	case err != nil:
		return "", err
	case len(text) > maxSecret:
		return "", fmt.Errorf("%s is larger than Podman's limit of %d bytes", cmp.Or(use.File, "it"), maxSecret)
	case text == "" && !use.IsFile:
		return "", fmt.Errorf("%s is empty", cmp.Or(use.File, "it"))
	}
	return cmp.Or(text, "\n"), nil // Podman takes no empty secret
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

// readSecret gives a value its digest. Each secret inside its text gets one too, and so a Podman secret, from which a rollback takes it.
func (d *Driver) readSecret(ctx context.Context, use secret.Use, applied string, create bool) error {
	if err := d.checkGenerated(ctx, use, applied); err != nil {
		return err
	}
	text, err := d.content(ctx, use, create)
	if err != nil {
		return err
	}
	use.Digest = d.remember(text)
	if len(use.Parts()) == 0 {
		use.Text = ""
	}
	use.Text = use.Fill(func(part topology.Value) string {
		content, problem := d.content(ctx, secret.Use{Value: part}, create)
		part.Digest, err = d.remember(content), cmp.Or(err, problem)
		return part.Marked()
	})
	use.In[use.Key] = use.Value
	return err
}

// remember keeps a content for this pass, and returns its digest.
func (d *Driver) remember(text string) string {
	digest := d.Key.Digest("secret", d.Record.Name, text)
	d.secrets.contents[digest] = text
	return digest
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
		if _, declared := d.volumeSpecs[name]; (declared || uses(d.Specs, name) || d.carries(name)) && volume.Labels[store.LabelTopology] == d.Record.Name {
			return fmt.Errorf(gone, file, fmt.Sprintf("the app has as %s; volume %s is of a topology of this name", use.Key, name))
		}
	}
	return err
}

// carries reports whether a volume has the name that one of the containers' own data paths would get.
func (d *Driver) carries(volume string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(d.Specs)), func(name string) bool { return strings.HasPrefix(volume, name+"-") })
}

// RestoreGenerated writes the generated and the given values of the recorded graph back into their files, after its data has come back.
func (t *Topology) RestoreGenerated(ctx context.Context) error {
	specs, err := store.Specs(t.Record.Graph)
	for name, spec := range specs {
		for use := range secret.Uses(spec) {
			file := secret.FileOf(t.Env.Config, t.Record.Name, use.Value)
			if use.Key == topology.PasswordVariable && use.Value == (topology.Value{Secret: true, Digest: use.Digest}) {
				file = t.fileOfPassword(name, spec)
			}
			if file == "" {
				continue
			}
			value, problem := t.Client.SecretValue(ctx, secretName(use.Value))
			if problem == nil {
				problem = secret.Write(t.Env.Config, file, value)
			}
			err = errors.Join(err, problem)
		}
	}
	return err
}

// WithTodaysSecrets returns a graph whose passwords are read from their sources again. A container's other files stay as they were.
func WithTodaysSecrets(g engine.Graph) (engine.Graph, error) {
	return topology.EditContainers(g, func(_ string, spec *topology.Container) {
		for use := range secret.Uses(spec) {
			isPassword := use.Generate != "" || len(use.Parts()) > 0 || use.File != "" && !use.IsFile && files.Exists(use.File)
			if isPassword && use.In != nil {
				use.Digest = ""
				use.In[use.Key] = use.Value
			}
		}
	})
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
			if text, _ = d.content(ctx, use, false); d.Key.Digest("secret", d.Record.Name, text) != use.Digest {
				return engine.PermanentFault("secret-missing", fmt.Errorf("the Podman secret for %s is gone: apply the topology again", use.Key))
			}
		}
		if err := d.Client.CreateSecret(ctx, secretName(use.Value), text, d.Key.Labels(d.Record.Name)); err != nil {
			return err
		}
		d.secrets.inPodman[secretName(use.Value)] = nil
	}
	return nil
}

// TidySecrets removes the topology's secrets that no kept graph uses.
func (t *Topology) TidySecrets(ctx context.Context) error {
	used := map[string]bool{}
	for _, g := range t.keptGraphs() {
		specs, err := store.Specs(g)
		if err != nil {
			return err
		}
		for _, spec := range specs {
			for use := range secret.Uses(spec) {
				used[secretName(use.Value)] = true
			}
		}
	}
	all, err := t.Client.Secrets(ctx)
	for name, labels := range all {
		if t.Key.Owner(labels) == t.Record.Name && !used[name] {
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
