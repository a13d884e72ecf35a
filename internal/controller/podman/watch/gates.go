package watch

import (
	"os"

	"mothership/internal/proxy"
)

// wakeForGates asks for a pass when a gate of the topology has changed. The pass waits for the topology's lock,
// and so follows at once if whoever holds the requests is killed. The caller holds the watcher's mutex.
func (k *worker) wakeForGates() {
	if info, err := os.Stat(proxy.GatesDir(k.env.Config, k.name)); err == nil && !info.ModTime().Equal(k.gatesChanged) {
		k.gatesChanged = info.ModTime()
		k.wake()
	}
}
