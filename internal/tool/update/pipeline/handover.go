package pipeline

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"mothership/internal/component/process"
	"mothership/internal/files"
	"mothership/internal/site/runlog"
)

// lockVariable tells the process that a run is handed to that it has the run's lock as its file 3.
const lockVariable = "TAPPAAS_HANDED_OVER"

func inheritedLock() (lock files.Lock, ok bool) {
	if os.Getenv(lockVariable) == "" {
		return lock, false
	}
	_ = os.Unsetenv(lockVariable)
	syscall.CloseOnExec(3)
	return files.Lock{File: os.NewFile(3, "lock")}, true
}

// successor is the update-tappaas in bin_dir, if no rebuild has put the pulled commit in place and it is not this very file.
func (r *Run) successor() string {
	path := filepath.Join(r.env.Settings.BinDir, "update-tappaas")
	other, err := os.Stat(path)
	if rebuilt := r.Result.Rebuild; err != nil || r.handedOver || rebuilt != nil && rebuilt.Action != runlog.RebuildSkipped && rebuilt.Action != runlog.RebuildStaged {
		return ""
	}
	if self, err := os.Stat("/proc/self/exe"); err == nil && os.SameFile(self, other) {
		return ""
	}
	return path
}

// HandOver lets the binary that the refresh built do the sweep, with args. If that ended the run, it returns its exit status.
// Otherwise the sweep, or the report of how that binary died, is still the caller's to do.
func (r *Run) HandOver(ctx context.Context, stdout io.Writer, args ...string) (status int, ended bool, err error) {
	path := r.successor()
	if path == "" {
		return 0, false, nil
	}
	if _, err := process.Describe(ctx, r.env, path); err != nil {
		r.Result.MarkStale("update-tappaas", fmt.Sprintf("%s does not start: %.500s", path, err))
		return 0, false, nil
	}
	if err := r.Pause(runlog.Sweep); err != nil {
		return 0, false, err
	}
	cmd := process.Command(ctx, r.env, path, append([]string{"sweep"}, args...)...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = stdout, r.env.Log.Writer(), []*os.File{r.lock.File}
	cmd.Env = append(cmd.Env, lockVariable+"=1")
	runErr := cmd.Run()
	unfinished, err := files.ReadJSON(runlog.JournalFile(r.env.Config), &r.Journal)
	switch {
	case err != nil:
		return 0, false, err
	case !unfinished:
		return cmd.ProcessState.ExitCode(), true, nil
	case r.Waiting:
		r.Result.MarkStale("update-tappaas", fmt.Sprintf("%s did not take over the sweep (%v)", path, runErr))
		return 0, false, nil
	}
	r.Result.Result = runlog.Interrupted
	return 0, false, fmt.Errorf("%s ended in the middle of the sweep (%v)", path, runErr) //nolint:errorlint // it may be nil
}
