package mirror

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Renew prepares a snapshot in place of the one that dir may hold. A file that has not changed is not touched,
// so a program that reads the snapshot each time can tell by the ctime what is new. End it with Settle and Seal, not with Finish.
func Renew(live Tree, dir string) (*Snapshot, error) {
	s := &Snapshot{live: live, dir: dir}
	s.standing, _ = readIndex(dir) // without an index, every file is compared
	if err := os.Remove(indexFile(dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return s, nil
}

// Settle copies what has changed, while nothing writes to the tree. It returns how many files the snapshot has.
func (s *Snapshot) Settle(progress *Progress) (files int64, err error) {
	err = s.pass(false, progress)
	return int64(len(s.index)), err
}

// Seal follows Settle. The index is written only once the files are on disk, since the next Renew trusts it.
func (s *Snapshot) Seal() error {
	if err := Sync(s.dir); err != nil {
		return err
	}
	return s.index.write(s.dir)
}

// Adopt makes a snapshot in dir of a tree that it moves there. It returns how many files that has.
func Adopt(tree, dir string) (files int64, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return 0, err
	}
	if err := os.Rename(tree, filepath.Join(dir, "data")); err != nil {
		return 0, err
	}
	taken := index{}
	err = each(dataIn(dir), "", nil, func(_ node, path string, stat *unix.Stat_t) error {
		if kind(stat) != unix.S_IFDIR {
			taken[keyOf(path)] = horizon{}.stamp(stat)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return int64(len(taken)), taken.write(dir)
}
