package bench

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"mothership/tests/harness"
	"mothership/tests/world"
)

var only = flag.String("commands", "", "time only the commands that match this pattern")

// withoutRoot are the lines that are timed in place of examples that would change this machine.
func withoutRoot(b *testing.B) map[string]string {
	account, err := user.Current()
	harness.Must(b, err)
	return map[string]string{
		"sudo update-tappaas repair-ownership": "update-tappaas repair-ownership --user " + account.Username,
		"sudo update-tappaas self-rebuild":     "update-tappaas self-rebuild", // the world has no flake, so it only decides
		"sudo update-tappaas schedule --apply": "update-tappaas schedule --unit-dir .",
	}
}

// best is the quickest of three runs, each in a fresh world. What is slow is run once.
func best(b *testing.B, w *world.World, line string) world.Call {
	var runs []world.Call
	for spent := time.Duration(0); len(runs) < 3 && spent < 150*time.Millisecond; {
		start := time.Now()
		harness.Must(b, w.Prepare(line))
		calls, err := w.Play(line, nil)
		harness.Must(b, err)
		runs, spent = append(runs, calls[len(calls)-1]), spent+time.Since(start)
	}
	return slices.MinFunc(runs, func(a, b world.Call) int { return cmp.Compare(a.Took, b.Took) })
}

type timing struct {
	line                string
	start, small, large world.Call
}

func (t timing) growth() float64 { return harness.Ratio(t.large.CPU, t.small.CPU) }

// BenchmarkEveryCommand times each example in the help of every verb, on a site and on one that is ten times as large.
// Its table is sorted by the time on the large one.
func BenchmarkEveryCommand(b *testing.B) {
	small, large := world.New(b, 20), world.New(b, 200)
	instead, chosen := withoutRoot(b), regexp.MustCompile(*only)
	var timings []timing
	starts := map[string]world.Call{}
	for _, verb := range world.Verbs(small.Site.Site) {
		if verb.NeedsCluster() {
			continue
		}
		if len(verb.Examples) == 0 {
			b.Fatalf("%s has no example", verb)
		}
		binary := verb.Path[0]
		for _, line := range verb.Examples {
			if line = cmp.Or(instead[line], line); !chosen.MatchString(line) {
				continue
			}
			if _, timed := starts[binary]; !timed {
				starts[binary] = best(b, small, binary+" --help")
			}
			t := timing{line: line, start: starts[binary], small: best(b, small, line)}
			if t.large = t.small; !world.StartsBlank(line) {
				t.large = best(b, large, line)
			}
			timings = append(timings, t)
		}
	}
	slices.SortFunc(timings, func(x, y timing) int { return cmp.Compare(y.large.Took, x.large.Took) })

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\nsmall ms\tlarge ms\tCPU ms\tx small\tx its CPU\tx start\trequests\t")
	for _, t := range timings {
		fmt.Fprintf(table, "%d\t%d\t%d\t%.1f\t%.1f\t%.1f\t%d -> %d\t  %s\n", t.small.Took.Milliseconds(), t.large.Took.Milliseconds(), t.large.CPU.Milliseconds(),
			harness.Ratio(t.large.Took, t.small.Took), t.growth(), harness.Ratio(t.large.Took, t.start.Took), t.small.Requests, t.large.Requests, strings.TrimSpace(t.line))
	}
	harness.Must(b, table.Flush())
	median := timings[len(timings)/2]
	b.ReportMetric(float64(len(timings)), "commands")
	b.ReportMetric(harness.Ratio(median.large.Took, median.start.Took), "median-x-start")
	b.ReportMetric(slices.MaxFunc(timings, func(x, y timing) int { return cmp.Compare(x.growth(), y.growth()) }).growth(), "worst-x-cpu-for-10x")
}
