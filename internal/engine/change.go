package engine

import (
	"fmt"
	"slices"
)

// An Effect is what a change does to the people and programs that use the system. Guards decide by effects, never by reasons.
type Effect string

// The effects.
const (
	Harmless      Effect = "harmless"       // nothing stops, and nothing is taken away
	Interrupts    Effect = "interrupts"     // something that runs is stopped or restarted
	Removes       Effect = "removes"        // an object goes that holds no data and no zone's way
	RevokesAccess Effect = "revokes-access" // a person can do less than before
	NarrowsZone   Effect = "narrows-zone"   // the rules of Change.Zone may allow less
	MovesVLAN     Effect = "moves-vlan"     // the VLAN of Change.Zone is removed, or gets another tag or parent
	DropsVLAN     Effect = "drops-vlan"     // a port, bridge, card or SSID stops carrying a VLAN
)

var knownEffects = []Effect{Harmless, Interrupts, Removes, RevokesAccess, NarrowsZone, MovesVLAN, DropsVLAN}

// An Op says which fields of a Change are set.
type Op string

// The operations.
const (
	OpMissing    Op = "missing"    // the object of kind Field does not exist
	OpUndeclared Op = "undeclared" // the object of kind Field is no longer declared
	OpSet        Op = "set"        // Field goes From one value To another
	OpAdded      Op = "added"      // Field is new; its value may be a secret, and is left out
	OpChanged    Op = "changed"    // likewise, for a Field that differs
	OpRemoved    Op = "removed"    // likewise, for a Field that goes
	OpAdd        Op = "add"        // VLANs join the list Field
	OpDrop       Op = "drop"       // VLANs leave the list Field
	OpOther      Op = "other"      // only Text says what happens
)

// A Change is one difference between an object and its node. It never holds a secret.
type Change struct {
	Op     Op     `json:"op"`
	Effect Effect `json:"effect,omitempty"`
	// Part names a part of the object, such as "port 7".
	Part  string `json:"part,omitempty"`
	Field string `json:"field,omitempty"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
	VLANs []int  `json:"vlans,omitempty"`
	// Zone is the network zone that the effect applies to.
	Zone string `json:"zone,omitempty"`
	// Text is for a person. With any Op but OpOther, it is a remark.
	Text string `json:"text,omitempty"`
}

// Set is the change of one field.
func Set(effect Effect, field string, from, to any) Change {
	return Change{Op: OpSet, Effect: effect, Field: field, From: fmt.Sprint(from), To: fmt.Sprint(to)}
}

// Describe is a change that has no finer form.
func Describe(effect Effect, format string, args ...any) Change {
	return Change{Op: OpOther, Effect: effect, Text: fmt.Sprintf(format, args...)}
}

// Undeclared is the removal of an object that the graph does not have.
func Undeclared(effect Effect, kind string) Change {
	return Change{Op: OpUndeclared, Effect: effect, Field: kind}
}

// VLANChanges are the changes to a list of VLANs.
func VLANChanges(list string, added, dropped []int) (changes []Change) {
	if len(added) > 0 {
		changes = append(changes, Change{Op: OpAdd, Effect: Harmless, Field: list, VLANs: added})
	}
	if len(dropped) > 0 {
		changes = append(changes, Change{Op: OpDrop, Effect: DropsVLAN, Field: list, VLANs: dropped})
	}
	return changes
}

// String renders the change as a reason.
func (c Change) String() string {
	var text string
	switch c.Op {
	case OpMissing:
		text = c.Field + " is missing"
	case OpUndeclared:
		text = c.Field + " is no longer declared"
	case OpSet:
		text = fmt.Sprintf("%s: %s -> %s", c.Field, c.From, c.To)
	case OpAdded, OpChanged, OpRemoved:
		text = fmt.Sprintf("%s: %s", c.Field, c.Op)
	case OpAdd, OpDrop:
		text = fmt.Sprintf("%s %s %v", c.Op, c.Field, c.VLANs)
	}
	switch {
	case text == "":
		text = c.Text
	case c.Text != "":
		text += " (" + c.Text + ")"
	}
	if c.Part != "" {
		return c.Part + ": " + text
	}
	return text
}

// Reasons renders changes for a person.
func Reasons(changes []Change) []string {
	var reasons []string
	for _, change := range changes {
		reasons = append(reasons, change.String())
	}
	return reasons
}

// SetChanges gives the step its changes, with the reasons and the effects that follow from them.
func (s *Step) SetChanges(changes ...Change) {
	s.Changes, s.Reasons, s.Effects = changes, Reasons(changes), nil
	for _, change := range changes {
		if change.Effect != "" && !slices.Contains(s.Effects, change.Effect) {
			s.Effects = append(s.Effects, change.Effect)
		}
	}
}

// Classified reports whether the effect of every change of the step is known.
// A step from a component of another release may not be. A guard must treat such a step as unsafe.
func (s Step) Classified() bool {
	unknown := func(c Change) bool { return !slices.Contains(knownEffects, c.Effect) }
	return len(s.Changes) > 0 && !slices.ContainsFunc(s.Changes, unknown)
}

// May reports whether the step may have an effect. A step that is not classified may have any effect.
func (s Step) May(effect Effect) bool { return !s.Classified() || slices.Contains(s.Effects, effect) }
