package history

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"

	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// A Choice is what the owner asks of a rollback.
type Choice struct {
	// To is the generation, or 0 for the one before the current.
	To       int  `json:"to,omitempty"`
	KeepData bool `json:"keepData,omitempty"`
	// From is the id of the copy to restore, if not the generation's latest. Without To, the generation then stays.
	From string `json:"from,omitempty"`
	// Only names the places to restore. Without it, those that are the app's alone are.
	Only []string `json:"only,omitempty"`
}

// Target resolves the choice among the generations that are kept.
func (c Choice) Target(numbers []int, current int) (int, error) {
	earlier := slices.DeleteFunc(slices.Clone(numbers), func(number int) bool { return number >= current })
	switch {
	case c.To == 0 && c.From != "" && slices.Contains(numbers, current):
		return current, nil
	case c.To == 0 && len(earlier) == 0:
		return 0, errors.New("no earlier generation is kept")
	case c.To == 0:
		return slices.Max(earlier), nil
	case !slices.Contains(numbers, c.To):
		return 0, fmt.Errorf("there is no generation %d, only %s", c.To, strings.Trim(fmt.Sprint(numbers), "[]"))
	}
	return c.To, nil
}

// A Way is what a rollback brings back.
type Way struct {
	Generation *Generation
	// Data is the generation's copy, or nil. Places are those that are restored from it, and Left the others.
	Data         *Copy
	Places, Left []Place
}

// WayBack works out a rollback.
func (j *Journal) WayBack(choice Choice) (way Way, err error) {
	number, err := choice.Target(j.Numbers(), j.Current)
	if err != nil {
		return way, fmt.Errorf("topology %q: %w", j.Name, err)
	}
	way.Generation, way.Data = j.Generation(number), j.DataOf(number)
	if choice.From != "" {
		if way.Data = j.Copy(choice.From); way.Data == nil {
			return way, fmt.Errorf("topology %q has no copy %s: see 'mothership container history %[1]s'", j.Name, choice.From)
		}
	}
	for _, source := range choice.Only {
		if way.Data == nil || !way.Data.Has(source) {
			return way, fmt.Errorf("generation %d has no snapshot of %s", number, source)
		}
	}
	if choice.KeepData || way.Data == nil {
		return way, nil
	}
	for _, place := range way.Data.Places {
		switch {
		case slices.Contains(choice.Only, place.Source):
			way.Places = append(way.Places, place)
		case choice.From == "" && place.IsVolume() && !way.Generation.mounts(place.Source):
			// The snapshot also has what the next generation was about to write. That volume keeps what has been written since.
		case len(choice.Only) == 0 && place.Care == topology.Own:
			way.Places = append(way.Places, place)
		default:
			way.Left = append(way.Left, place)
		}
	}
	way.Left = append(way.Left, way.Data.Missing...)
	return way, nil
}

// mounts reports whether a container of the generation has a volume.
func (g *Generation) mounts(volume string) bool {
	specs, _ := topology.SpecsOf[*topology.Container](g.Graph, topology.KindContainer) // it has been applied
	for name, spec := range specs {
		if slices.Contains(slices.AppendSeq(spec.Volumes(), maps.Values(g.Carried[name])), volume) {
			return true
		}
	}
	return false
}

// Sentences says what the rollback does to containers and data. current is the graph that runs now.
func (w Way) Sentences(current engine.Graph, now time.Time) (lines []string) {
	lines = append(containerChanges(current, w.Generation.Graph), openedRoutes(current, w.Generation.Graph)...)
	if len(w.Places) == 0 && w.Data == nil {
		return append(lines, "The data stays as it is: that generation has no snapshot.")
	}
	if len(w.Places) == 0 {
		return append(lines, "The data stays as it is.")
	}
	age := strings.ToLower(units.HumanDuration(now.Sub(w.Data.At)))
	lines = append(lines,
		fmt.Sprintf("The data goes back to %s, %s ago: %s.", Time(w.Data.At), age, List(w.Places)),
		"What was written since is set aside, so this can be undone.")
	for _, place := range w.Left {
		lines = append(lines, fmt.Sprintf("Not rolled back: %s, since %s.", place, cmp.Or(place.Why, "you did not name it")))
	}
	return lines
}

// containerChanges names the containers that come, go, or get another image.
func containerChanges(from, to engine.Graph) (lines []string) {
	before, _ := topology.SpecsOf[*topology.Container](from, topology.KindContainer) // both graphs have been applied
	after, _ := topology.SpecsOf[*topology.Container](to, topology.KindContainer)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		switch old, spec := before[name], after[name]; {
		case old == nil:
			lines = append(lines, fmt.Sprintf("Container %s comes back, with %s.", name, spec.Image))
		case old.ImageID != spec.ImageID:
			lines = append(lines, fmt.Sprintf("Container %s: %s (%.12s) -> %s (%.12s).", name, old.Image, old.ImageID, spec.Image, spec.ImageID))
		case !reflect.DeepEqual(old.Definition, spec.Definition):
			lines = append(lines, fmt.Sprintf("Container %s gets its earlier settings back.", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if after[name] == nil {
			lines = append(lines, fmt.Sprintf("Container %s is removed.", name))
		}
	}
	return lines
}

// TagMoved reports whether a container has one image name in two generations, and two images.
func (j *Journal) TagMoved(from, to int) bool {
	if j.Generation(from) == nil || j.Generation(to) == nil {
		return false
	}
	before, _ := topology.SpecsOf[*topology.Container](j.Generation(from).Graph, topology.KindContainer) // both have been applied
	after, _ := topology.SpecsOf[*topology.Container](j.Generation(to).Graph, topology.KindContainer)
	for name, spec := range after {
		if old := before[name]; old != nil && old.Image == spec.Image && old.ImageID != spec.ImageID {
			return true
		}
	}
	return false
}

// UndoAdvice tells how the rollback is undone, after it has left a generation. The way back touches the same data.
func (c Choice) UndoAdvice(program, name string, left int) string {
	advice := fmt.Sprintf("To undo this: %s rollback %s --to %d", program, name, left)
	if c.KeepData {
		advice += " --keep-data"
	}
	for _, source := range c.Only {
		advice += " --only " + quote(source)
	}
	return advice
}

// openedRoutes names the routes that let more people in afterwards.
func openedRoutes(from, to engine.Graph) (lines []string) {
	before, after := topology.RoutesOf(from), topology.RoutesOf(to)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		route := after[name]
		if route.Public && !before[name].Public {
			lines = append(lines, fmt.Sprintf("%s becomes PUBLIC again.", route.Host))
		}
		if before[name].SignIn && !route.SignIn {
			lines = append(lines, fmt.Sprintf("%s no longer asks for a sign-in.", route.Host))
		}
	}
	return lines
}
