package proxmox

import (
	"testing"

	"mothership/tests/harness"
)

func TestAStoppedGuestStaysDownUntilStart(t *testing.T) {
	f := newFixture(t, 9, "")
	f.release("shop", shop+`"node": "tappaas2"`)
	f.add(0, "shop")
	harness.Contains(t, f.Expect(1, "module-manager", "logs", "shop").Stderr, "runs in a guest", "shop.srv.internal")

	f.Run("module-manager", "stop", "shop")
	f.shows(300, "Running:false", "onboot:0")
	harness.Contains(t, f.Run("update-tappaas", "sweep").Stdout, "it was stopped by")
	f.Run("proxmox-controller", "reconcile", "--apply")
	f.Run("module-manager", "reconcile", "shop", "--apply")
	f.shows(300, "Running:false", "onboot:0", "Boots:1")

	f.Run("module-manager", "start", "shop")
	f.shows(300, "Running:true", "onboot:1", "Boots:2")
	f.Run("module-manager", "restart", "shop")
	f.shows(300, "Running:true", "onboot:1", "Boots:3")
	f.converged()
}
