package runlog

import (
	"os"
	"time"
)

// NoPullVariable makes a refresh work from the checkouts as they are, if it is 1.
const NoPullVariable = "TAPPAAS_NO_GIT_PULL"

// NewRequest is what a command's flags and environment ask of a run, or nil if that is nothing.
func NewRequest(flag func(name string) bool, by string) *Request {
	asked := Request{
		Force: flag("force"), AllowDisruption: flag("allow-disruption"), NoGitPull: flag("no-git-pull") || os.Getenv(NoPullVariable) == "1",
	}
	if asked == (Request{}) {
		return nil
	}
	asked.RequestedBy, asked.At = by, time.Now().Format(time.RFC3339)
	return &asked
}
