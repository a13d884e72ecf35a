package status

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/docker/go-units"

	"mothership/internal/component/observe"
	"mothership/internal/site/problem"
	"mothership/internal/workload/history"
)

// A disk counts as full with less than leastFree, or a tenth of a smaller disk.
const leastFree = 1 << 30

// A Disk is the file system that holds Path, in bytes.
type Disk struct {
	Path string `json:"path"`
	Used int64  `json:"used"`
	Size int64  `json:"size"`
}

// checkDisks looks at the disk of the config root, and at those that hold the containers' data on this machine.
func (s *survey) checkDisks(journals []*history.Journal) {
	paths := []string{s.env.Config.Dir}
	for _, j := range journals {
		if j.Store != "" && strings.HasPrefix(j.Runtime, "unix://") {
			paths = append(paths, j.Store)
		}
	}
	p := problem.Problem{
		Subject: "disk", Kind: problem.DiskFull, Level: problem.Fault, Now: "Apps may fail to write, and an update without room for its snapshot waits.",
		First: "Free some room. 'mothership history MODULE' lists the data that is set aside, and 'podman image prune' removes unused images.", Next: again,
	}
	_, wasFull := s.Before.Open[p.Key()]
	var full []string
	for _, path := range onePerDisk(paths) {
		used, size, err := observe.Disk(path)
		if err == nil {
			s.Disks = append(s.Disks, Disk{path, used, size})
		}
		limit := min(leastFree, size/10)
		if wasFull { // so that a disk at the limit does not open and close the fault all day
			limit += limit / 2
		}
		if err == nil && size-used < limit {
			full = append(full,
				fmt.Sprintf("The disk that holds %s is full: %s of %s are free.", path, units.BytesSize(float64(size-used)), units.BytesSize(float64(size))))
		}
	}
	if p.What = strings.Join(full, " "); full != nil {
		s.add(p)
	}
}

// onePerDisk keeps one path of each file system. A folder that this user cannot reach is replaced by the nearest above it.
func onePerDisk(paths []string) (kept []string) {
	seen := map[uint64]bool{}
	for _, path := range paths {
		var stat syscall.Stat_t
		for syscall.Stat(path, &stat) != nil && path != filepath.Dir(path) {
			path = filepath.Dir(path)
		}
		if !seen[stat.Dev] {
			seen[stat.Dev] = true
			kept = append(kept, path)
		}
	}
	return kept
}
