package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/component"
	"mothership/internal/component/control"
	"mothership/internal/workload/history"
)

func (e *exam) backups(ctx context.Context) {
	setup, err := backup.ReadSetup(e.env.Config)
	if err != nil || !setup.Has(backup.Main) {
		e.add("backups", "are set up", cmp.Or[error](err, component.Absent(backup.ErrNotSetUp.Error())))
		return
	}
	_, err = restic.Program()
	e.add("tools", "restic", cmp.Or(err, e.outsideHome("restic")))
	for _, role := range backup.Roles {
		if err == nil && setup.Has(role) {
			e.add("backups", fmt.Sprintf("the %s repository opens", role), e.openRepository(ctx, setup, role))
		}
	}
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

// openRepository lists the snapshots, which takes no lock.
func (e *exam) openRepository(ctx context.Context, setup backup.Setup, role backup.Role) error {
	access, err := setup.Access(e.env.Config, role)
	if err != nil {
		return err
	}
	access.Cache = "" // the doctor writes nothing
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var reply backup.RepositoryReply
	request := backup.RepositoryRequest{Protocol: backup.Protocol, Action: backup.List, Access: access}
	err = errors.Join(control.Send(ctx, e.env, "restic-controller", backup.Verb, request, &reply), reply.Failure.Err())
	if ctx.Err() != nil {
		err = fmt.Errorf("%s did not answer within a minute", access.Location)
	}
	if err != nil {
		remedy := "mothership backup init REPOSITORY --password-file FILE"
		if role == backup.Offsite {
			remedy += " --offsite"
		}
		return fmt.Errorf("%w; if its place or password has changed, run '%s'", err, remedy)
	}
	if folder := access.Folder(); folder != "" {
		return checkWritable(filepath.Join(folder, "locks"), filepath.Join(folder, "snapshots"))
	}
	return nil
}

// diskOf is the file system of a path, or of the nearest folder above it that this user can see.
func diskOf(path string) uint64 {
	var stat syscall.Stat_t
	for syscall.Stat(path, &stat) != nil && path != "/" {
		path = filepath.Dir(path)
	}
	return stat.Dev
}
