package copier

import (
	"context"
	"io"
	"slices"

	"mothership/internal/backup/restic"
)

// A Visit is one stay of restic beside some data.
type Visit struct {
	Access restic.Access
	// Mounts go by their path in the container.
	Mounts map[string]Mount
	// Job is done with each run of restic.
	Job Job
	// Writes says that restic writes to the repository. Otherwise it can change nothing of a repository in a folder.
	Writes bool
}

// Restic runs a program of the session's container as restic. The job's variables win over restic's own.
func (s *Session) Restic(program string, job Job) restic.Runner {
	return func(ctx context.Context, args, env []string, stdout, stderr io.Writer) (int, error) {
		run := job
		run.Command, run.Env = append([]string{program}, args...), slices.Concat(env, job.Env)
		return s.Do(ctx, run, stdout, stderr)
	}
}
