package backups

import (
	"context"
	"fmt"
	"os"
	"slices"

	"mothership/internal/backup"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/module/storeapp"
	"mothership/internal/workload/history"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// An inventory is the data of the recorded graph.
type inventory struct {
	specs map[string]*topology.Container
	// all has every place that is written, saved those that a backup takes, and leftOut the others that are mounted.
	all, saved, leftOut []history.Place
}

// takeInventory fails if data that a backup would take is missing.
func (w *work) takeInventory(ctx context.Context) (inv inventory, err error) {
	if !w.Record.Exists() || !w.Record.Proven {
		return inv, fmt.Errorf("topology %q has never come up", w.Record.Name)
	}
	if inv.specs, err = store.Specs(w.Record.Graph); err != nil {
		return inv, err
	}
	if inv.all, err = w.Places(ctx, w.Record.Graph); err != nil {
		return inv, err
	}
	places := slices.Clone(inv.all)
	for _, name := range store.VolumesOf(inv.specs, w.Record.Carried()) { // Places has none that is only read, or that has vanished
		if !slices.ContainsFunc(places, func(p history.Place) bool { return p.Source == name }) {
			places = append(places, history.Place{Source: name, Care: topology.Untouched, Why: "its containers only read it"})
		}
	}
	for _, place := range places {
		if topology.HasNoBackup(w.Record.Graph, place.Source) || slices.Contains(w.request.Exclude, place.Source) {
			inv.leftOut = append(inv.leftOut, history.Place{Source: place.Source, Why: "it is marked to have no backup"})
			continue
		}
		if err := w.requirePresent(ctx, place); err != nil {
			return inv, err
		}
		inv.saved = append(inv.saved, place)
	}
	inv.leftOut = append(inv.leftOut, w.onlyRead(inv.specs, places)...)
	return inv, nil
}

// onlyRead lists the paths of the host that the containers only read, and that are no part of a release.
func (w *work) onlyRead(specs map[string]*topology.Container, written []history.Place) (places []history.Place) {
	var sources []string
	for _, spec := range specs {
		for _, bind := range spec.Binds {
			covered := slices.ContainsFunc(written, func(p history.Place) bool { return topology.Within(bind.Source, p.Source) })
			if !covered && !store.IsSystemPath(bind.Source) && !topology.Within(bind.Source, w.Env.Config.Dir) && !topology.Within(bind.Source, "/etc") {
				sources = append(sources, bind.Source)
			}
		}
	}
	m, _ := module.Read(w.Env.Config, w.Record.Module) // a topology from a file has none
	withSite := storeapp.Unwritten(m, w.Record.Graph)
	sources = slices.DeleteFunc(sources, func(source string) bool { return slices.Contains(withSite, source) })
	for _, source := range slices.Compact(slices.Sorted(slices.Values(sources))) {
		places = append(places, history.Place{Source: source, Why: "its containers only read it"})
	}
	return places
}

func (w *work) requirePresent(ctx context.Context, place history.Place) error {
	missing := func(how string) error {
		return engine.FinalFault(backup.DataMissing, fmt.Errorf("%s %s, so nothing was backed up, and the earlier backups stay", place, how))
	}
	if !place.IsVolume() {
		if _, err := os.Stat(place.Source); os.IsNotExist(err) {
			return missing("is not on the host")
		}
		return nil
	}
	volumes, err := w.Volumes(ctx)
	created, exists := volumes[place.Source]
	known := w.Record.Volumes[place.Source].Created
	switch {
	case err != nil:
		return err
	case !exists:
		return missing("has vanished")
	case !known.IsZero() && !known.Equal(created):
		return missing("is not the volume that held the data, but a new one of that name")
	}
	return nil
}

func plain(places []backup.Place) (list []history.Place) {
	for _, place := range places {
		list = append(list, place.Place)
	}
	return list
}
