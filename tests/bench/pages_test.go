package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

// BenchmarkEveryPage times the portal's pages in Chromium, and the requests behind them, with 50 addons and with 500.
func BenchmarkEveryPage(b *testing.B) {
	const few, many = 50, 500
	small, _ := portalOf(b, few)
	large, _ := portalOf(b, many)
	report := func(b *testing.B, times int, measure func(p *portaltest.Portal, addons int)) {
		timed := func(p *portaltest.Portal, addons int) time.Duration {
			return harness.Median(times, func() time.Duration {
				start := time.Now()
				measure(p, addons)
				return time.Since(start)
			})
		}
		smallTime, largeTime := timed(small, few), timed(large, many)
		b.ReportMetric(harness.Ratio(largeTime, smallTime), "x-for-10x-addons")
		b.ReportMetric(largeTime.Seconds()*1000, "ms")
	}
	for _, path := range strings.Fields("launchpad addons addons/addon7 operator site cli/discovery slots/menu apps spaces tiles extensions me") {
		b.Run("GET-"+path, func(b *testing.B) {
			report(b, 21, func(p *portaltest.Portal, _ int) { p.Want(200, "GET /"+path) })
		})
	}
	b.Run("remove-and-install", func(b *testing.B) {
		report(b, 9, func(p *portaltest.Portal, _ int) {
			p.Want(200, "DELETE /addons/addon7")
			p.Want(200, portaltest.Install("addon7"))
		})
	})
	browser := portaltest.NewBrowser(b)
	for _, p := range []*portaltest.Portal{small, large} {
		browser.Go(p.URL + "/portal/launchpad#token=" + p.Token)
		browser.Await("h1", "Launchpad")
	}
	// Each page is drawn whole, so it is there once one element is.
	for page, element := range map[string]string{
		"launchpad": ".tile", "settings/addons": "article", "operator": ".workloads", "updates": "#last-run", "app/addon7": "iframe",
	} {
		b.Run("page-/"+page, func(b *testing.B) {
			report(b, 5, func(p *portaltest.Portal, _ int) {
				browser.Go(p.URL + "/portal/" + page)
				harness.Eventually(b, "the page is drawn", func() bool {
					return browser.Eval(fmt.Sprintf("document.querySelector(%q)?.offsetHeight > 0", element)) == "true"
				})
			})
		})
	}
}
