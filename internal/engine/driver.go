package engine

import "context"

// An Object is something that exists. S is the driver's own view of it.
type Object[S any] struct {
	Key
	// Owner is whom it is recorded as belonging to, or "" if it is foreign. A name or a prefix is no claim.
	Owner string
	// Needs lists the objects that must outlast it when pruning.
	Needs []Key
	// Keep exempts it from pruning, as befits anything that holds data.
	Keep bool
	// Shared lets another owner adopt it too.
	Shared bool
	// Removal describes the pruning of the object. Without it, the effect of that step is unknown.
	Removal Change
	// Unwanted, if set, asks a person to deal with an object that the graph does not name, and that is never pruned.
	Unwanted string
	State    S
}

// A Diff is what a node needs. The zero value means that the object is as desired.
type Diff struct {
	Action  Action
	Changes []Change
	// Fault is the reason, such as "volume-missing", under which a manual step is an alarm.
	Fault string
	// Consent is that fault's Consent.
	Consent string
	// Warnings tell of what is wrong and needs no step. Deferred tells of changes that wait for a permission.
	Warnings, Deferred []string
}

// UpdateFor is an update with the given changes, or nothing if there are none.
func UpdateFor(changes ...Change) Diff {
	if len(changes) == 0 {
		return Diff{}
	}
	return Diff{Action: Update, Changes: changes}
}

// Missing is the creation of an object that takes nothing away.
func Missing(kind string) Diff {
	return Diff{Action: Create, Changes: []Change{{Op: OpMissing, Effect: Harmless, Field: kind}}}
}

// ByHand is a step for a person. The engine changes nothing for it.
func ByHand(format string, args ...any) Diff {
	return Diff{Action: Manual, Changes: []Change{Describe(Harmless, format, args...)}}
}

// Alarm is a step for a person that is also a fault.
func Alarm(fault, format string, args ...any) Diff {
	diff := ByHand(format, args...)
	diff.Fault = fault
	return diff
}

// Work is a step with what a driver needs to do it. Live is nil if the object is absent; a deletion has no Node.
type Work[S any] struct {
	Step
	Node Node
	Live *Object[S]
}

// A Driver is a controller's knowledge of one system.
type Driver[S any] interface {
	// Kinds lists the kinds of object that it writes.
	Kinds() []string
	// Locks names what an apply of the graph must have to itself, from before Observe until after the final steps.
	Locks(g Graph) []string
	// Observe lists the objects that the graph names or its owners own. It may list more.
	// What is unreachable, partial or unparseable is an error, never an empty list.
	Observe(ctx context.Context, g Graph) ([]Object[S], error)
	// Diff compares, and has no side effects.
	Diff(node Node, live *Object[S]) Diff
	// Do makes one change. It is called from several goroutines, and again after a transient fault.
	Do(ctx context.Context, work Work[S]) error
}

// A Checker is a driver that can tell, before anything is changed, that a step would fail.
type Checker[S any] interface {
	Check(ctx context.Context, work Work[S]) error
}

// A Waiter is a driver whose objects take time to become ready. Nothing that needs one starts before it is.
type Waiter[S any] interface {
	Await(ctx context.Context, work Work[S]) error
}

// An EarlyStarter is a Waiter with nodes that need another object only to have started.
type EarlyStarter interface {
	// StartsEarly reports whether a node's step may begin before one of its needs is ready.
	StartsEarly(node, need Node) bool
}

// A Verifier is a driver that takes a last look at the steps that were done, before anything is pruned.
// It returns the faults that it finds, by the id of their step.
type Verifier[S any] interface {
	Verify(ctx context.Context, done []Work[S]) map[string]error
}

// Unreadable is the step for one device among several that could not be read, so that the others go on.
func Unreadable(err error) Diff {
	return Alarm(FaultUnreadable, "it cannot be read, and is left as it is: %s", err)
}

// The faults that the engine names itself.
const (
	FaultUnreadable = "unreadable"
	FaultForeign    = "foreign" // an object that is not ours is in the way
)
