package driver

import (
	"context"
	"fmt"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/site/mask"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

// keptLines is how much of a failed container's output is kept.
const keptLines = 20

// Output returns the last lines of a container, with its secrets, the site's and any login in a URL masked. They go into results and notices.
func (t *Topology) Output(ctx context.Context, id string, spec *topology.Container) []string {
	lines := t.Client.LastLines(ctx, id, keptLines)
	if len(lines) == 0 {
		return nil
	}
	var values []string // Podman has those of a generation whose files have changed since
	for use := range secret.Uses(spec) {
		if use.IsFile && use.Generate == "" {
			continue // it is a script or a config, whose lines a log may well repeat
		}
		value, err := t.Client.SecretValue(ctx, secretName(use.Value))
		if err != nil {
			return nil
		}
		values = append(values, value)
	}
	masker := mask.For(t.Env, values...)
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.300s", strings.ToValidUTF8(masker.Text(line), "?"))
	}
	return lines
}

// KeepOutput adds to each failed step the output of its container, before that container is removed.
func (d *Driver) KeepOutput(ctx context.Context, steps []engine.Step) {
	output := map[string][]string{}
	for i, step := range steps {
		id := d.Record.Containers[step.Name].ID
		if s := d.swapOf(step.Name); s != nil {
			id = s.newID
		} else if step.Action == engine.Replace {
			continue // it failed before its new container was made
		}
		if step.Status == engine.Failed && step.Kind == topology.KindContainer && id != "" && d.Specs[step.Name] != nil {
			steps[i].Output = d.Output(ctx, id, d.Specs[step.Name])
			output[step.Name] = steps[i].Output
		}
	}
	if len(output) > 0 {
		d.Journal.Output = output
	}
}
