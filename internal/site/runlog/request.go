package runlog

import (
	"cmp"
	"os"
	"time"
)

// NoPullVariable makes a refresh work from the checkouts as they are, if it is 1.
const NoPullVariable = "TAPPAAS_NO_GIT_PULL"

// A Request is what the operator asked of a run.
type Request struct {
	Force           bool   `json:"force"`
	AllowDisruption bool   `json:"allowDisruption"`
	NoGitPull       bool   `json:"noGitPull"`
	RequestedBy     string `json:"requestedBy"`
	At              string `json:"at"`
}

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

// Or adds to a request what an earlier one of the same run asked. Either may be nil.
func (r *Request) Or(earlier *Request) *Request {
	if r == nil || earlier == nil {
		return cmp.Or(r, earlier)
	}
	return &Request{r.Force || earlier.Force, r.AllowDisruption || earlier.AllowDisruption, r.NoGitPull || earlier.NoGitPull, r.RequestedBy, r.At}
}
