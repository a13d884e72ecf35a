package mirror

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A stamp is what a file of the live tree was when it was copied.
type stamp struct {
	Inode   uint64
	Changed int64 // its ctime, which no program can set
	// Linked says that the file has further names.
	Linked bool
	// Trusted says that any later write is sure to change the stamp.
	Trusted bool
}

// A key stands for a path. It keeps an index small, however long the paths are.
type key [16]byte

func keyOf(path string) key {
	digest := sha256.Sum256([]byte(path))
	return key(digest[:16])
}

// An index has the stamp of each file of a copy.
type index map[key]stamp

// unchanged reports whether the live file at a path is sure to be what was copied.
func (i index) unchanged(path key, live *unix.Stat_t) bool {
	copied := i[path]
	return copied.Trusted && copied.Inode == live.Ino && copied.Changed == live.Ctim.Nano()
}

// On disk, an entry is the key, the inode, the ctime and a byte of flags.
const (
	entrySize   = 16 + 8 + 8 + 1
	flagLinked  = 1
	flagTrusted = 2
)

func indexFile(dir string) string { return filepath.Join(dir, "index") }

func readIndex(dir string) (index, error) {
	data, err := os.ReadFile(indexFile(dir))
	if err != nil {
		return nil, err
	}
	if len(data)%entrySize != 0 {
		return nil, fmt.Errorf("%s is cut short", indexFile(dir))
	}
	i := make(index, len(data)/entrySize)
	for entry := range slices.Chunk(data, entrySize) {
		i[key(entry[:16])] = stamp{
			Inode: binary.LittleEndian.Uint64(entry[16:]), Changed: int64(binary.LittleEndian.Uint64(entry[24:])),
			Linked: entry[32]&flagLinked != 0, Trusted: entry[32]&flagTrusted != 0,
		}
	}
	return i, nil
}

func (i index) write(dir string) error {
	data := make([]byte, 0, len(i)*entrySize)
	for path, s := range i {
		var flags byte
		if s.Linked {
			flags |= flagLinked
		}
		if s.Trusted {
			flags |= flagTrusted
		}
		data = append(data, path[:]...)
		data = binary.LittleEndian.AppendUint64(data, s.Inode)
		data = binary.LittleEndian.AppendUint64(data, uint64(s.Changed))
		data = append(data, flags)
	}
	return os.WriteFile(indexFile(dir), data, 0o600)
}

// A horizon tells which stamps can be trusted.
//
// A write through mmap to a page that is already dirty changes no time. After a sync every page is clean, so the next write
// does. A file that has not changed since before the sync thus shows any later write in its ctime.
type horizon struct {
	device uint64
	before int64 // 0 on a file system that gives no such promise
}

var keepsPromise = []int64{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC}

// newHorizon syncs the file system of a live tree.
func newHorizon(live string) (h horizon, err error) {
	stat, err := root(live).stat()
	var system unix.Statfs_t
	var now unix.Timespec // the coarse clock is the one that file times come from
	if err = cmp.Or(err, unix.Statfs(live, &system), unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now)); err != nil {
		return h, err
	}
	if !slices.Contains(keepsPromise, system.Type) {
		return h, nil
	}
	return horizon{device: stat.Dev, before: now.Nano()}, Sync(live)
}

func (h horizon) stamp(stat *unix.Stat_t) stamp {
	latest := stat.Ctim.Nano()
	if stat.Ctim.Nsec == 0 { // the file system may keep whole seconds
		latest += int64(time.Second)
	}
	return stamp{Inode: stat.Ino, Changed: stat.Ctim.Nano(), Linked: stat.Nlink > 1, Trusted: stat.Dev == h.device && latest < h.before}
}
