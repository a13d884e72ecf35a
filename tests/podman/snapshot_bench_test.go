package podman

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"mothership/internal/files/mirror"
	"mothership/tests/harness"
)

const (
	smallFiles, smallSize = 20_000, 50_000
	largeFiles, largeSize = 10, 96 << 20
	changedFiles          = 200
)

// A loadedDisk has an app that serves a page, on a volume with much data.
type loadedDisk struct {
	disk
	address string
	updates int
}

func newLoadedDisk(b *testing.B, system string, files, size int) *loadedDisk {
	d := &loadedDisk{disk: newDisk(b, system, "12G"), address: freePort(b)}
	d.update()
	for i := range files {
		harness.Must(b, os.MkdirAll(filepath.Dir(d.small(i)), 0o755))
		d.scribble(d.small(i), 0, size)
	}
	return d
}

func (d *loadedDisk) small(i int) string { return d.data(fmt.Sprintf("%d/%d", i/100, i)) }
func (d *loadedDisk) large(i int) string { return d.data(fmt.Sprint("large-", i)) }

// scribble writes random bytes into a file.
func (d *loadedDisk) scribble(path string, at int64, size int) {
	content := make([]byte, size)
	_, _ = rand.Read(content)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err == nil {
		defer f.Close()
		_, err = f.WriteAt(content, at)
	}
	if err != nil {
		d.T.Error(err)
	}
}

// changeSmall rewrites one small file in every hundred.
func (d *loadedDisk) changeSmall() {
	for i := range changedFiles {
		d.scribble(d.small(i*smallFiles/changedFiles), 0, smallSize)
	}
}

// changeBoth also writes a megabyte somewhere in a large file.
func (d *loadedDisk) changeBoth() {
	d.changeSmall()
	if info, err := os.Stat(d.large(0)); err == nil {
		d.scribble(d.large(0), mathrand.Int64N(info.Size()>>20)<<20, 1<<20)
	}
}

func (d *loadedDisk) update() {
	d.updates++
	d.version(fmt.Sprintf("%senv: {V: %d}, command: %s", publish(d.address), d.updates, server))
	d.manager(0, "apply t.yaml --settle 0s")
}

// stopped returns work that is done between a bare stop and a bare start.
func (d *loadedDisk) stopped(work func()) func() {
	return func() {
		d.call("POST /containers/@-web/stop")
		work()
		d.call("POST /containers/@-web/start")
	}
}

// down returns the longest time for which the app did not answer during some work. Until it stops, write is called five times a second.
func (d *loadedDisk) down(write, work func()) (longest time.Duration) {
	d.awaitPage(d.address, "up")
	var others sync.WaitGroup
	var stopped, done atomic.Bool
	others.Go(func() {
		for ; !stopped.Load() && !done.Load(); time.Sleep(200 * time.Millisecond) {
			write()
		}
	})
	others.Go(func() {
		for answered, last := time.Now(), false; !last; time.Sleep(5 * time.Millisecond) {
			last = done.Load()
			if answers(d.address) {
				longest, answered = max(longest, time.Since(answered)), time.Now()
			} else if time.Since(answered) > 60*time.Millisecond { // one slow answer is no stop
				stopped.Store(true)
			}
		}
	})
	defer others.Wait()
	defer done.Store(true)
	work()
	d.awaitPage(d.address, "up")
	time.Sleep(50 * time.Millisecond) // for the other goroutine to see that too
	return
}

// roomOf returns the share of the first 2 GB that some work adds to the disk, in percent.
func (d *loadedDisk) roomOf(work func()) float64 {
	free := func() float64 {
		var system unix.Statfs_t
		harness.Must(d.T, mirror.Sync(d.volumes))
		harness.Must(d.T, unix.Statfs(d.volumes, &system))
		return float64(system.Bfree) * float64(system.Bsize)
	}
	before := free()
	work()
	return 100 * (before - free()) / (smallFiles*smallSize + largeFiles*largeSize)
}

func timeOf(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func nothing() {}

func BenchmarkSnapshot(b *testing.B) {
	for _, system := range []string{"ext4", "xfs", "btrfs"} {
		b.Run(system, func(b *testing.B) {
			d := newLoadedDisk(b, system, smallFiles, smallSize)
			for i := range largeFiles {
				d.scribble(d.large(i), 0, largeSize)
			}
			var first time.Duration
			room := d.roomOf(func() { first = timeOf(d.update) })
			d.changeSmall()
			further := d.roomOf(d.update)
			b.Run("room", func(b *testing.B) {
				b.ReportMetric(first.Seconds(), "s-first-update")
				b.ReportMetric(room, "%-first")
				b.ReportMetric(further, "%-further")
			})
			b.Run("down", d.timeDown)
			b.Run("restore", d.timeRestore)
			if system == "ext4" {
				b.Run("tar", d.timeTar)
			} else {
				b.Run("tenfold", d.timeTenfold)
			}
		})
	}
}

func (d *loadedDisk) updateDown(write func()) func() time.Duration {
	return func() time.Duration { return d.down(write, d.update) }
}

func (d *loadedDisk) bareDown() time.Duration { return d.down(d.changeSmall, d.stopped(nothing)) }

func (d *loadedDisk) timeDown(b *testing.B) {
	times := race(5, d.bareDown, d.updateDown(d.changeSmall), d.updateDown(d.changeBoth))
	b.ReportMetric(harness.Ratio(times[2], times[0]), "x-bare-writing-a-large-file")
	b.ReportMetric(harness.Ratio(times[1], times[0]), "x-bare")
	b.ReportMetric(times[0].Seconds(), "s-bare")
	b.ReportMetric(times[1].Seconds(), "s")
}

func (d *loadedDisk) timeTar(b *testing.B) {
	tar := d.down(nothing, d.stopped(func() { d.Run("tar", "-czf", "data.tar.gz", "-C", d.data(""), ".") }))
	harness.Must(b, os.Remove(d.Path("data.tar.gz")))
	b.ReportMetric(harness.Ratio(tar, harness.Median(3, d.updateDown(d.changeSmall))), "x-faster-than-tar")
	b.ReportMetric(tar.Seconds(), "s-tar")
}

// timeTenfold grows the large files by reflinks to their own start, so that the volume has 20 GB without 20 GB being written.
// The two sizes cannot take turns, so each counts as a multiple of the bare stop and start beside it.
func (d *loadedDisk) timeTenfold(b *testing.B) {
	before := race(5, d.bareDown, d.updateDown(d.changeSmall))
	for i := range largeFiles {
		f, err := os.OpenFile(d.large(i), os.O_RDWR, 0)
		harness.Must(b, err)
		for piece := uint64(1); piece < 19; piece++ {
			harness.Must(b, unix.IoctlFileCloneRange(int(f.Fd()), &unix.FileCloneRange{Src_fd: int64(f.Fd()), Src_length: largeSize, Dest_offset: piece * largeSize}))
		}
		harness.Must(b, f.Close())
	}
	times := race(5, d.bareDown, d.updateDown(d.changeSmall), d.updateDown(d.changeBoth))
	small := harness.Ratio(before[1], before[0])
	b.ReportMetric(harness.Ratio(times[1], times[0])/small, "x-2GB")
	b.ReportMetric(harness.Ratio(times[2], times[0])/small, "x-2GB-writing-a-large-file")
}

// timeRestore times the restore alone, and then the time down of a whole rollback, which also sets the changed data aside.
func (d *loadedDisk) timeRestore(b *testing.B) {
	restic := func(args ...string) {
		d.Run("env", append([]string{"RESTIC_PASSWORD=test", "restic", "--repo", d.Path("restic"), "--quiet"}, args...)...)
	}
	restic("init")
	defer os.RemoveAll(d.Path("restic"))
	restic("backup", d.data(""))
	restoreTo := func(target string, options ...string) func() {
		return func() {
			restic(append([]string{"restore", "latest:" + filepath.Clean(d.data("")), "--target", target}, options...)...)
			harness.Must(b, mirror.Sync(target))
		}
	}
	whole := harness.Median(3, func() time.Duration {
		defer os.RemoveAll(d.volumes + "/restored")
		return timeOf(restoreTo(d.volumes + "/restored"))
	})
	afterAChange := func(work func() time.Duration) func() time.Duration {
		return func() time.Duration {
			d.update()
			d.changeBoth()
			harness.Must(b, mirror.Sync(d.volumes))
			return work()
		}
	}
	times := race(3,
		afterAChange(func() time.Duration { return timeOf(restoreTo(d.data(""), "--overwrite", "if-changed", "--delete")) }),
		afterAChange(func() time.Duration {
			snapshots, _ := filepath.Glob(d.own(d.volumes + "/mothership-snapshots-@-*/_data/*/@-data"))
			newest := slices.Max(snapshots)
			defer d.Run("diff", "-rq", newest+"/data", d.data(""))
			return timeOf(func() { harness.Must(b, mirror.Restore(newest, mirror.Tree{Path: d.data("")}, new(mirror.Progress))) })
		}),
		afterAChange(func() time.Duration { return d.down(nothing, func() { d.manager(0, "rollback @ --yes") }) }),
		d.bareDown)
	b.ReportMetric(harness.Ratio(whole, times[1]), "x-faster-than-restic")
	b.ReportMetric(harness.Ratio(times[0], times[1]), "x-faster-than-restic-if-changed")
	b.ReportMetric(harness.Ratio(whole+times[3], times[2]), "rollback-x-faster-than-restic")
	b.ReportMetric(whole.Seconds(), "s-restic")
	b.ReportMetric(times[1].Seconds(), "s")
	b.ReportMetric(times[2].Seconds(), "s-rollback-down")
}

// BenchmarkCopierMemory reports the largest resident size of the copier over a first snapshot, a second one and a rollback.
func BenchmarkCopierMemory(b *testing.B) {
	d := newLoadedDisk(b, "ext4", 200_000, 100)
	var peak float64
	var done atomic.Bool
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for ; !done.Load(); time.Sleep(20 * time.Millisecond) {
			peak = max(peak, copierPeakMB())
		}
	})
	defer done.Store(true)
	d.update()
	down := d.down(nothing, d.update)
	d.changeSmall()
	d.manager(0, "rollback @ --yes")
	done.Store(true)
	sampler.Wait()
	if peak == 0 {
		b.Fatal("the copier was never seen")
	}
	b.ReportMetric(peak, "MB")
	b.ReportMetric(down.Seconds(), "s-down")
}

// copierPeakMB looks among the processes of this PID namespace.
func copierPeakMB() (peak float64) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); string(line) == "/podman-controller\x00copy\x00" {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			peak = max(peak, harness.PeakMB(&exec.Cmd{Process: &os.Process{Pid: pid}}))
		}
	}
	return peak
}
