package controlplane

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/component"
	"mothership/internal/workload/history"
)

// backups asks no repository. The status tells of one that fails.
func (e *exam) backups() {
	setup, err := backup.ReadSetup(e.env.Config)
	if err != nil || !setup.Has(backup.Main) {
		e.add("backups", "are set up", cmp.Or[error](err, component.Absent(backup.ErrNotSetUp.Error())))
		return
	}
	_, err = restic.Program()
	e.add("tools", "restic", err)
	data := []string{e.env.Config.Dir}
	journals, _ := history.All(e.env.Config) // the status reports one that cannot be read
	for _, j := range journals {
		if j.Store != "" {
			data = append(data, j.Store)
		}
	}
	for _, repository := range setup.Repositories {
		if !filepath.IsAbs(repository.Location) || !slices.ContainsFunc(data, func(path string) bool { return diskOf(path) == diskOf(repository.Location) }) {
			e.add("backups", "are on another disk", nil)
			return
		}
	}
	e.add("backups", "are on another disk", fmt.Errorf("%s is on the same disk as the data, and is lost with it: choose another place with "+
		"'mothership backup init', or add one with --offsite", setup.Repositories[backup.Main].Location))
}

// diskOf is the file system of a path, or of the nearest folder above it that this user can see.
func diskOf(path string) uint64 {
	var stat syscall.Stat_t
	for syscall.Stat(path, &stat) != nil && path != "/" {
		path = filepath.Dir(path)
	}
	return stat.Dev
}
