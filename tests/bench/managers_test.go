package bench

import (
	"testing"

	"mothership/tests/harness"
)

func BenchmarkValidateRealModules(b *testing.B) {
	s, paths := harness.NewSite(b, ""), harness.RealModules(b)
	jq := median(s, "bash", append([]string{"-c", `for file; do jq . "$file"; done`, "jq"}, paths...)...)
	b.ReportMetric(harness.Ratio(jq, median(s, "module-manager", append([]string{"validate"}, paths...)...)), "x-faster-than-jq")
}

func BenchmarkTenTimesTheModules(b *testing.B) {
	small, large := siteOf(b, 200, ""), siteOf(b, 2000, "")
	for _, command := range [][2]string{{"module-manager", "list"}, {"module-manager", "validate"}, {"tappaas-cicd", "status"}} {
		b.ReportMetric(harness.Ratio(median(large, command[0], command[1]), median(small, command[0], command[1])), "x-"+command[1])
	}
}
