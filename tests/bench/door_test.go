package bench

import (
	"fmt"
	"testing"
	"time"

	"mothership/tests/harness"
	"mothership/tests/world"
)

// BenchmarkDoor times a verb through the mothership command and without it, in turns.
func BenchmarkDoor(b *testing.B) {
	s := harness.NewSite(b, "")
	var direct, through []time.Duration
	for range 201 {
		direct = append(direct, s.Time("module-manager", "search"))
		through = append(through, s.Time("mothership", "search"))
	}
	b.ReportMetric(float64(harness.Middle(through).Nanoseconds()), "ns/op")
	b.ReportMetric(harness.Ratio(harness.Middle(through), harness.Middle(direct)), "x-direct")
	b.ReportMetric(harness.Ratio(harness.Middle(through)-harness.Middle(direct), time.Millisecond), "added-ms")
}

// BenchmarkSitePlan times the plan of a whole site, with 50 ms added to every reply of a device.
// Its peer is the slowest of the previews that it is made of.
func BenchmarkSitePlan(b *testing.B) {
	previews := [][]string{
		{"network-manager", "reconcile"}, {"proxmox-controller", "reconcile"}, {"identity-manager", "reconcile"},
		{"opnsense-controller", "service", "network:rules", "plan", "shop"}, {"identity-controller", "service", "identity:identity", "plan", "shop"},
	}
	for _, size := range []int{0, 20} {
		b.Run(fmt.Sprint("size ", size), func(b *testing.B) {
			w := world.New(b, size)
			w.Delay(50 * time.Millisecond)
			median := func(words ...string) time.Duration {
				return harness.Median(5, func() time.Duration {
					start := time.Now()
					if out := w.Try(words[0], words[1:]...); out.Status != 0 && out.Status != 2 {
						b.Fatal(words, out)
					}
					return time.Since(start)
				})
			}
			var slowest time.Duration
			for _, preview := range previews {
				slowest = max(slowest, median(preview...))
			}
			took := median("mothership", "plan")
			b.ReportMetric(float64(took.Nanoseconds()), "ns/op")
			b.ReportMetric(harness.Ratio(slowest, time.Millisecond), "slowest-ms")
			b.ReportMetric(harness.Ratio(took, slowest), "x-slowest")
		})
	}
}
