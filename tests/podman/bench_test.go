package podman

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"mothership/internal/engine/dag"
	"mothership/tests/harness"
)

const server = `[sh, -c, "trap exit TERM; echo up >/tmp/index.html; httpd -f -p 8080 -h /tmp & wait"]`

// A shape is one site for all three contenders: one container in ten has a volume, and the others need one of those and publish a port.
type shape struct {
	*fixture
	size int
}

func newShape(b *testing.B, size int, settings, extra string) shape {
	needsReal(b)
	s := shape{newFixture(b, settings), size}
	s.Env = append(s.Env, "DOCKER_HOST=unix://"+s.socket)
	var nodes []string
	compose, volumes := "name: @c\nservices:\n", "volumes:\n"
	for i := range size {
		id := fmt.Sprint("c", i)
		compose += fmt.Sprintf("  %s: {image: 'localhost/@:1', command: %s, ", id, server)
		if i%10 == 0 {
			nodes = append(nodes, fmt.Sprintf(`v%d: {type: "container:volume", spec: {name: @-v%[1]d}}`, i),
				app(id, fmt.Sprintf("%scommand: %s, volumeMounts: {@-v%d: /data}", extra, server, i)))
			compose, volumes = compose+fmt.Sprintf("volumes: ['v%d:/data']}\n", i), volumes+fmt.Sprintf("  v%d: {}\n", i)
		} else {
			nodes = append(nodes, app(id, extra+publish(s.address(i))+"command: "+server, fmt.Sprint("c", i/10*10)))
			compose += fmt.Sprintf("depends_on: [c%d], ports: ['%s:8080']}\n", i/10*10, s.address(i))
		}
	}
	s.topology(nodes...)
	s.Write("compose.yaml", s.own(compose+volumes))
	return s
}

func (s shape) address(i int) string { return fmt.Sprint("127.0.0.1:", 15000+i) }

// wipe takes everything away, so that the next contender starts from nothing.
func (f *fixture) wipe() {
	f.cli("rm", "--all", "--force", "--time", "0")
	f.cli("volume", "prune", "--force")
	f.cli("network", "prune", "--force")
	harness.Must(f.T, os.RemoveAll(f.Path("config/.state")))
}

// bare is the floor: the same objects by API calls alone, eight at a time, with no order, no checks and no records.
func (s shape) bare() time.Duration {
	start := time.Now()
	s.call(`POST /networks/create {"name": "@-bare", "dns_enabled": true}`)
	dag.Each(s.size, 8, func(i int) {
		extra := fmt.Sprintf(`"portmappings": [{"host_ip": "127.0.0.1", "host_port": %d, "container_port": 8080}]`, 15000+i)
		if i%10 == 0 {
			extra = fmt.Sprintf(`"volumes": [{"Name": "@-bare%d", "Dest": "/data"}]`, i)
		}
		s.createBare(fmt.Sprint("@-bare", i), extra)
	})
	return time.Since(start)
}

func (f *fixture) createBare(name, extra string) {
	command := strings.NewReplacer("sh,", `"sh",`, "-c,", `"-c",`).Replace(server)
	f.call(fmt.Sprintf(`POST /containers/create {"name": %q, "image": "localhost/@:1", "command": %s, "healthLogDestination": "local",
		"netns": {"nsmode": "bridge"}, "Networks": {"@-bare": {}}, %s}`, name, command, extra))
	f.call("POST /containers/" + name + "/start")
}

func (f *fixture) ours() time.Duration    { return f.Time("container-manager", "apply", "t.yaml") }
func (f *fixture) compose() time.Duration { return f.Time("docker-compose", "up", "--detach") }

// race takes turns, so that a slow minute costs all contenders alike, and returns the median of each.
func race(rounds int, contenders ...func() time.Duration) []time.Duration {
	times := make([][]time.Duration, len(contenders))
	for range rounds {
		for i, contender := range contenders {
			times[i] = append(times[i], contender())
		}
	}
	medians := make([]time.Duration, len(times))
	for i, list := range times {
		medians[i] = harness.Middle(list)
	}
	return medians
}

func (f *fixture) fromNothing(contender func() time.Duration) func() time.Duration {
	return func() time.Duration {
		defer f.wipe()
		return contender()
	}
}

func BenchmarkTopology(b *testing.B) {
	for _, size := range []int{20, 100} {
		b.Run(fmt.Sprint("up-", size), func(b *testing.B) {
			s := newShape(b, size, "", "")
			times := race(3+40/size*2, s.fromNothing(s.ours), s.fromNothing(s.compose), s.fromNothing(s.bare))
			b.ReportMetric(harness.Ratio(times[1], times[0]), "x-faster-than-compose")
			b.ReportMetric(harness.Ratio(times[0], times[2]), "x-bare-api")
			b.ReportMetric(times[0].Seconds(), "s")
		})
		b.Run(fmt.Sprint("nothing-to-do-", size), func(b *testing.B) {
			s := newShape(b, size, "", "")
			again := func(up func() time.Duration) time.Duration {
				defer s.wipe()
				up()
				return harness.Median(21, up)
			}
			ours, compose := again(s.ours), again(s.compose)
			b.ReportMetric(harness.Ratio(compose, ours), "x-faster-than-compose")
			b.ReportMetric(ours.Seconds(), "s")
		})
	}
}

func BenchmarkHealthGatedTiers(b *testing.B) {
	needsReal(b)
	f := newFixture(b, "")
	f.Env = append(f.Env, "DOCKER_HOST=unix://"+f.socket)
	const health = "env: {READY_AFTER: 0.1}, health: {command: [test, -e, /tmp/ready]}"
	f.topology(app("a", health), app("b", health, "a"), app("c", health, "b"))
	service := "  %s: {container_name: @-%[1]s, image: 'localhost/@:1', environment: {READY_AFTER: 0.1}, " +
		"healthcheck: {test: [CMD, test, -e, /tmp/ready], interval: 1s}, depends_on: {%s}}\n"
	f.Write("compose.yaml", f.own("name: @c\nservices:\n"+fmt.Sprintf(service, "a", "")+
		fmt.Sprintf(service, "b", "a: {condition: service_healthy}")+fmt.Sprintf(service, "c", "b: {condition: service_healthy}")))
	compose := func() time.Duration {
		done := make(chan struct{})
		defer close(done)
		for _, id := range []string{"a", "b", "c"} { // what systemd's timers would do: a check each second from the start
			go func() {
				harness.Within(time.Minute, func() bool { return f.inspect(id).State.Running })
				for tick := time.Tick(time.Second); ; f.request("GET", "/containers/@-"+id+"/healthcheck", nil) {
					select {
					case <-tick:
					case <-done:
						return
					}
				}
			}()
		}
		return f.Time("docker-compose", "up", "--wait")
	}
	times := race(3, f.fromNothing(f.ours), f.fromNothing(compose))
	b.ReportMetric(harness.Ratio(times[1], times[0]), "x-faster-than-compose")
	b.ReportMetric(times[0].Seconds(), "s")
}

// Each container fails once, since a second failure would rightly wait for its back-off.
func BenchmarkHealing(b *testing.B) {
	s := newShape(b, 20, "", "")
	b.Cleanup(func() { s.wipe() }) // after the watcher has ended, which would bring it all back
	s.ours()
	s.watch()
	s.call(`POST /networks/create {"name": "@-bare", "dns_enabled": true}`)
	s.createBare("@-policy", `"restart_policy": "always", "portmappings": [{"host_ip": "127.0.0.1", "host_port": 15099, "container_port": 8080}]`)
	outage := func(id string, port int, strike func()) time.Duration {
		s.awaitPage(s.address(port), "up")
		time.Sleep(time.Second) // for the last round's work to end
		start := time.Now()
		strike()
		harness.Eventually(b, id+" is down", func() bool { return !answers(s.address(port)) })
		harness.Eventually(b, id+" serves", func() bool { return answers(s.address(port)) })
		return time.Since(start)
	}
	kill := func(id string, port int) time.Duration {
		process, err := os.FindProcess(s.inspect(id).State.Pid)
		harness.Must(b, err)
		return outage(id, port, func() { harness.Must(b, process.Kill()) })
	}
	round := 0
	times := race(9,
		func() time.Duration { return kill("policy", 99) },
		func() time.Duration { round++; return kill(fmt.Sprint("c", round), round) },
		func() time.Duration {
			return outage("it", round+10, func() { s.call(fmt.Sprint("DELETE /containers/@-c", round+10, "?force=true&timeout=0")) })
		})
	b.ReportMetric(harness.Ratio(times[1], times[0]), "killed-x-restart-policy")
	b.ReportMetric(harness.Ratio(times[2], times[0]), "removed-x-restart-policy")
	b.ReportMetric(times[1].Seconds(), "s")
}

// answers gives up quickly, since a connection to a port whose container has gone can hang.
func answers(address string) bool {
	quick := web
	quick.Timeout = 20 * time.Millisecond
	reply, err := quick.Get("http://" + address)
	return err == nil && reply.Body.Close() == nil
}

func BenchmarkWatcherAtRest(b *testing.B) {
	s := newShape(b, 100, `settle = "0s"`, "health: {http: {port: 8080}}, ")
	b.Cleanup(func() { s.wipe() })
	s.ours()
	watcher := s.watch()
	// usage returns the watcher's processor time in ticks of 10 ms, and its resident megabytes.
	usage := func() (ticks, megabytes float64) {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", watcher.Pid))
		harness.Must(b, err)
		field := func(i int) float64 { n, _ := strconv.ParseFloat(strings.Fields(string(text))[i-1], 64); return n }
		return field(14) + field(15), field(24) * float64(os.Getpagesize()) / (1 << 20)
	}
	time.Sleep(5 * time.Second)
	before, _ := usage()
	time.Sleep(time.Minute)
	after, megabytes := usage()
	b.ReportMetric((after-before)/60, "%-of-a-core")
	b.ReportMetric(megabytes, "MB-idle")
	for round := 1; round <= 10; round++ {
		dag.Each(s.size, 4, func(i int) { s.request("POST", fmt.Sprintf("/containers/@-c%d/kill", i), nil) })
		for i := range s.size {
			harness.Within(5*time.Minute, func() bool { return s.inspect(fmt.Sprint("c", i)).State.Running })
		}
		if _, megabytes = usage(); round == 2 || round == 10 {
			b.ReportMetric(megabytes, fmt.Sprintf("MB-after-%d-faults", round*s.size))
		}
	}
}
