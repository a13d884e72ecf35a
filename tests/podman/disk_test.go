package podman

import (
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"mothership/tests/harness"
)

// A disk is a site whose volumes lie on a file system of their own, in an image file.
// That takes the place of the real Podman's folder of volumes, so no other test may run meanwhile.
type disk struct {
	*fixture
	volumes string
}

// mkfs keeps no room for root, so that a full disk is full for every user.
var mkfs = map[string]string{"ext4": "mkfs.ext4 -T default -m 0 -E lazy_itable_init=0", "xfs": "mkfs.xfs", "btrfs": "mkfs.btrfs"}

func newDisk(t testing.TB, system, size string) disk {
	needsReal(t)
	d := disk{fixture: newSerialFixture(t, `settle = "1s"`)}
	d.volumes = strings.TrimSpace(d.cli("info", "--format", "{{.Store.VolumePath}}"))
	d.Run("sh", "-ec", `truncate -s $1 disk.img; $2 -q disk.img; owner=$(stat -c %u:%g $0); mount -o loop disk.img $0; chown $owner $0`,
		d.volumes, size, mkfs[system])
	t.Cleanup(func() {
		d.Try("container-manager", "remove", d.word, "--force")
		d.Run("sh", "-c", `podman volume rm --force $(ls $0 | grep $1); umount --lazy $0`, d.volumes, d.word)
	})
	return d
}

// data is a path in the volume "@-data".
func (d disk) data(name string) string { return d.own(d.volumes + "/@-data/_data/" + name) }

// fill takes all the free room but some bytes.
func (d disk) fill(but int64) {
	d.Run("sh", "-c", `sync -f $0; fallocate -l $(($(stat -f -c '%a * %S' $0) - $1)) $0/filler; [ $1 != 0 ] || cat /dev/zero >>$0/filler; sync -f $0`,
		d.volumes, fmt.Sprint(but))
}

func (d disk) free() { harness.Must(d.T, os.Remove(d.volumes+"/filler")) }

// trap holds a process in the middle of its work. It waits for opens of files that match the patterns, one after another, and keeps the
// last of those waiting. Paths are as the process sees them. The function that it returns calls its argument meanwhile.
func (d disk) trap(patterns ...string) (when func(do func())) {
	fd, err := unix.FanotifyInit(unix.FAN_CLASS_CONTENT|unix.FAN_CLOEXEC|unix.FAN_NONBLOCK, unix.O_RDONLY|unix.O_CLOEXEC)
	harness.Must(d.T, err)
	events := os.NewFile(uintptr(fd), "fanotify")
	release := func() { _ = events.Close() }
	d.T.Cleanup(release)
	harness.Must(d.T, unix.FanotifyMark(fd, unix.FAN_MARK_ADD|unix.FAN_MARK_FILESYSTEM, unix.FAN_OPEN_PERM, unix.AT_FDCWD, d.volumes))
	caught := make(chan struct{})
	go func() {
		for event := (unix.FanotifyEventMetadata{}); binary.Read(events, binary.NativeEndian, &event) == nil; {
			path, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", event.Fd))
			_ = unix.Close(int(event.Fd))
			if len(patterns) > 0 && regexp.MustCompile(patterns[0]).MatchString(path) {
				if patterns = patterns[1:]; len(patterns) == 0 {
					_ = unix.FanotifyMark(fd, unix.FAN_MARK_FLUSH|unix.FAN_MARK_FILESYSTEM, 0, unix.AT_FDCWD, "")
					close(caught)
					return
				}
			}
			_ = binary.Write(events, binary.NativeEndian, unix.FanotifyResponse{Fd: event.Fd, Response: unix.FAN_ALLOW})
		}
	}()
	return func(do func()) {
		d.T.Helper()
		defer release()
		select {
		case <-caught:
			do()
		case <-time.After(time.Minute):
			d.T.Fatal("no process came to the trap")
		}
	}
}
