package addon

import (
	"context"
	"slices"

	"mothership/internal/component/observe"
	"mothership/internal/files"
)

// A Removal is what the removal of an addon took away, and what it left.
type Removal struct {
	Removed struct {
		Tiles int    `json:"tiles"`
		Rows  int    `json:"rows"`
		Space string `json:"space"`
	} `json:"removed"`
	RemainingWorkloads []string `json:"remainingWorkloads"`
	// Module registers the addon again at its next update.
	Module string `json:"module,omitempty"`
}

// Remove deletes an addon's record, and with it all that was derived from it. No workload is touched.
func (g Registry) Remove(ctx context.Context, view observe.View, key string) (out Removal, err error) {
	out.RemainingWorkloads = []string{}
	err = g.change(ctx, func(s State) error {
		r, err := s.Get(key)
		if err != nil {
			return err
		}
		out.Module, out.Removed.Tiles, out.Removed.Rows = r.Module, len(r.Tiles()), len(r.Extensions())
		for _, c := range r.Components() {
			if _, exists := view.Find(c.Workload); exists || view.Err != nil {
				out.RemainingWorkloads = append(out.RemainingWorkloads, c.Workload)
			}
		}
		if space := r.OwnSpace(); space != nil {
			left := s.without(r.replaces).Catalog()
			_, declared := find(left.Spaces, space.Key)
			switch used := slices.ContainsFunc(left.Tiles, func(t Tile) bool { return t.Space == space.Key }); {
			case declared:
			case !used:
				out.Removed.Space = space.Key
			case s.whole() == nil:
				s.hand.Spaces = append(s.hand.Spaces, Space{Space: space.Space})
				if err := g.saveHand(s.hand); err != nil {
					return err
				}
			}
		}
		return files.Remove(g.path(key))
	})
	return out, err
}
