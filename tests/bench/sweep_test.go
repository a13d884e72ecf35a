// Package bench times the commands beside their peers. Every figure is a ratio within one run; docs/speed.md has the targets.
package bench

import (
	"fmt"
	"testing"
	"time"

	"mothership/tests/harness"
)

func siteOf(b *testing.B, modules int, update string) *harness.Site {
	s := harness.NewSite(b, "")
	for i := range modules {
		s.Deploy(fmt.Sprintf("m%04d", i), `"version": "1", "dependsOn": []`, map[string]string{"update.sh": update, "test.sh": ""})
	}
	return s
}

func median(s *harness.Site, name string, args ...string) time.Duration {
	return harness.Median(3, func() time.Duration { return s.Time(name, args...) })
}

func BenchmarkSweepSideBySide(b *testing.B) {
	s := siteOf(b, 24, "sleep 0.4")
	serial := s.Time("update-tappaas", "sweep", "--jobs", "1")
	b.ReportMetric(harness.Ratio(serial, median(s, "update-tappaas", "sweep")), "x-faster-than-jobs-1")
}

func BenchmarkSweepOverhead(b *testing.B) {
	small, large := siteOf(b, 200, ""), siteOf(b, 2000, "")
	loop := median(small, "bash", "-c", `for m in src/*; do $m/test.sh; $m/update.sh; $m/test.sh; done`)
	sweep := median(small, "update-tappaas", "sweep")
	b.ReportMetric(harness.Ratio(sweep, loop), "x-shell-loop")
	b.ReportMetric(harness.Ratio(median(large, "update-tappaas", "sweep"), sweep), "x-for-10x-modules")
	cmd := small.Command("update-tappaas", "sweep")
	if b.ReportMetric(harness.RunForPeakMB(b, cmd), "MB"); !cmd.ProcessState.Success() {
		b.Fatal("the sweep failed")
	}
}
