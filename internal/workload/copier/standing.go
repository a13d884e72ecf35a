package copier

import (
	"context"
	"path"

	"mothership/internal/files/mirror"
	"mothership/internal/workload/history"
)

// Renew is Measure for a copy that takes the place of the one with its id. See mirror.Renew for it, Settle and Seal.
func (s *Session) Renew(ctx context.Context, id string, m Mount) (mirror.Size, error) {
	answer, err := s.ask(ctx, request{Action: renew, Copy: id, Folder: m.Folder(), Skip: m.Skip}, "measure "+m.String(), 0)
	return answer.Size, err
}

// Settle copies what has changed, and returns how many files the copy of the place has.
func (s *Session) Settle(ctx context.Context, m Mount) (int64, error) {
	answer, err := s.ask(ctx, request{Action: settle, Folder: m.Folder()}, "copy what changed in "+m.String(), 0)
	return answer.Files, err
}

// Seal makes the copy of a place durable.
func (s *Session) Seal(ctx context.Context, m Mount) error {
	_, err := s.ask(ctx, request{Action: seal, Folder: m.Folder()}, "write the copy to disk", 0)
	return err
}

// KeepOnly deletes all of a copy but some places.
func (s *Session) KeepOnly(ctx context.Context, id string, mounts []Mount) error {
	r := request{Action: keepOnly, Copy: id}
	for _, m := range mounts {
		r.Kept = append(r.Kept, m.Folder())
	}
	_, err := s.ask(ctx, r, "delete old snapshots", 0)
	return err
}

// Arrivals is the folder, within a store, into which another program writes the places that Adopt then takes.
func Arrivals(id string) string { return path.Join(id, ".arriving") }

// Adopt makes a place in Arrivals a part of the copy. It returns how many files that has.
func (s *Session) Adopt(ctx context.Context, id string, place history.Place) (int64, error) {
	answer, err := s.ask(ctx, request{Action: adopt, Copy: id, Folder: place.Folder()}, "count the files of "+place.String(), 0)
	return answer.Files, err
}

// PathIn is where the files of a place lie within a store.
func PathIn(store, id string, place history.Place) string {
	return path.Join(store, id, place.Folder(), "data")
}
