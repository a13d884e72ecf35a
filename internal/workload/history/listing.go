package history

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/docker/go-units"

	"mothership/internal/cli/table"
	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// An Entry is one generation, as `history` lists it.
type Entry struct {
	Generation int       `json:"generation"`
	Version    string    `json:"version"`
	Commit     string    `json:"commit"`
	At         time.Time `json:"at"`
	Current    bool      `json:"current"`
	// Data is the snapshot that a rollback to it restores, or nil.
	Data *Copy `json:"data"`
	// Note says what the generation lacks.
	Note string `json:"note,omitempty"`
}

// A Listing is the generations of a module or a topology, newest first. Its JSON is the list of entries.
type Listing struct {
	Entries []Entry
	// Journal is nil for a module without a topology.
	Journal *Journal
}

// Listing lists the topology's own generations.
func (j *Journal) Listing() Listing {
	l := Listing{Journal: j}
	for _, g := range slices.Backward(j.Generations) {
		l.Entries = append(l.Entries, Entry{Generation: g.Number, At: g.At, Current: g.Number == j.Current, Data: j.DataOf(g.Number)})
	}
	return l
}

// MarshalJSON writes the entries.
func (l Listing) MarshalJSON() ([]byte, error) { return json.Marshal(append([]Entry{}, l.Entries...)) }

// Text prints a table, then the data that is set aside.
func (l Listing) Text(w io.Writer) {
	if len(l.Entries) == 0 {
		fmt.Fprintln(w, "It has no generation yet. The next update or apply records the first.")
	} else {
		table.Row(w, "GENERATION", "VERSION", "COMMIT", "SINCE", "SNAPSHOT OF ITS DATA", "NOTE")
	}
	for _, e := range l.Entries {
		number, data := strconv.Itoa(e.Generation), ""
		if e.Current {
			number += " (current)"
		}
		if e.Data != nil {
			data = Time(e.Data.At)
		}
		table.Row(w, number, e.Version, fmt.Sprintf("%.7s", e.Commit), Time(e.At), data, e.Note)
	}
	if l.Journal != nil && l.Journal.Attempt != nil {
		fmt.Fprintln(w, "\nA change is under way, or was interrupted: what runs may not be the current generation.")
	}
	if l.Journal == nil || len(l.Journal.Copies) == 0 {
		return
	}
	fmt.Fprintf(w, "\nThe copies of its data take up to %s, in %s.\n", units.HumanSize(float64(l.Journal.StoreBytes)), l.Journal.Store)
	for _, c := range l.Journal.Copies {
		if c.Aside {
			l.Journal.describe(w, c)
		}
	}
}

// Usage is the room that generations take.
type Usage struct {
	Snapshots int `json:"snapshots"`
	SetAside  int `json:"setAside"`
	// DataBytes is for both. It cannot see what reflinks share. ImageBytes is for the images that only earlier generations use.
	DataBytes  int64 `json:"dataBytes"`
	Images     int   `json:"images"`
	ImageBytes int64 `json:"imageBytes"`
}

// UsageOf sums journals up.
func UsageOf(journals []*Journal) (u Usage) {
	images, current := map[string]int64{}, map[string]bool{}
	for _, j := range journals {
		u.DataBytes += j.StoreBytes
		for _, c := range j.Copies {
			if c.Aside {
				u.SetAside++
			} else {
				u.Snapshots++
			}
		}
		for id, image := range j.Images {
			images[id] = image.Bytes
		}
		specs, _ := topology.SpecsOf[*topology.Container](j.CurrentGraph(), topology.KindContainer) // it has been applied
		for _, spec := range specs {
			current[spec.ImageID] = true
		}
	}
	for id, bytes := range images {
		if !current[id] {
			u.Images, u.ImageBytes = u.Images+1, u.ImageBytes+bytes
		}
	}
	return u
}

func (u Usage) String() string {
	return fmt.Sprintf("snapshots: %d, set aside: %d (together up to %s); earlier images: %d (%s)",
		u.Snapshots, u.SetAside, units.HumanSize(float64(u.DataBytes)), u.Images, units.HumanSize(float64(u.ImageBytes)))
}

// CurrentGraph is the graph of the current generation. Without one, it is empty.
func (j *Journal) CurrentGraph() engine.Graph {
	if g := j.Generation(j.Current); g != nil {
		return g.Graph
	}
	return engine.Graph{}
}

// describe tells what a copy that was set aside holds, and what the owner can do with it.
func (j *Journal) describe(w io.Writer, c Copy) {
	origin, rollback := fmt.Sprint("generation ", c.Generation), "mothership container rollback "+j.Name
	if c.Generation == 0 {
		origin = "an earlier release"
	}
	if j.Module != "" {
		rollback = "mothership rollback " + j.Module
	}
	rollback += " --from " + c.ID
	if slices.ContainsFunc(c.Places, func(p Place) bool { return p.Care != topology.Own }) {
		rollback += " --only NAME"
	}
	fmt.Fprintf(w, "Set aside in folder %s: %s, as %s left it at %s.\n  To restore it: %s\n  To delete it:  mothership container discard %s %[1]s\n",
		c.ID, List(c.Places), origin, Time(c.At), rollback, j.Name)
}
