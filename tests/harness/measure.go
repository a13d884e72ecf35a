package harness

import (
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// Median runs measure several times, and returns the middle result.
func Median(times int, measure func() time.Duration) time.Duration {
	results := make([]time.Duration, times)
	for i := range results {
		results[i] = measure()
	}
	return Middle(results)
}

// Middle is the median of some times.
func Middle(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// Time returns how long a command, which must succeed, takes.
func (s *Site) Time(name string, args ...string) time.Duration {
	s.T.Helper()
	start := time.Now()
	s.Run(name, args...)
	return time.Since(start)
}

// Ratio is a divided by b.
func Ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

// PeakMB is the largest resident size of a finished command, or of any of its children.
func PeakMB(cmd *exec.Cmd) float64 {
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}
