package podman

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"mothership/tests/harness"
)

// projects is a site of several topologies, each also written as a Compose project.
type projects struct {
	*fixture
	count, size int
	needs       func(i int) int
}

// write gives each project's last container the tag.
func (p projects) write(tag int) {
	for project := range p.count {
		name := fmt.Sprint("@-p", project)
		nodes, compose := "desiredState: {namespace: test, name: "+name+"}\nnodes:\n", "name: "+name+"c\nservices:\n"
		for i := range p.size {
			on, image := "", "localhost/@:1"
			if i > 0 {
				on = fmt.Sprint("c", p.needs(i))
			}
			if i == p.size-1 {
				image = fmt.Sprint("localhost/@:", tag)
			}
			nodes += fmt.Sprintf("  c%d: {type: 'container:app', dependsOn: [%s], spec: {name: %s-c%[1]d, image: %[4]q, command: %s}}\n", i, on, name, image, server)
			compose += fmt.Sprintf("  c%d: {image: %q, command: %s, depends_on: [%s]}\n", i, image, server, on)
		}
		p.Write(fmt.Sprint(project, ".yaml"), p.own(nodes))
		p.Write(fmt.Sprint(project, ".compose"), p.own(compose))
	}
}

// each runs the commands in turn for every project, whose number stands at #, and returns the time that each took in all.
func (p projects) each(rounds int, commands ...string) []time.Duration {
	totals := make([]time.Duration, len(commands))
	for project := range p.count {
		var contenders []func() time.Duration
		for _, command := range commands {
			words := strings.Fields(strings.ReplaceAll(p.own(command), "#", fmt.Sprint(project)))
			contenders = append(contenders, func() time.Duration { return p.Time(words[0], words[1:]...) })
		}
		for i, took := range race(rounds, contenders...) {
			totals[i] += took
		}
	}
	return totals
}

func newProjects(b *testing.B, count, size int, needs func(int) int) projects {
	needsReal(b)
	p := projects{newFixture(b, ""), count, size, needs}
	p.Env = append(p.Env, "DOCKER_HOST=unix://"+p.socket)
	p.importImage("localhost/@:2")
	return p
}

// childrensCPU is the processor time of the commands that have ended. Podman's is not in it.
func childrensCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	harness.Must(b, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func previous(i int) int { return i - 1 }

// BenchmarkShapes reports how many times faster than Compose each stage is.
func BenchmarkShapes(b *testing.B) {
	life := func(count, size int, needs func(int) int) func(*testing.B) {
		return func(b *testing.B) {
			p := newProjects(b, count, size, needs)
			defer p.wipe()
			stage := func(name string, rounds int, ours, compose string) {
				times := p.each(rounds, "container-manager "+ours, "docker-compose -f #.compose "+compose)
				b.ReportMetric(harness.Ratio(times[1], times[0]), "x-"+name)
			}
			const apply = "apply #.yaml --settle 0s"
			p.write(1)
			stage("up", 1, apply, "up --detach")
			stage("nothing-to-do", 11, apply, "up --detach")
			stage("status", 11, "status @-p#", "ps")
			stage("logs", 3, "logs @-p#", "logs")
			p.write(2)
			stage("one-image", 1, apply, "up --detach")
			stage("restart", 1, "restart @-p#", "restart")
			stage("remove", 1, "remove @-p#", "down")
			before := childrensCPU(b)
			took := p.each(1, "container-manager "+apply)[0]
			b.ReportMetric(100*harness.Ratio(childrensCPU(b)-before, took), "%-of-up-is-ours")
		}
	}
	b.Run("chain-of-25", life(1, 25, previous))
	b.Run("fan-of-50", life(1, 50, func(int) int { return 0 }))
	b.Run("25-topologies-of-2", life(25, 2, previous))
}

// BenchmarkHealingAmongMany compares the watcher of one topology with that of 40. A network's removal makes it look at all of them.
func BenchmarkHealingAmongMany(b *testing.B) {
	heal := func(count int) time.Duration {
		p := newProjects(b, count, 80/count, func(int) int { return 0 })
		defer p.wipe()
		p.write(1)
		p.each(1, "container-manager apply #.yaml")
		watcher := p.watch()
		defer func() { harness.Must(b, watcher.Kill()) }()
		round := 0
		return harness.Median(9, func() time.Duration {
			round++
			id := fmt.Sprintf("p%d-c%d", round%count, max(round/count, 1))
			time.Sleep(2 * time.Second) // for the last round's work to end
			p.call(`POST /networks/create {"name": "@-other"}`)
			pid := p.inspect(id).State.Pid
			process, err := os.FindProcess(pid)
			harness.Must(b, err)
			p.call("DELETE /networks/@-other")
			start := time.Now()
			harness.Must(b, process.Kill())
			harness.Eventually(b, id+" runs again", func() bool { state := p.inspect(id).State; return state.Running && state.Pid != pid })
			return time.Since(start)
		})
	}
	one, many := heal(1), heal(40)
	b.ReportMetric(harness.Ratio(many, one), "x-one-topology")
	b.ReportMetric(many.Seconds(), "s")
}
