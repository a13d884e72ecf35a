package podman

import (
	"fmt"
	"testing"
	"time"

	"mothership/tests/harness"
)

// BenchmarkStatus has a site of 20 modules with 10 containers, then one of 200 with 100. Every second module has a container.
func BenchmarkStatus(b *testing.B) {
	needsReal(b)
	f := newFixture(b, `settle = "0s"`)
	f.Env = append(f.Env, "DOCKER_HOST=unix://"+f.socket)
	f.Write("compose.yaml", f.own("name: @c\nservices: {c: {image: 'localhost/@:1'}}\n"))
	grow := func(from, to int) {
		for i := from; i < to; i++ {
			name, needs := fmt.Sprint("m", i), ""
			if i%2 == 0 {
				needs = `"podman:topology"`
				// Compose takes a container with these labels for its own.
				f.Write("src/"+name+"/topology.yaml", f.own(fmt.Sprintf(`desiredState: {namespace: bench, name: @-%s}
nodes: {web: {type: "container:app", spec: {name: @-%[1]s, image: "localhost/@:1", labels: {com.docker.compose.project: @c,
  com.docker.compose.service: c, com.docker.compose.oneoff: "False", com.docker.compose.config-hash: x}}}}`, name)))
				b.Cleanup(func() { f.Try("mothership", "remove", name, "--remove", "--yes") })
			}
			f.Write(fmt.Sprintf("src/%s/%[1]s.json", name), `{"version": "1", "dependsOn": [`+needs+`]}`)
			f.Run("sh", "-c", `cd src/$0 && mothership add $0`, name)
		}
		f.Run("update-tappaas", "sweep")
	}
	ours := func() time.Duration { return f.Time("mothership", "status") }
	grow(0, 20)
	f.watch()
	few := harness.Median(21, ours)
	grow(20, 200)
	harness.Contains(b, f.Run("docker-compose", "ps").Stdout, f.own("@-m198"))
	times := race(21, ours, func() time.Duration { return f.Time("docker-compose", "ps") })
	b.ReportMetric(harness.Ratio(times[1], times[0]), "x-faster-than-compose")
	b.ReportMetric(harness.Ratio(times[0], few), "x-a-tenth-of-the-modules")
	b.ReportMetric(times[0].Seconds(), "s")
}
