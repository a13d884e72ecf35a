package driver

import (
	"testing"

	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
)

func TestAClosedTopologyActsOnItsRecordNoMore(t *testing.T) {
	closed := &Topology{Record: new(store.Record), lock: new(engine.Lock)}
	closed.Close()
	defer func() {
		if recover() != nil {
			t.Error("the second Close has read the record")
		}
	}()
	closed.Record = nil
	closed.Close()
}
