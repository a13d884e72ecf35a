package watch

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"mothership/internal/addon/wire"
	"mothership/internal/module/generation"
	"mothership/internal/site"
	"mothership/internal/site/outbox"
	"mothership/internal/status"
	"mothership/internal/workload/history"
)

// diskStep rounds the use of a disk, so that an overview does not change with each write.
const diskStep = 16 << 20

// An overview is the status, with what its text shows and its JSON lacks.
type overview struct {
	status.Status
	Disks []status.Disk `json:"disks"`
	// Next is the schedule's next run. It starts only if Timer is set.
	Next  *time.Time `json:"next"`
	Timer bool       `json:"timer"`
	// Zone is this machine's, in which the problems' sentences give their times.
	Zone string `json:"zone"`
}

func (s *server) serveOverview(w http.ResponseWriter, r *http.Request) {
	now := s.status(r.Context(), outbox.Read(s.env.Config))
	for i, disk := range now.Disks {
		if disk.Size > 100*diskStep {
			now.Disks[i].Used, now.Disks[i].Size = disk.Used/diskStep*diskStep, disk.Size/diskStep*diskStep
		}
	}
	wire.Write(w, http.StatusOK, overview{now, now.Disks, now.Runs.Next, now.Timer, zoneName()})
}

// zoneName is a name such as Europe/Amsterdam, or "".
func zoneName() string {
	linked, _ := filepath.EvalSymlinks("/etc/localtime")
	name := cmp.Or(strings.TrimPrefix(os.Getenv("TZ"), ":"), linked)
	if _, short, isPath := strings.Cut(name, "zoneinfo/"); isPath {
		return short
	}
	return name
}

func (s *server) generations(r *http.Request) (any, error) {
	name := r.PathValue("name")
	if err := site.CheckName("module", name); err != nil {
		return nil, err
	}
	kept, err := generation.Read(s.env.Config, name)
	if err != nil {
		return nil, err
	}
	journal, err := history.OfModule(s.env.Config, name)
	if err != nil {
		return nil, err
	}
	return kept.Steps(journal), nil
}
