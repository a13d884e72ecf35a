package component

import (
	"encoding/json"
	"errors"
	"strconv"

	"mothership/internal/site"
)

// A ServiceVerb is something that a provider does for a module. Its script is VERB-service.sh.
type ServiceVerb string

// The service verbs. docs/modules.md gives their arguments.
const (
	Install     ServiceVerb = "install"
	Update      ServiceVerb = "update"
	Test        ServiceVerb = "test"
	Delete      ServiceVerb = "delete"
	Snapshot    ServiceVerb = "snapshot"
	Fingerprint ServiceVerb = "fingerprint"
	Plan        ServiceVerb = "plan"
	Stop        ServiceVerb = "stop"
	Start       ServiceVerb = "start"
	// Generation is only for a component, whose share of the module has generations and data of its own.
	Generation ServiceVerb = "generation"
)

// Applies reports whether the verb may change anything.
func (v ServiceVerb) Applies() bool { return v != Plan && v != Test }

// A ServiceRequest asks a provider to do one verb for one module.
type ServiceRequest struct {
	Verb   ServiceVerb
	Module string
	// AllowDisruption permits downtime.
	AllowDisruption bool
	// Destroy lets Delete also destroy what holds the module's data.
	Destroy bool
	// Adopt takes over objects that are in the way and are not recorded as ours.
	Adopt bool
	// Snapshot is set for the verb Snapshot.
	Snapshot SnapshotRequest
	// Detail is JSON in a form that the service defines, or nil.
	Detail json.RawMessage
}

// A SnapshotAction is what the verb Snapshot does.
type SnapshotAction string

// The snapshot actions.
const (
	ListSnapshots   SnapshotAction = "list"
	CreateSnapshot  SnapshotAction = "create"
	RestoreSnapshot SnapshotAction = "restore"
	DeleteSnapshot  SnapshotAction = "delete"
	PruneSnapshots  SnapshotAction = "prune"
)

// A SnapshotRequest has a Name to create, restore or delete, or the number to Keep when pruning.
type SnapshotRequest struct {
	Action SnapshotAction
	Name   string
	Keep   int
}

// Args is the request as the words of a command line.
func (r SnapshotRequest) Args() []string {
	switch r.Action {
	case "":
		return nil
	case ListSnapshots:
		return []string{string(r.Action)}
	case PruneSnapshots:
		return []string{string(r.Action), strconv.Itoa(r.Keep)}
	}
	return []string{string(r.Action), r.Name}
}

// ParseSnapshot reads what Args wrote, and refuses any other words.
func ParseSnapshot(args []string) (SnapshotRequest, error) {
	if len(args) == 1 && args[0] == string(ListSnapshots) {
		return SnapshotRequest{Action: ListSnapshots}, nil
	}
	if len(args) == 2 {
		switch action := SnapshotAction(args[0]); action {
		case CreateSnapshot, RestoreSnapshot, DeleteSnapshot:
			return SnapshotRequest{Action: action, Name: args[1]}, site.CheckName("snapshot", args[1])
		case PruneSnapshots:
			if keep, err := strconv.Atoi(args[1]); err == nil && keep >= 0 {
				return SnapshotRequest{Action: action, Keep: keep}, nil
			}
		}
	}
	return SnapshotRequest{}, errors.New("give list; create, restore or delete and a snapshot's name; or prune and a number")
}
