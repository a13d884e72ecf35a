package observe

import (
	"fmt"
	"syscall"
)

// Disk returns the space on the file system of this machine that holds path. Reserved blocks count as neither used nor there.
func Disk(path string) (used, size int64, err error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(path, &stat); err != nil {
		return 0, 0, fmt.Errorf("%s: %w", path, err)
	}
	used = int64(stat.Blocks-stat.Bfree) * stat.Bsize
	return used, used + int64(stat.Bavail)*stat.Bsize, nil
}
