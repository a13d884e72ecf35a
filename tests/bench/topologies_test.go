package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"mothership/tests/harness"
)

// topologyShapes give what container i depends on.
var topologyShapes = map[string]func(i int) string{
	"chain":    func(i int) string { return fmt.Sprint("c", i-1) },
	"fan":      func(int) string { return "c0" },
	"diamonds": func(i int) string { return strings.TrimSuffix(fmt.Sprintf("c%d, c%d", i-1, i-2), ", c-1") },
	"mistakes": func(i int) string { return fmt.Sprint("d", i) },
}

// BenchmarkTopologyFiles times the commands that read a file of containers, with 200 of them and with 2,000.
// An import of 2,000 in a chain, or of diamonds, is past the limit of routes, so it is the refusal that is timed.
func BenchmarkTopologyFiles(b *testing.B) {
	for shape, needs := range topologyShapes {
		s := harness.NewSite(b, "")
		for _, size := range []int{200, 2000} {
			var nodes, services strings.Builder
			for i := range size {
				on := ""
				if i > 0 {
					on = needs(i)
				}
				fmt.Fprintf(&nodes, "  c%d: {type: 'container:app', dependsOn: [%s], spec: {name: c%[1]d, image: localhost/a, env: {PASSWORD: {generate: p%[1]d}}}}\n", i, on)
				fmt.Fprintf(&services, "  c%d: {image: a, depends_on: [%s], environment: {PASSWORD: word-%[1]d-x, MODE: plain}, volumes: [/data]}\n", i, on)
			}
			s.Write(fmt.Sprint(size, "/t.yaml"), "desiredState: {namespace: a, name: a}\nnodes:\n"+nodes.String())
			s.Write(fmt.Sprint(size, "/compose.yaml"), "services:\n"+services.String())
		}
		for _, command := range []string{"validate t.yaml", "graph t.yaml", "export t.yaml", "import compose.yaml"} {
			verb, file, _ := strings.Cut(command, " ")
			b.Run(shape+"/"+verb, func(b *testing.B) {
				timed := func(dir string) time.Duration {
					return harness.Median(3, func() time.Duration {
						harness.Must(b, os.RemoveAll(s.Path(dir+"/topology.yaml")))
						harness.Must(b, os.RemoveAll(s.Path(dir+"/topology.secrets")))
						status := 0
						if shape == "mistakes" || verb == "import" && (shape == "diamonds" || shape == "chain" && dir == "2000") {
							status = 1
						}
						start := time.Now()
						s.Expect(status, "container-manager", verb, dir+"/"+file)
						return time.Since(start)
					})
				}
				small, large := timed("200"), timed("2000")
				b.ReportMetric(harness.Ratio(large, small), "x-for-10x-containers")
				b.ReportMetric(large.Seconds()*1000, "ms")
			})
		}
	}
}
