package podman

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

// TestStory is the story that the product tells, with the example addon, in a page that is never reloaded.
// It runs alone, since Chromium drops its requests when another test makes a network.
func TestStory(t *testing.T) {
	needsReal(t)
	f := newSerialFixture(t, `settle = "3s"`)
	b, portal := portaltest.NewBrowser(t), portaltest.Serve(f.Site, "")
	example := filepath.Join(harness.Project(), "examples/heartbeat")
	f.Run(filepath.Join(example, "build.sh"))
	t.Cleanup(func() { f.Try("container-manager", "remove", "heartbeat", "--force") })
	release := func(replacements ...string) {
		// Here the worker calls the primary, and a snapshot restarts both.
		replacements = append(replacements, "  worker:\n", "  worker:\n    dependsOn: [primary]\n")
		for _, name := range []string{"heartbeat.json", "topology.yaml"} {
			text, err := os.ReadFile(filepath.Join(example, name))
			harness.Must(t, err)
			f.Write("up/heartbeat/"+name, strings.NewReplacer(append(replacements, "/home/tappaas", f.Dir)...).Replace(string(text)))
		}
		f.Write("up/src/module-catalog.json", `{"applicationModules": [{"moduleName": "heartbeat", "moduleJson": "heartbeat/heartbeat.json"}]}`)
		f.Publish("up")
	}
	const card = "[data-addon=heartbeat]"

	// Add a module, which needs no watcher. Without one the portal knows nothing of its workloads, and says so.
	release()
	f.Run("site-manager", "repository", "add", f.Path("up"), "--name", "modules")
	f.Run("module-manager", "add", "heartbeat")
	b.Go(strings.TrimSpace(f.Run("addon-manager", "token", "--link").Stdout))
	b.Press("nav [href$=addons]")
	b.Await(card, "2 declared · unknown")
	f.watch()
	b.Await(card, "2/2 running", "needs-setup", "No monitor is configured yet")
	b.Eval("window.neverReloaded = true")
	b.Look(1200, 800, "dark")

	// Kill the worker.
	f.call("POST /containers/heartbeat-worker/kill")
	killed := time.Now()
	b.Await(card, "1/2 running", "Not working")
	t.Log("the page showed the kill after", time.Since(killed))
	b.Await(card, "2/2 running")

	// Configure it in its own console, which opens at the section. Its own manifest serves as the monitor.
	b.Press("#configure-heartbeat-monitor")
	harness.Eventually(t, "the console takes the focus", func() bool { return b.Eval("document.activeElement.tagName") == "IFRAME" })
	b.Type("", "http://heartbeat:8080/.well-known/zaentrum-capability.json\r")
	harness.Eventually(t, "the worker has called", func() bool { return strings.Contains(portal.Send("GET /apps/heartbeat/api/setup").Body, "succeeded") })
	b.Shoot("console")
	b.Press("nav [href$=addons]")
	b.Await(card, "2/2 running", "Working", "The last call succeeded")

	// Push a bad release. The nightly run rolls it back, and mails the owner.
	b.Press("nav [href$=updates]")
	release(`"version": "1.0"`, `"version": "1.1"`, "[/heartbeat, work]", "[/heartbeat, wrok]")
	f.Expect(1, "update-tappaas", "run")
	f.awaitMail("rolled back to version 1.0")
	b.Await("#last-run", "heartbeat ✕ rolled-back", "rolled back to version 1.0")
	b.Shoot("updates")
	b.Press("nav [href$=addons]")
	b.Await(card, "2/2 running", "Working")

	// Push the fix. The next run takes it, and the addon has kept its settings.
	release(`"version": "1.0"`, `"version": "1.2"`, "[/heartbeat, work]", "[/heartbeat, work]\n      memory: 64m")
	f.Run("update-tappaas", "run")
	b.Press("nav [href$=updates]")
	b.Await("main", "heartbeat ✓ updated 1.0 -> 1.2", "History", "✕ failed")
	b.Press("nav [href$=operator]")
	b.Await("main", "Heartbeat ✓ 2/2 running", "heartbeat-worker")
	b.Shoot("operator")
	b.Press("nav [href$=launchpad]")
	if b.Await(".tile", "Heartbeat", "Working"); b.Eval("window.neverReloaded") != "true" {
		t.Error("the page was reloaded")
	}
	b.Shoot("launchpad")

	// Removing the addon in the portal stops nothing.
	portal.Want(200, "DELETE /addons/heartbeat", `"remainingWorkloads":["heartbeat","heartbeat-worker"]`)
	f.manager(0, "status heartbeat", "heartbeat heartbeat running", "heartbeat-worker running")
}
