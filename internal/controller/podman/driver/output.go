package driver

import (
	"context"

	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// keptLines is how much of a failed container's output is kept.
const keptLines = 20

// Output returns the last lines of a container, with its secrets, the site's and any login in a URL masked. They go into results and notices.
func (t *Topology) Output(ctx context.Context, id string, spec *topology.Container) []string {
	return t.Masked(ctx, t.Client.LastLines(ctx, id, keptLines), spec, t.SecretValue)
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
