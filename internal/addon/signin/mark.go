package signin

import (
	"time"

	"mothership/internal/files"
)

const markKind = "mark"

// A Mark takes something away from a bearer or a session. A marked bearer is never an admin's.
type Mark struct {
	// Ended says that it was signed out.
	Ended bool `json:"ended,omitempty"`
	// Session is the one that the bearer was issued in, and ends with.
	Session string    `json:"session,omitempty"`
	Until   time.Time `json:"until"`
}

// Exists reports whether there is a mark.
func (m Mark) Exists() bool { return !m.Until.IsZero() }

// Mark records a mark.
func (s Store) Mark(id string, mark Mark) error { return write(s.path(markKind, id), mark) }

// MarkOf returns the zero value if there is no mark.
func (s Store) MarkOf(id string) (mark Mark, err error) {
	_, err = read(s.path(markKind, id), &mark)
	return mark, err
}

// markMargin keeps a mark past its end, in case the clock is set back.
const markMargin = time.Hour

// Prune removes the sessions that have ended and the marks that have run out. A file that is left is harmless.
func (s Store) Prune() {
	sessions, _ := s.paths(sessionKind)
	for _, path := range sessions {
		if _, live, err := s.Session(idAt(path)); !live && err == nil && s.linkIsOver(idAt(path)) {
			_ = files.Remove(path)
		}
	}
	marks, _ := s.paths(markKind)
	for _, path := range marks {
		mark, err := s.MarkOf(idAt(path))
		if err == nil && time.Since(mark.Until) > markMargin && !files.Exists(s.path(sessionKind, idAt(path))) {
			_ = files.Remove(path)
		}
	}
}

// linkIsOver reports whether a link can no longer pair a device. Until then its session's file shows that it was used.
func (s Store) linkIsOver(id string) bool {
	l, found, err := s.readLink(id)
	return err == nil && (!found || time.Since(l.Expires) > markMargin)
}
