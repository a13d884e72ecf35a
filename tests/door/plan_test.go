package door

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mothership/internal/manager/site/plan"
	"mothership/tests/harness"
	"mothership/tests/world"
)

// outline runs the plan, and has a line for each area and for each step.
func outline(t *testing.T, s *harness.Site, status int, args ...string) string {
	t.Helper()
	var p plan.Plan
	harness.Must(t, json.Unmarshal([]byte(s.Expect(status, "mothership", append([]string{"plan", "--json"}, args...)...).Stdout), &p))
	var lines []string
	for _, area := range p.Areas {
		lines = append(lines, fmt.Sprintf("%s=%s", area.Name, area.State))
		for _, step := range area.Steps {
			lines = append(lines, fmt.Sprintf("%s: %s %s %s stops=%s data=%s", area.Name, step.Action, step.Kind, step.Name, step.Stops, step.TouchesData))
		}
	}
	return strings.Join(lines, "\n")
}

func TestPlanOfAWholeSite(t *testing.T) {
	t.Parallel()
	w := world.New(t, 0)
	s := w.Site.Site
	sh := func(script string) string { return s.Run("bash", "-ec", script).Stdout }
	sh("identity-manager reconcile --apply")
	harness.Contains(t, sh("mothership container logs shop --generate-shell-completion"), "shop-db\n")
	harness.Contains(t, sh("mothership logs shop --generate-shell-completion"), "storefront\n")
	harness.Contains(t, s.Run("mothership", "plan").Stdout, "Nothing would change.")
	harness.Contains(t, outline(t, s, 0), "control-plane=in-sync\nmodules=in-sync\ncontainers=in-sync\nnetwork=in-sync\nguests=in-sync\npeople=in-sync")

	sh(`sed -i 's/"1.0"/"2.0"/' remotes/modules.git/website/website.json
		echo true >remotes/modules.git/nextcloud/test.sh
		printf '#!/bin/sh\n# 0099-sample.sh - A sample\n' >remotes/mothership.git/migrations/0099-sample.sh
		mothership set website --set cores=1 --no-update
		mothership network add lobby --archetype guest
		mothership identity user add visitor --email visitor@example.org --no-reconcile`)
	for _, remote := range []string{"remotes/modules.git", "remotes/mothership.git"} {
		s.Publish(remote)
		s.Run("git", "-C", remote, "branch", "-f", "stable")
	}
	w.KillContainer("shop-db") // no watcher runs

	// UniFi's logins take turns by an empty lock file.
	const listing = `find . -path ./remotes -prune -o ! -name unifi.lock -printf '%p %s %C@\n' | sort`
	before := strings.Split(sh(listing), "\n")
	w.Writes()
	harness.Contains(t, outline(t, s, 2),
		"control-plane: update repository mothership stops=maybe data=no", "update migration 0099-sample stops=no data=yes",
		"modules: update module website stops=maybe data=maybe", "modules: update module nextcloud",
		"containers: update container shop-db", "network=pending", "guests: update guest website/310 stops=yes data=no", "people: create")
	text := s.Expect(2, "mothership", "plan").Stdout
	harness.Contains(t, text, "version: 1.0 -> 2.0", "[stops something]", "[touches data]")
	if strings.Contains(outline(t, s, 2), "module shop") {
		t.Error("the commit does not touch shop")
	}
	if changed := slices.DeleteFunc(strings.Split(sh(listing), "\n"), func(line string) bool { return slices.Contains(before, line) }); len(changed) > 0 {
		t.Errorf("the plan changed files: %q", changed)
	}
	if writes := w.Writes(); writes != nil {
		t.Errorf("the plan wrote to a system: %q", writes)
	}

	// What cannot be reached is unknown, and the rest of the plan stands.
	sh("mv podman.sock away.sock; mv remotes/modules.git remotes/away.git")
	harness.Contains(t, outline(t, s, 1), "control-plane=pending", "modules=unknown", "containers=unknown", "guests=pending")
	text = s.Expect(1, "mothership", "plan").Stdout
	harness.Contains(t, text, "The plan is not complete. Unknown: modules, containers.")
	w.Delay(time.Second)
	harness.Contains(t, outline(t, s, 1, "--timeout", "500ms"), "network=unknown", "guests=unknown", "people=unknown")
}

func TestPlanOfASiteWithoutSystems(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Run("rm", "config/site.json")
	s.Run("mothership", "init", "--name", "office")
	harness.Contains(t, outline(t, s, 0), "control-plane=absent\nmodules=absent\ncontainers=absent\nnetwork=absent\nguests=absent\npeople=absent")
	s.Write("config/broken.json", `{"version": `)
	harness.Contains(t, outline(t, s, 1), "modules=unknown")
}
