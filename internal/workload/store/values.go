package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site/mask"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

// maxSecret is the size of the largest secret that every runtime takes.
const maxSecret = 512000 - 1

// SecretName names the runtime's secret that holds the value with a digest. It never changes, so a rollback finds its own.
func SecretName(digest string) string { return "mothership-" + digest }

// A Vault returns the runtime's copy of the value with a digest.
type Vault func(ctx context.Context, digest string) (string, error)

// SecretContent reads what a value refers to.
func (s *State) SecretContent(ctx context.Context, use secret.Use, create bool) (text string, err error) {
	text, err = secret.Content(ctx, s.Env.Config, s.Record.Name, use.Value, use.IsFile, create)
	switch {
	case err != nil:
		return "", err
	case len(text) > maxSecret:
		return "", fmt.Errorf("%s is larger than the limit of %d bytes", cmp.Or(use.File, "it"), maxSecret)
	case text == "" && !use.IsFile:
		return "", fmt.Errorf("%s is empty", cmp.Or(use.File, "it"))
	}
	return cmp.Or(text, "\n"), nil // Podman takes no empty secret
}

// SecretDigest is the digest of one of the topology's values.
func (s *State) SecretDigest(text string) string { return s.Key.Digest("secret", s.Record.Name, text) }

// PinSecret gives a value its digest, and adds its content to contents. Each secret inside its text gets a digest too, for a rollback.
func (s *State) PinSecret(ctx context.Context, use secret.Use, create bool, contents map[string]string) error {
	remember := func(text string) string {
		contents[s.SecretDigest(text)] = text
		return s.SecretDigest(text)
	}
	text, err := s.SecretContent(ctx, use, create)
	if err != nil {
		return err
	}
	use.Digest = remember(text)
	if len(use.Parts()) == 0 {
		use.Text = ""
	}
	use.Text = use.Fill(func(part topology.Value) string {
		content, problem := s.SecretContent(ctx, secret.Use{Value: part}, create)
		part.Digest, err = remember(content), cmp.Or(err, problem)
		return part.Marked()
	})
	use.In[use.Key] = use.Value
	return err
}

// PinnedSecret returns the content of a value that has its digest.
// It prefers the source, if that is still what was applied: Podman's answer does not keep bytes that are no text.
func (s *State) PinnedSecret(ctx context.Context, use secret.Use, vault Vault) (string, error) {
	if text, err := s.SecretContent(ctx, use, false); err == nil && s.SecretDigest(text) == use.Digest {
		return text, nil
	}
	text, err := vault(ctx, use.Digest)
	if err == nil && s.SecretDigest(text) != use.Digest {
		err = fmt.Errorf("its source has changed, and %s's copy is not what was applied: apply the topology again", s.Record.On.Title())
	}
	return text, err
}

// PinnedSecrets returns the content of each secret of some containers, by its digest. known has those that have been read.
func (s *State) PinnedSecrets(ctx context.Context, specs map[string]*topology.Container, known map[string]string, vault Vault) (map[string][]byte, error) {
	values := map[string][]byte{}
	for name, spec := range specs {
		for use := range secret.Uses(spec) {
			if text, read := known[use.Digest]; read {
				values[use.Digest] = []byte(text)
			}
			if values[use.Digest] != nil {
				continue
			}
			text, err := s.PinnedSecret(ctx, use, vault)
			if err != nil {
				return nil, fmt.Errorf("the secret %s of %s cannot be read: %w", use.Key, name, err)
			}
			values[use.Digest] = []byte(text)
		}
	}
	return values, nil
}

// KeptSecrets marks, by name, the runtime's secrets that a kept graph uses.
func (s *State) KeptSecrets() (map[string]bool, error) {
	used := map[string]bool{}
	for _, g := range s.KeptGraphs() {
		specs, err := Specs(g)
		if err != nil {
			return nil, err
		}
		for _, spec := range specs {
			for use := range secret.Uses(spec) {
				used[SecretName(use.Digest)] = true
			}
		}
	}
	return used, nil
}

// RestoreGenerated writes the generated and the given values of the recorded graph back into their files, after its data has come back.
func (s *State) RestoreGenerated(ctx context.Context, vault Vault) error {
	specs, err := Specs(s.Record.Graph)
	for name, spec := range specs {
		for use := range secret.Uses(spec) {
			file := secret.FileOf(s.Env.Config, s.Record.Name, use.Value)
			if use.Key == topology.PasswordVariable && use.Value == (topology.Value{Secret: true, Digest: use.Digest}) {
				file = s.fileOfPassword(name, spec)
			}
			if file == "" {
				continue
			}
			value, problem := vault(ctx, use.Digest)
			if problem == nil {
				problem = secret.Write(s.Env.Config, file, value)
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

// Masked returns a container's lines with its secrets, the site's and any login in a URL masked. They go into results and notices.
// It returns nothing if a secret cannot be read.
func (s *State) Masked(ctx context.Context, lines []string, spec *topology.Container, vault Vault) []string {
	if len(lines) == 0 {
		return nil
	}
	var values []string // the runtime has those of a generation whose files have changed since
	for use := range secret.Uses(spec) {
		if use.IsFile && use.Generate == "" {
			continue // it is a script or a config, whose lines a log may well repeat
		}
		value, err := vault(ctx, use.Digest)
		if err != nil {
			return nil
		}
		values = append(values, value)
	}
	masker := mask.For(s.Env, values...)
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.300s", strings.ToValidUTF8(masker.Text(line), "?"))
	}
	return lines
}
