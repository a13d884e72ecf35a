package kube

import (
	"math"
	"strings"

	"mothership/internal/workload/topology"
)

// job adds a Job, or for a schedule a CronJob. Like here, neither is tried again after a failure, and neither overlaps itself.
func (p *pod) job(job *topology.Job, labels, metadata Object) {
	p.spec["restartPolicy"] = "Never"
	spec := Object{
		"backoffLimit": 0, "activeDeadlineSeconds": int(math.Ceil(job.Timeout.Seconds())), "template": Object{"metadata": metadata, "spec": p.spec},
	}
	if job.Schedule == "" {
		if !p.options.Exact {
			p.note("%s: the job runs once, and its dependants do not wait for it; delete it before you apply a new release", p.name)
		}
		p.add("batch/v1", Job, p.name, labels, spec)
		return
	}
	cron := Object{"schedule": job.Schedule, "concurrencyPolicy": "Forbid", "jobTemplate": Object{"spec": spec}}
	if p.options.Exact {
		cron["suspend"] = false // so that an apply ends a stop
	}
	if zone, rest, _ := strings.Cut(job.Schedule, " "); strings.Contains(zone, "TZ=") {
		_, cron["timeZone"], _ = strings.Cut(zone, "=")
		cron["schedule"] = rest
	} else {
		p.note("%s: its schedule counts in the cluster's time zone", p.name)
	}
	p.add("batch/v1", CronJob, p.name, labels, cron)
}
