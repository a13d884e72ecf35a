package podman

import (
	"testing"

	"mothership/internal/site/problem"
	"mothership/tests/harness"
)

func TestAModuleComesOutOfTheArchiveWithoutItsOldFailure(t *testing.T) {
	s := newShopModule(t)
	s.ship(1, "update.sh", `[ ! -e "$WORK/mirror-down" ]`)
	s.night(0)
	s.Write("mirror-down", "")
	s.night(1, "update.sh failed")
	s.says(0, "mothership remove shop")
	s.remove("mirror-down")
	s.says(0, "mothership add shop")
	if p := s.problemOf(problem.UpdateFailed); p != nil {
		t.Error(p.What)
	}
}

func TestAModuleDriftsIsArchivedAndComesBack(t *testing.T) {
	f, address := newFixture(t, `settle = "0s"`), freePort(t)
	f.release("1", app("web", publish(address)+"env: {TAG: '${var.tag:-1}'}"))
	f.installShop()
	f.Run("module-manager", "drift", "shop")
	f.Run("tappaas-cicd", "status")
	harness.Contains(t, f.Run("health-manager", "validate", "--threshold", "100").Stdout, "✓ service-liveness")

	f.Run("module-manager", "modify", "shop", "--set", "variables.tag=2", "--no-update")
	harness.Contains(t, f.Expect(2, "module-manager", "drift", "shop").Stdout, "TAG")
	harness.Contains(t, f.Expect(1, "tappaas-cicd", "status").Stdout, "not applied yet")
	f.Run("module-manager", "reconcile", "shop", "--apply")
	f.awaitPage(address, "2")

	f.Run("module-manager", "delete", "shop")
	harness.Contains(t, f.Run("health-manager", "list", "vm", "--json").Stdout, `"rows": []`)
	f.Run("module-manager", "add", "shop")
	f.awaitPage(address, "2")
	f.Run("module-manager", "delete", "shop", "--remove", "--yes")
	harness.Contains(t, f.Run("health-manager", "list", "vm", "--json").Stdout, `"rows": []`)
}
