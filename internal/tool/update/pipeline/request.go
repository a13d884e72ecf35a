package pipeline

import (
	"os"
	"time"

	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
)

// requestLife is how long a request waits for its run. An old --force must not apply to a run that nobody watches.
const requestLife = 10 * time.Minute

// claimRequest takes the request file away, and returns the request if it is meant for this run.
func (r *Run) claimRequest(now time.Time) *runlog.Request {
	path := r.env.Config.Path(site.RequestFile)
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	doc, err := jsondoc.Read(path)
	if err == nil {
		err = files.Remove(path)
	}
	if err != nil {
		r.env.Log.Warnf("the request is ignored: %s", err)
		return nil
	}
	made, err := time.Parse(time.RFC3339, doc.String("at"))
	if err != nil || info.ModTime().Before(made) {
		made = info.ModTime()
	}
	if r.Timer || now.Sub(made) > requestLife {
		r.env.Log.Warnf("the request of %s is discarded: it was not made for this run", made.Format(time.DateTime))
		return nil
	}
	return &runlog.Request{
		Force: doc.Bool("force", false), AllowDisruption: doc.Bool("allowDisruption", false), NoGitPull: doc.Bool("noGitPull", false),
		RequestedBy: doc.String("requestedBy"), At: doc.String("at"),
	}
}
