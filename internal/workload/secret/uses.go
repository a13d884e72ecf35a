package secret

import (
	"iter"
	"slices"

	"mothership/internal/workload/topology"
)

// A Use is a secret value at its place in a container's spec.
type Use struct {
	topology.Value
	// Key is the name of the variable, or with IsFile the path in the container.
	Key    string
	IsFile bool
	// In is the map that holds the value. It is nil for a secret that lies inside the text of another.
	In map[string]topology.Value
}

// Uses visits the secret values of a container, each followed by the secrets inside its text.
func Uses(spec *topology.Container) iter.Seq[Use] {
	var uses []Use
	for i, values := range []map[string]topology.Value{spec.Env, spec.Files} {
		for key, value := range values {
			if value.Secret {
				uses = append(uses, Use{Value: value, Key: key, IsFile: i == 1, In: values})
			}
			for _, part := range value.Parts() {
				uses = append(uses, Use{Value: part, Key: key})
			}
		}
	}
	return slices.Values(uses)
}
