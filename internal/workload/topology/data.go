package topology

import (
	"cmp"

	"mothership/internal/engine"
)

// Care says what an update may do with data that a topology writes.
type Care string

// The kinds of care.
const (
	// Own data is the app's alone. It gets a snapshot, and a rollback restores it unasked.
	Own Care = "own"
	// Shared data may have other users. It gets a snapshot where that is cheap, and is restored only on request.
	Shared Care = "shared"
	// Untouched data gets no snapshot.
	Untouched Care = "untouched"
)

// The options of a mount that say how its data is cared for.
const (
	OptionSnapshot   = "snapshot"
	OptionNoSnapshot = "nosnapshot"
)

// careLabel starts the label of a graph that holds the care of a volume, or of a path on the host.
// It is no field of a spec, so that marking data replaces no container, and so that the last release can still read the graph.
const careLabel = "care:"

// CareOf returns how a graph marks a volume or a path on the host, or "".
func CareOf(g engine.Graph, source string) Care { return Care(g.Labels[careLabel+source]) }

// mark notes the care of a source that a draft names. An empty source is the draft's own volume.
func (d *draft) mark(source string, care Care) {
	if d.cares == nil {
		d.cares = map[string]Care{}
	}
	d.cares[source] = care
}

// labelCares adds the marks to a graph. Of two marks for one source, Untouched wins.
func (c *compiler) labelCares(g engine.Graph) {
	c.labelNoBackups(g)
	for _, d := range c.drafts {
		for source, care := range d.cares {
			if source = cmp.Or(source, d.name); !d.excluded && CareOf(g, source) != Untouched {
				g.Labels[careLabel+source] = string(care)
			}
		}
	}
}

// SetCare marks a source in a graph that was not compiled from a file.
func SetCare(g engine.Graph, source string, care Care) { g.Labels[careLabel+source] = string(care) }
