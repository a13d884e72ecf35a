package portal

import (
	"syscall"
	"testing"

	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

func TestAPageThatWakesWithoutAnAnswerIsNotWell(t *testing.T) {
	p, _ := start(t)
	b := portaltest.NewBrowser(t)
	hide := func(hidden string) {
		b.Eval(`Object.defineProperty(document, "hidden", {value: ` + hidden + `, configurable: true}).dispatchEvent(new Event("visibilitychange"))`)
	}
	b.Go(p.URL + "/#token=" + p.Token)
	b.Await("h1", "All is well")
	hide("true")
	harness.Must(t, p.Process.Process.Signal(syscall.SIGSTOP))
	t.Cleanup(func() { _ = p.Process.Process.Signal(syscall.SIGCONT) })
	hide("false")
	lacks(t, b.Await("body", "slow to answer", "state is unknown"), "All is well")
	harness.Must(t, p.Process.Process.Signal(syscall.SIGCONT))
	b.Await("h1", "All is well")
}
