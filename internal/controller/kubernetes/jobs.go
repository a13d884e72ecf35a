package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"mothership/internal/cli"
	"mothership/internal/cli/runtimecmd"
	"mothership/internal/component/observe"
	"mothership/internal/controller/kubernetes/adapter"
	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/view"
	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
)

func listJobs(ctx context.Context, env local.Env, r *store.Record) (observe.JobList, error) {
	list, err := workloads(ctx, env, r.Name)
	return list.Jobs(), err
}

// runJob runs a scheduled job by hand, waits for its end, and shows its result.
func runJob(ctx context.Context, call *cli.Call) error {
	name, given, err := host.Selection(call, call.Args().Slice())
	if err != nil {
		return err
	}
	return host.Open.With(ctx, call.Env, name, runner.Lock, func(t *runner.Topology) error {
		jobs, err := listJobs(ctx, call.Env, t.Record)
		if err != nil {
			return err
		}
		job, err := runtimecmd.ChooseJob(t.Record, jobs, given)
		if err = cmp.Or(err, t.Record.RequireStarted(), runtimecmd.RequireIdle(t.State, job)); err != nil {
			return err
		}
		started, err := launch(ctx, adapter.ClientOf(t), job.Name)
		if err != nil {
			return err
		}
		t.Close() // an update waits for the run, and a stop ends it
		result, err := awaitRun(ctx, t, job.Name, started)
		return runtimecmd.ReportRun(ctx, call, name, job.Name, result, err)
	})
}

// launch makes a Job that belongs to the CronJob, which then removes it like its own.
func launch(ctx context.Context, client *api.Client, job string) (*api.Object, error) {
	live, err := client.List(ctx, kube.CronJob)
	cron := live[engine.Key{Kind: kube.CronJob, Name: kube.Name(job)}]
	if err != nil || cron == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s has no CronJob: on Kubernetes, only a job with a schedule can be run by hand", job))
	}
	key := engine.Key{Kind: kube.Job, Name: fmt.Sprintf("%.50s-%x", cron.Name, time.Now().Unix())}
	return client.Apply(ctx, key, kube.Object{
		"apiVersion": "batch/v1", "kind": kube.Job, "spec": api.As[batchv1.CronJob](cron.Raw).Spec.JobTemplate.Spec,
		"metadata": kube.Object{
			"name": key.Name, "annotations": kube.Object{view.ByHandAnnotation: "manual"},
			"ownerReferences": []kube.Object{{"apiVersion": "batch/v1", "kind": kube.CronJob, "name": cron.Name, "uid": cron.UID, "controller": true}},
		},
	}, api.ApplyOptions{})
}

func awaitRun(ctx context.Context, t *runner.Topology, job string, started *api.Object) (result observe.JobRun, err error) {
	defer t.Env.Log.Start("run " + job)()
	client := adapter.ClientOf(t)
	specs, _ := store.Specs(t.Record.Graph) // it has just been read
	err = engine.Poll(ctx, engine.NoLimit, time.Second, func() (bool, error) {
		v, err := view.Read(ctx, client)
		object := v.Object(kube.Job, started.Name)
		if err != nil || object == nil {
			return false, cmp.Or(err, fmt.Errorf("%s was stopped or removed while it ran", job))
		}
		if result = v.RunOf(object); result.Outcome == "" {
			return false, nil
		}
		for _, pod := range v.PodsOf(object) {
			result.Output = t.Masked(ctx, client.LastLines(ctx, pod.Name, false), specs[job], t.SecretValue)
		}
		return true, nil
	})
	return result, err
}
