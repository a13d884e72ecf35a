package driver

import (
	"testing"

	"mothership/internal/engine"
	"mothership/internal/workload/store"
)

func TestAClosedTopologyActsOnItsRecordNoMore(t *testing.T) {
	closed := &Topology{State: store.State{Record: new(store.Record)}, lock: new(engine.Lock)}
	closed.Close()
	defer func() {
		if recover() != nil {
			t.Error("the second Close has read the record")
		}
	}()
	closed.Record = nil
	closed.Close()
}
