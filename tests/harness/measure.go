package harness

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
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

// PeakMB is the largest resident size so far of a command that has been started, or 0 once it has ended.
// Its rusage would count this process's too, from before the exec.
func PeakMB(cmd *exec.Cmd) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes float64
	_, _ = fmt.Sscan(peak, &kilobytes)
	return kilobytes / 1024
}

// RunForPeakMB runs a command to its end, whatever its status, and returns the last that was seen of its PeakMB.
func RunForPeakMB(t testing.TB, cmd *exec.Cmd) (megabytes float64) {
	Must(t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for tick := time.Tick(2 * time.Millisecond); ; {
		select {
		case <-tick:
			megabytes = max(megabytes, PeakMB(cmd))
		case <-ended:
			return megabytes
		}
	}
}
