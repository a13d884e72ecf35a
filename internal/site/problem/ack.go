package problem

import (
	"context"
	"maps"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
)

// An Ack says that the owner knows of some faults of one subject. They do not count until it ends.
type Ack struct {
	Until time.Time `json:"until"`
	By    string    `json:"by"`
	At    time.Time `json:"at"`
	// Revisions has the revision of each problem that was open, by key. A fault that begins later, or gets worse, still counts.
	Revisions map[string]string `json:"revisions"`
}

// String says who acknowledged the fault, and until when.
func (a *Ack) String() string { return "acknowledged by " + a.By + " until " + site.ShowTime(a.Until) }

// Acks holds those in force, by subject.
type Acks map[string]*Ack

// AcksFile is where they are kept.
func AcksFile(root site.Root) string { return root.State("acks.json") }

// ReadAcks leaves out those that have ended.
func ReadAcks(root site.Root, now time.Time) (Acks, error) {
	var stored Acks
	_, err := files.ReadJSON(AcksFile(root), &stored)
	acks := Acks{}
	for subject, ack := range maps.All(stored) {
		if ack != nil && ack.Until.After(now) {
			acks[subject] = ack
		}
	}
	return acks, err
}

// StoreAck records an acknowledgement. Nil removes it.
func StoreAck(ctx context.Context, root site.Root, subject string, ack *Ack) error {
	lock, err := root.Lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	acks, err := ReadAcks(root, time.Now())
	if err != nil {
		return err
	}
	acks[subject] = ack
	if ack == nil {
		delete(acks, subject)
	}
	return files.WriteJSON(AcksFile(root), acks, files.Public)
}

// Apply turns an acknowledged fault into advice, and back into a fault once the acknowledgement has ended.
func (acks Acks) Apply(p Problem) Problem {
	if p.Acked != nil {
		p.Level, p.Acked = Fault, nil
	}
	if ack := acks[p.Subject]; ack != nil && p.IsFault() && ack.covers(p) {
		p.Level, p.Acked = Advice, ack
	}
	return p
}

func (a *Ack) covers(p Problem) bool {
	revision, known := a.Revisions[p.Key()]
	return known && revision == p.Revision && !p.Since.After(a.At)
}
