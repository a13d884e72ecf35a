package site

import "time"

// A Stop records that the owner has stopped something, which then stays stopped until the owner starts it.
type Stop struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
}

// String says who stopped it, and when if that is known.
func (s *Stop) String() string {
	if s.At.IsZero() {
		return "stopped by " + s.By
	}
	return "stopped by " + s.By + " on " + ShowTime(s.At)
}
