package driver

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/engine"
	"mothership/internal/guest"
)

const (
	backupJobs = "/cluster/backup"
	// jobComment marks the site's one backup job, as on existing sites.
	jobComment = "TAPPaaS-backup-vm-managed"
	// idleComment marks that job once its last guest has left. Proxmox takes no job without guests, so it is switched off instead.
	idleComment = "Idle until a module joins the backup"
	// noGuest is the highest id that Proxmox allows. A job lists it once its last guest is destroyed.
	noGuest = "999999999"
)

// A membership is a node of KindBackup. Only the job's list of guests is ever changed; its schedule and retention are the owner's.
type membership struct{ guest.Backup }

func (m *membership) identity() guest.Identity { return m.Identity }

func (m *membership) observe(d *Driver, read reader) {
	d.readConfig(read, m.Identity)
	read(backupJobs, func(ctx context.Context) (err error) {
		d.jobs, err = d.client.List(ctx, backupJobs, nil)
		d.inBackupJob = selection(find(d.jobs, "comment", jobComment))
		return err
	})
}

// selection reads a job's lists once, and returns whether they hold a guest.
func selection(job api.Fields) (covers func(vmid int) bool) {
	listed, excluded := map[string]bool{}, map[string]bool{}
	for _, id := range items(job["vmid"]) {
		listed[id] = true
	}
	for _, id := range items(job["exclude"]) {
		excluded[id] = true
	}
	return func(vmid int) bool {
		return listed[strconv.Itoa(vmid)] || job.Bool("all") && !excluded[strconv.Itoa(vmid)]
	}
}

// runsFor reports whether a job is enabled, on the node that a guest is on.
func runsFor(job, live api.Fields) bool {
	return job["enabled"] != "0" && (job["node"] == "" || job["node"] == live["node"])
}

func (m *membership) exists(d *Driver) bool { return d.inBackupJob(m.VMID) }

func (m *membership) diff(d *Driver) engine.Diff {
	job := find(d.jobs, "comment", jobComment)
	newJob := job == nil && find(d.jobs, "comment", idleComment) == nil
	storage := find(d.cluster.Storage, "storage", m.Storage)
	unfit := requireContent(storage, "backup")
	switch change, blocked := d.obstacle(m.Identity); {
	case blocked:
		return change
	case m.exists(d):
		if !runsFor(job, d.cluster.Guests[m.VMID]) {
			const warning = "guest %d is not backed up: the job %s is disabled, or limited to another node; change that in Proxmox"
			return engine.Diff{Warnings: []string{fmt.Sprintf(warning, m.VMID, job["id"])}}
		}
		return engine.Diff{}
	case newJob && storage == nil:
		return engine.ByHand("there is no storage %q to back up to: add it in Proxmox, or name yours in the module's pbsStorageName", m.Storage)
	case newJob && unfit != nil:
		return engine.ByHand("%s", unfit)
	case job != nil && job["vmid"] == "":
		return engine.ByHand("the backup job %s does not pick its guests by id: add this one there", job["id"])
	}
	return engine.Diff{Action: engine.Create, Changes: []engine.Change{engine.Describe(engine.Harmless, "it is not in the backup job")}}
}

func (m *membership) do(ctx context.Context, d *Driver, action engine.Action) error {
	jobs, err := d.client.List(ctx, backupJobs, nil)
	job, id := find(jobs, "comment", jobComment), strconv.Itoa(m.VMID)
	ids := slices.DeleteFunc(items(job["vmid"]), func(other string) bool { return other == id || other == noGuest })
	if action != engine.Delete {
		ids = append(ids, id)
	}
	switch idle := find(jobs, "comment", idleComment); {
	case err != nil || action == engine.Delete && job["vmid"] == "":
		return err
	case job == nil && idle != nil:
		return d.client.Do(ctx, http.MethodPut, backupJobs+"/"+idle["id"], api.Params{"vmid": id, "comment": jobComment, "enabled": "1"})
	case job == nil:
		return d.client.Do(ctx, http.MethodPost, backupJobs, api.Params{
			"vmid": id, "comment": jobComment, "storage": m.Storage, "schedule": "21:00", "mode": "snapshot", "compress": "zstd", "enabled": "1",
		})
	case len(ids) == 0:
		return d.client.Do(ctx, http.MethodPut, backupJobs+"/"+job["id"], api.Params{"comment": idleComment, "enabled": "0"})
	}
	return d.client.Do(ctx, http.MethodPut, backupJobs+"/"+job["id"], api.Params{"vmid": strings.Join(ids, ",")})
}

// spareBackupJobs takes the guest out of each job that lists no other guest, and disables that job.
// Destroying the guest would otherwise delete the job, with its schedule and retention.
func (g Guest) spareBackupJobs(ctx context.Context) error {
	jobs, err := g.client.List(ctx, backupJobs, nil)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if !slices.Equal(slices.Compact(items(job["vmid"])), []string{strconv.Itoa(g.id.VMID)}) {
			continue
		}
		params := api.Params{"vmid": noGuest, "enabled": "0"}
		ours := job["comment"] == jobComment || job["comment"] == idleComment
		if ours {
			params["comment"] = idleComment
		}
		if err := g.client.Do(ctx, http.MethodPut, backupJobs+"/"+job["id"], params); err != nil {
			return fmt.Errorf("guest %d is not destroyed, since the backup job %s would go with it: %w", g.id.VMID, job["id"], err)
		}
		if !ours {
			g.log.Warnf("the backup job %s had only guest %d: it is now disabled, and keeps its settings", job["id"], g.id.VMID)
		}
	}
	return nil
}
