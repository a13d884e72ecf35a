package podman

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"mothership/tests/harness"
	"mothership/tests/portaltest"
)

// BenchmarkPortalOverview times the overview with 20 modules and with 200, in Chromium and as a request. The modules have no containers.
func BenchmarkPortalOverview(b *testing.B) {
	browser := portaltest.NewBrowser(b)
	measure := func(modules int) (page, request time.Duration) {
		f := newSerialFixture(b, "")
		for i := range modules {
			f.Deploy(fmt.Sprint("app", i), `"version": "1"`, nil)
		}
		f.watch()
		p := portaltest.Serve(f.Site, "")
		browser.Go(p.URL + "/#token=" + p.Token)
		browser.Await("#modules", fmt.Sprint("app", modules-1))
		timed := func(do func()) time.Duration {
			return harness.Median(9, func() time.Duration {
				start := time.Now()
				do()
				return time.Since(start)
			})
		}
		page = timed(func() {
			browser.Go(p.URL + "/portal/")
			browser.Await("#modules tr")
		})
		browser.Go("about:blank")
		return page, timed(func() { p.Want(200, "GET /overview") })
	}
	smallPage, smallRequest := measure(20)
	largePage, largeRequest := measure(200)
	b.ReportMetric(harness.Ratio(largePage, smallPage), "x-page-for-10x-modules")
	b.ReportMetric(harness.Ratio(largeRequest, smallRequest), "x-request-for-10x-modules")
	b.ReportMetric(largeRequest.Seconds()*1000, "ms-request")
}

// BenchmarkPortalLive times how soon a change shows, and weighs the portal while it passes on a log that floods.
func BenchmarkPortalLive(b *testing.B) {
	needsReal(b)
	f, browser := newSerialFixture(b, `settle = "0s"`), portaltest.NewBrowser(b)
	f.release("1", app("web", ""))
	f.installShop()
	f.watch()
	p := portaltest.Serve(f.Site, "")
	p.StartExecutor()
	browser.Go(p.URL + "/#token=" + p.Token)
	shown := harness.Median(5, func() time.Duration {
		f.Run("mothership", "unpin", "shop")
		harness.Eventually(b, "no pin shows", func() bool { return browser.Text("#modules") != "" && browser.Text("#problem-shop-pinned") == "" })
		f.Run("mothership", "pin", "shop", "--until", "1d")
		start := time.Now()
		browser.Await("#problem-shop-pinned")
		return time.Since(start)
	})
	b.ReportMetric(shown.Seconds()*1000, "ms-until-shown")

	const lines, width = 300_000, 200
	log := p.Open("GET /modules/shop/logs")
	defer log.Body.Close()
	f.Start("mothership", "exec", "shop", "--", "sh", "-c", fmt.Sprintf("yes %s | head -n %d >/proc/1/fd/1", strings.Repeat("x", width), 2*lines))
	_, err := io.CopyN(io.Discard, log.Body, lines*width)
	harness.Must(b, err)
	b.ReportMetric(harness.PeakMB(p.Process), "MB")
}
