package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"mothership/tests/harness"
)

// A shape is a site in two sizes, of which the large one has ten times the modules and dependencies taken together.
type shape struct {
	name         string
	small, large int
	// needs gives the range of the modules that module i of n depends on.
	needs func(i, n int) (from, to int)
	// inCatalog leaves out moduleSource, so that each release is found through the catalog.
	inCatalog bool
}

func (sh shape) site(b *testing.B, n int) *harness.Site {
	s := harness.NewSite(b, "")
	var catalog []string
	for i := range n {
		var needs []string
		for from, to := sh.needs(i, n); from < to; from++ {
			needs = append(needs, fmt.Sprintf(`"m%04d:data"`, from))
		}
		name, fields := fmt.Sprintf("m%04d", i), `"version": "1", "provides": ["data"], "dependsOn": [`+strings.Join(needs, ", ")+"]"
		if s.Deploy(name, fields, map[string]string{"update.sh": ""}); sh.inCatalog {
			s.Write("config/"+name+".json", "{"+fields+"}")
			catalog = append(catalog, fmt.Sprintf(`{"moduleName": %q, "moduleJson": "%[1]s/%[1]s.json"}`, name))
		}
	}
	if sh.inCatalog {
		s.Write("src/src/module-catalog.json", `{"applicationModules": [`+strings.Join(catalog, ",")+"]}")
		s.Write("config/site.json", strings.Replace(harness.SiteJSON, "[]", `[{"name": "src", "url": "file:///unused"}]`, 1))
	}
	return s
}

// BenchmarkShapes reports how much longer each command takes on ten times the work. Up to 10 is no faster than the job.
func BenchmarkShapes(b *testing.B) {
	chain := func(i, _ int) (int, int) { return max(0, i-1), i }
	for _, sh := range []shape{
		{"chain", 200, 2000, chain, false},
		{"chain-in-catalog", 200, 2000, chain, true},
		{"one-provider", 200, 2000, func(i, _ int) (int, int) { return 0, min(i, 1) }, false},
		{"one-consumer", 200, 2000, func(i, n int) (int, int) { return 0, i / (n - 1) * i }, false},
		// Each module of five layers depends on all of the layer before: 3,750 and 37,345 in all.
		{"layers", 5 * 30, 5 * 96, func(i, n int) (int, int) { return max(0, i-i%(n/5)-n/5), i - i%(n/5) }, false},
	} {
		b.Run(sh.name, func(b *testing.B) {
			small, large := sh.site(b, sh.small), sh.site(b, sh.large)
			for _, command := range []struct {
				line   string
				status int
			}{
				{"update-tappaas sweep", 0}, {"module-manager list", 0}, {"module-manager validate", 0}, {"module-manager graph", 0},
				{"module-manager delete m0000", 1}, // refused, once every dependant is found
			} {
				words := strings.Fields(command.line)
				took := func(s *harness.Site) time.Duration {
					return harness.Median(3, func() time.Duration {
						start := time.Now()
						s.Expect(command.status, words[0], words[1:]...)
						return time.Since(start)
					})
				}
				b.ReportMetric(harness.Ratio(took(large), took(small)), "x-"+words[1])
			}
		})
	}
}
