package watch

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"mothership/internal/site/outbox"
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("mothership_"+name, help, labels, nil)
}

var (
	siteOK        = gauge("ok", "Whether no fault is open.")
	openProblem   = gauge("problem", "An open problem.", "subject", "kind", "level")
	podmanUp      = gauge("podman_up", "Whether Podman answers.")
	workloadUp    = gauge("workload_up", "Whether a workload runs and passes its probe, or is a job that need not run.", "topology", "kind", "name")
	workloadFault = gauge("workload_failures", "Failures in a row of a workload that has not recovered.", "topology", "kind", "name", "class", "reason")
	updateOK      = gauge("update_ok", "Whether the last update run was ok.")
	updateTime    = gauge("update_last_run_timestamp_seconds", "When the last update run began.")
	updateOverdue = gauge("update_overdue", "Whether a scheduled update run has left no result.")
)

func (s *server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// Describe says nothing, which tells the registry that the metrics vary.
func (s *server) Describe(chan<- *prometheus.Desc) {}

// Collect reads the state afresh for each scrape.
func (s *server) Collect(out chan<- prometheus.Metric) {
	set := func(metric *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, labels...)
	}
	ctx := context.Background()
	now := s.status(ctx, outbox.Read(s.env.Config))
	set(siteOK, truth(now.OK))
	for _, p := range now.Problems {
		set(openProblem, 1, p.Subject, string(p.Kind), string(p.Level))
	}
	if last := now.Runs.Last; last != nil {
		set(updateOK, truth(last.OK))
		set(updateTime, float64(last.Started().Unix()))
		set(updateOverdue, truth(now.Runs.Overdue))
	}

	ctx, cancel := context.WithTimeout(ctx, s.env.Settings.Podman.AnswerTimeout.Duration)
	defer cancel()
	v, _, err := s.view(ctx)
	set(podmanUp, truth(err == nil))
	for _, w := range v.Workloads {
		set(workloadUp, truth(w.AsDeclared()), w.Topology, w.Kind, w.Name)
		if w.Fault != nil && !w.Fault.Recovered {
			set(workloadFault, float64(w.Fault.Count), w.Topology, w.Kind, w.Name, string(w.Fault.Class), w.Fault.Reason)
		}
	}
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
