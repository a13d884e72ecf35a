package podman

import "testing"

// Each of these stories has once broken a promise.
var stories = map[string]string{
	"the watcher ends an update that is killed before it touches a container": "restart the watcher 0; publish good 0; kill a night 27",
	"a rollback leaves the volume of a later release as it is":                "publish renaming 0; night 0; night 0; roll back 0",
	"a rename that was rolled back can carry the data again":                  "publish renaming 0; night 0; night 0; write 1; roll back 0; write 1",
	"a recovery does not take the owner's pause away":                         "publish good 0; night 0; kill a rollback 4; pause 0; recover 0",
}

func TestStories(t *testing.T) {
	needsSimulated(t)
	t.Parallel()
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(t, story)
		})
	}
}
