package mirror

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// readXattrs returns the extended attributes of an open file. A file system without them has none.
func readXattrs(f *os.File) (map[string]string, error) {
	read := func(get func([]byte) (int, error)) (string, error) {
		size, err := get(nil)
		if err != nil || size == 0 {
			return "", err
		}
		buffer := make([]byte, size)
		size, err = get(buffer)
		return string(buffer[:max(size, 0)]), err
	}
	fd := int(f.Fd())
	names, err := read(func(into []byte) (int, error) { return unix.Flistxattr(fd, into) })
	if names == "" {
		return nil, ignore(err, unix.ENOTSUP)
	}
	values := map[string]string{}
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		if values[name], err = read(func(into []byte) (int, error) { return unix.Fgetxattr(fd, name, into) }); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// selinuxLabel is the attribute that every file has under SELinux. It can be changed, and never removed.
const selinuxLabel = "security.selinux"

func copyXattrs(from, to *os.File) error {
	want, err := readXattrs(from)
	if err != nil {
		return err
	}
	have, err := readXattrs(to) // a new file inherits its folder's access list
	for name := range have {
		if _, wanted := want[name]; !wanted && name != selinuxLabel {
			err = errors.Join(err, unix.Fremovexattr(int(to.Fd()), name))
		}
	}
	for name, value := range want {
		if old, has := have[name]; !has || old != value {
			err = errors.Join(err, unix.Fsetxattr(int(to.Fd()), name, []byte(value), 0))
		}
	}
	return err
}

// copyAttributes gives an open file or folder the owner, extended attributes, mode and times of another.
// The owner comes first, since changing it clears capabilities and the set-id bits.
func copyAttributes(from, to *os.File, at node, stat *unix.Stat_t) error {
	fd := int(to.Fd())
	if err := unix.Fchown(fd, int(stat.Uid), int(stat.Gid)); err != nil {
		return err
	}
	if err := copyXattrs(from, to); err != nil {
		return fmt.Errorf("extended attributes: %w", err)
	}
	if err := unix.Fchmod(fd, stat.Mode&0o7777); err != nil {
		return err
	}
	return at.setTimes(stat)
}

func (n node) setTimes(stat *unix.Stat_t) error {
	return unix.UtimesNanoAt(n.dir, n.name, []unix.Timespec{stat.Atim, stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
}

func sameAttributes(a, b *unix.Stat_t) bool {
	return a.Mode == b.Mode && a.Uid == b.Uid && a.Gid == b.Gid && a.Size == b.Size && a.Mtim == b.Mtim && a.Rdev == b.Rdev
}

// ignore turns the named errors into nil.
func ignore(err error, harmless ...error) error {
	if slices.ContainsFunc(harmless, func(target error) bool { return errors.Is(err, target) }) {
		return nil
	}
	return err
}
