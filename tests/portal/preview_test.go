package portal

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"mothership/internal/addon"
	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

func TestOnlyWhatWasPreviewedIsInstalled(t *testing.T) {
	p, w := start(t)
	shop := w.Addon("shop", group("shop", "worker", `"ui": {"console": true}`))
	preview := func(parts ...string) string {
		var out addon.Outcome
		harness.Must(t, json.Unmarshal([]byte(p.Want(200, install("shop", `"dryRun": true`), parts...)), &out))
		return install("shop", fmt.Sprintf(`"preview": %q`, out.Preview))
	}
	p.Want(200, preview())
	stale := preview()
	shop.Declare(`{"service": "shop"}`)
	p.Want(409, stale, "changed since the preview")
	stale = preview(`"losses":["tile shop","workload worker"]`)
	harness.Contains(t, p.Run("addon-manager", "refresh", "shop", "--dry-run").Stdout, "These go: tile shop, workload worker")
	p.Want(200, "DELETE /addons/shop")
	p.Want(409, stale)
	p.Want(404, install("shop", `"refresh": true`), "no longer installed")

	p.Want(200, install("shop"))
	shop.Declare(`{"service": "store"}`)
	harness.Eventually(t, "the new key shows", func() bool { return row(p, "shop").ServedKey == "store" })
	harness.Eventually(t, "the list shows it too", func() bool {
		return strings.Contains(p.Run("addon-manager", "list").Stdout, `now serves addon "store"`)
	})

	w.Addon("stranger", `{"service": "shop"}`)
	p.Write("config/addons/shop.json", `{"format": 1, "address": "http://shop:8080", "module": "shop", "manifest": {"service": "shop"}}`)
	p.Want(409, install("stranger", `"replaceAddress": true`), `belongs to module "shop"`)
}

func TestDialogsLinksAndAConsoleThatIsDown(t *testing.T) {
	p, w := start(t)
	b, handed := portaltest.NewBrowser(t), handedTo(p, w)
	b.Go(p.URL + "/portal/launchpad#token=" + p.Token)
	b.Press("#links summary")
	b.Type("#link-title", "eHealth\thttps://health.internal/\r")
	b.Await(".tile", "eHealth", "health.internal")
	w.Route("wiki", "https://wiki.internal")
	b.Await(`.tile[href="https://wiki.internal"]`, "wiki", "running")

	b.Press("nav [href$=addons]")
	b.Await("#remove-a")
	b.Eval(`[1, 2].map(() => document.getElementById("remove-a").click())`)
	b.Await("dialog", "Remove a?")
	if count := b.Eval(`document.querySelectorAll("dialog").length`); count != "1" {
		t.Error("dialogs:", count)
	}
	b.Eval("history.back()")
	harness.Eventually(t, "Back closes the dialog", func() bool { return b.Eval(`document.querySelector("dialog")`) == "null" })

	// The dialog names whom a stranger would replace. Its refusal shows, also after Back has closed the dialog.
	var confirmed atomic.Bool
	answer := make(chan struct{})
	w.Handler("stranger", http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if confirmed.Load() {
			select {
			case <-answer:
			case <-r.Context().Done():
			}
		}
		fmt.Fprintf(out, `{"service": "a", "version": "%t", "ui": {"app": {"title": "Stranger"}}}`, confirmed.Load())
	}))
	b.Press("nav [href$=addons]")
	b.Await("#preview")
	b.Type("#address", "http://stranger:8080\r")
	b.Await("dialog", "Replace a with Stranger", "belongs to a, at http://a:8080")
	confirmed.Store(true)
	b.Eval(`[document.getElementById("confirm").click(), history.back()]`)
	b.Await("h1", "Launchpad")
	close(answer)
	b.Await("dialog", "Replace a with Stranger", "Close")

	w.Blind.Store(true)
	b.Await("#alerts", "Workloads are unknown")
	b.Go(p.URL + "/portal/app/a")
	b.Await("main", "does not answer just now")
	w.Blind.Store(false)
	harness.Eventually(t, "the console opens by itself", func() bool { return handed() != "" })
}
