package bench

import (
	"fmt"
	"testing"
	"time"

	"mothership/tests/harness"
	"mothership/tests/lansim"
)

// BenchmarkNetworkPlan times a plan with nothing to do, with 50 ms added to every reply.
// Its peer is the same plan without that delay, plus the delay once for each read.
func BenchmarkNetworkPlan(b *testing.B) {
	const delay = 50 * time.Millisecond
	for _, zones := range []int{5, 100} {
		b.Run(fmt.Sprint(zones, " zones"), func(b *testing.B) {
			s := lansim.NewSite(b, "26.7.2")
			s.Run("network-manager", "init")
			for n := 5; n < zones; n++ {
				s.Run("network-manager", "add", fmt.Sprint("zone", n), "--archetype", []string{"service", "guest", "iot-cloud"}[n%3])
			}
			s.Converge()
			plan := func() time.Duration { return s.Time("network-manager", "reconcile") }
			work, reads := harness.Median(5, plan), 0
			for _, d := range s.Devices() {
				d.Requests()
				d.Delay(delay)
			}
			took := harness.Median(5, plan)
			for _, d := range s.Devices() {
				reads += len(d.Requests())
			}
			b.ReportMetric(float64(took.Nanoseconds()), "ns/op")
			b.ReportMetric(float64(reads/5), "reads")
			b.ReportMetric(harness.Ratio(work+time.Duration(reads/5)*delay, took), "x-faster-than-serial")
		})
	}
}
