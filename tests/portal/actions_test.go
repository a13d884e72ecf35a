package portal

import (
	"fmt"
	"testing"
	"time"

	"mothership/internal/addon/action"
	"mothership/internal/files"
	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

func TestALongActionShowsHowItEnded(t *testing.T) {
	p, w := start(t)
	b := portaltest.NewBrowser(t)
	record := func(id int, command string, state action.State, began, ended time.Duration) {
		r := action.Record{ID: fmt.Sprint(id), Command: command, State: state, Output: []string{}, At: time.Now().Add(-began), Ended: time.Now().Add(-ended)}
		harness.Must(t, files.WriteJSON(p.Path("config/.state/actions/"+r.ID+".json"), r, files.Private))
	}
	record(1, "mothership update", action.Failed, time.Hour, time.Minute)
	record(2, "mothership pin shop", action.Done, 6*time.Minute, 5*time.Minute)
	p.StartExecutor()
	b.Go(p.URL + "/#token=" + p.Token)
	lacks(t, b.Await("#activity", "failed mothership update"), "pin")

	// A change of the page closes no open entry, and keeps the focus.
	b.Press("#action-1 summary")
	w.Route("wiki", "https://wiki.internal")
	b.Await("#modules", "wiki")
	harness.Contains(t, b.Eval(`document.activeElement.closest("details[open]").id`), "action-1")
}
