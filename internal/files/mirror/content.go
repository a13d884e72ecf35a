package mirror

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// copyFile makes a regular file, which must not exist. With inPlace it overwrites a file that does.
func copyFile(from, to node, stat *unix.Stat_t, inPlace bool, progress *Progress) error {
	source, err := from.open(unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer source.Close()
	flags := unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL
	if inPlace {
		flags = unix.O_WRONLY | unix.O_TRUNC
	}
	target, err := to.open(flags)
	if err != nil {
		return err
	}
	if unix.IoctlFileClone(int(target.Fd()), int(source.Fd())) == nil {
		progress.Add(stat.Size)
	} else {
		err = copyData(source, target, stat.Size, progress)
	}
	if err == nil {
		err = copyAttributes(source, target, to, stat)
	}
	return errors.Join(err, target.Close())
}

// copyData copies what is no hole. A file that shrinks meanwhile ends in a hole; the next pass copies it again.
func copyData(source, target *os.File, size int64, progress *Progress) error {
	const piece = 64 << 20 // so that progress moves within a large file
	for at := int64(0); at < size; {
		start, err := source.Seek(at, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			break
		}
		end, problem := source.Seek(start, unix.SEEK_HOLE)
		if err = cmp.Or(err, problem); err != nil {
			return err
		}
		at = min(end, start+piece)
		_, err = source.Seek(start, io.SeekStart)
		_, problem = target.Seek(start, io.SeekStart)
		if err = cmp.Or(err, problem); err != nil {
			return err
		}
		copied, err := io.CopyN(target, source, at-start)
		progress.Add(copied)
		if ignore(err, io.EOF) != nil {
			return err
		}
	}
	return target.Truncate(size)
}

// copySpecial makes a symbolic link, a named pipe or a device.
func copySpecial(from, to node, stat *unix.Stat_t) (err error) {
	if kind(stat) == unix.S_IFLNK {
		var target string
		if target, err = from.readlink(); err == nil {
			err = unix.Symlinkat(target, to.dir, to.name)
		}
	} else {
		err = unix.Mknodat(to.dir, to.name, stat.Mode, int(stat.Rdev))
	}
	if err == nil {
		err = unix.Fchownat(to.dir, to.name, int(stat.Uid), int(stat.Gid), unix.AT_SYMLINK_NOFOLLOW)
	}
	if err == nil && kind(stat) != unix.S_IFLNK {
		err = unix.Fchmodat(to.dir, to.name, stat.Mode&0o7777, 0)
	}
	if err != nil {
		return err
	}
	return to.setTimes(stat)
}

// identical reports whether b, which may be missing, is a in content and attributes. stat is that of a.
func identical(a, b node, stat *unix.Stat_t) bool {
	other, err := b.stat()
	if err != nil || !sameAttributes(stat, &other) {
		return false
	}
	switch kind(stat) {
	case unix.S_IFLNK:
		left, err := a.readlink()
		right, problem := b.readlink()
		return err == nil && problem == nil && left == right
	case unix.S_IFREG:
		return sameContent(a, b)
	}
	return true
}

var buffers = sync.Pool{New: func() any { return new([2][128 << 10]byte) }}

func sameContent(a, b node) bool {
	left, err := a.open(unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer left.Close()
	right, err := b.open(unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer right.Close()
	leftXattrs, err := readXattrs(left)
	rightXattrs, problem := readXattrs(right)
	if err != nil || problem != nil || !maps.Equal(leftXattrs, rightXattrs) {
		return false
	}
	pair := buffers.Get().(*[2][128 << 10]byte)
	defer buffers.Put(pair)
	for at := int64(0); ; at += int64(len(pair[0])) {
		if at > 0 { // a small file is spared the question
			at = min(nextData(left, at), nextData(right, at))
		}
		n, err := left.ReadAt(pair[0][:], at)
		m, problem := right.ReadAt(pair[1][:], at)
		if !bytes.Equal(pair[0][:n], pair[1][:m]) {
			return false
		}
		if err != nil || problem != nil {
			return ignore(err, io.EOF) == nil && ignore(problem, io.EOF) == nil
		}
	}
}

// nextData returns the end of the hole at an offset, or the offset itself.
func nextData(f *os.File, at int64) int64 {
	start, err := f.Seek(at, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		start, err = f.Seek(0, io.SeekEnd)
	}
	if err != nil {
		return at
	}
	return max(start, at)
}
