package controlplane

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// writable checks the folders that every run writes to.
func (e *exam) writable() error {
	folders := []string{e.env.Config.Dir, e.env.Config.State()}
	for _, r := range e.site.Repositories {
		folders = append(folders, r.Path, filepath.Join(r.Path, ".git"), filepath.Join(r.Path, ".git/objects/pack"))
	}
	return checkWritable(folders...)
}

// checkWritable leaves a folder that is missing to other checks.
func checkWritable(folders ...string) error {
	var refused []string
	for _, folder := range folders {
		err := unix.Access(folder, unix.W_OK)
		if errors.Is(err, unix.EROFS) {
			return fmt.Errorf("%s is on a disk that is mounted read-only: see 'sudo dmesg' for errors of that disk", folder)
		}
		if errors.Is(err, fs.ErrPermission) {
			refused = append(refused, folder)
		}
	}
	if refused == nil {
		return nil
	}
	return fmt.Errorf("this user may not write to %s: run the doctor as the site's user, "+
		"or give that user these folders with 'chown' and 'chmod u+w'", strings.Join(refused, ", "))
}
