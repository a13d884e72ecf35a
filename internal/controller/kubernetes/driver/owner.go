package driver

import (
	"time"

	"mothership/internal/controller/kubernetes/api"
)

// The annotations of an object of ours.
const (
	// OwnerAnnotation names its topology.
	OwnerAnnotation = "mothership.topology"
	// volumeAnnotation has a claim's name in the topology.
	volumeAnnotation = "mothership.volume"
	// specAnnotation is a keyed hash of all that was applied, which shows a field that is no longer declared.
	specAnnotation = "mothership.spec"
)

// Owner names the topology that an object belongs to, or "".
func Owner(object *api.Object) string { return object.Annotations[OwnerAnnotation] }

// Volumes says when each claim of ours was made, by its volume's name.
func Volumes(live api.Inventory) map[string]time.Time {
	created := map[string]time.Time{}
	for _, object := range live {
		if name := object.Annotations[volumeAnnotation]; name != "" && object.DeletionTimestamp == nil {
			created[name] = object.CreationTimestamp.Time
		}
	}
	return created
}
