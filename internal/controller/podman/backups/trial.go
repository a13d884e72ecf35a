package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	networks "go.podman.io/common/libnetwork/types"

	"mothership/internal/backup"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/copier"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/probe"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/site/mask"
	"mothership/internal/site/problem"
	"mothership/internal/workload/history"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

// A trial runs a graph under other names, on a network that leads nowhere. A site has one at a time.
type trial struct {
	*work
	driver  *driver.Driver
	carried map[string]map[string]string
	secrets map[string][]byte
	// places are those in the copy history.TrialCopy. Any other volume starts empty.
	places  []backup.Place
	leftOut []history.Place
	// releases is a further folder whose files the containers may read, or "".
	releases string

	// addresses has each container's, ids those that were started, and prober the container that probes them.
	addresses map[string]net.IP
	ids       map[string]string
	prober    *copier.Session
}

// An outcome is a verdict, with what explains it.
type outcome struct {
	backup.Trial
	// withheld names what the graph asks for, and the trial did not give.
	withheld []string
	// inDatabase says that a database has failed, which needs nothing from outside.
	inDatabase bool
}

func (o outcome) notProvable() backup.Trial {
	without := strings.Join(append([]string{"the network"}, slices.Compact(slices.Sorted(slices.Values(o.withheld)))...), ", ")
	return backup.Trial{Verdict: backup.NotProvable, Why: fmt.Sprintf("it does not start without %s (%s)", without, o.Why), Output: o.Output}
}

// undecided is the verdict on an app that starts without its data and not with it, while it lacks something that the data may need.
func (o outcome) undecided(leftOut []history.Place) backup.Trial {
	lacking := slices.Clone(o.withheld)
	for _, place := range leftOut {
		lacking = append(lacking, place.Source)
	}
	why := fmt.Sprintf("it starts without its data, and not with it (%s): either that data is faulty, or it needs %s, which a trial copy lacks",
		o.Why, strings.Join(slices.Compact(slices.Sorted(slices.Values(lacking))), ", "))
	return backup.Trial{Verdict: backup.NotProvable, Why: why, Output: o.Output}
}

func (t *trial) name(part string) string {
	return fmt.Sprintf("mothership-trial-%.8s-%s", t.Key.Digest("site"), part)
}

func (t *trial) labels() map[string]string {
	return map[string]string{store.LabelTrial: t.Key.Digest("site")}
}

// run returns an error only if the trial itself could not be made.
func (t *trial) run(ctx context.Context) (o outcome, err error) {
	defer t.Env.Log.Start("run a trial copy of " + t.Record.Name)()
	if err := removeTrial(ctx, t.Client, t.Key); err != nil {
		return o, err
	}
	defer func() { err = errors.Join(err, removeTrial(context.WithoutCancel(ctx), t.Client, t.Key)) }()
	if err := t.prepare(ctx); err != nil {
		return o, err
	}
	defer t.prober.Close()
	failed, cause, err := t.bringUp(ctx, &o)
	switch {
	case ctx.Err() != nil:
		return o, context.Cause(ctx)
	case err != nil || engine.FaultOf(cause).Reason == "socket":
		return o, cmp.Or(err, cause)
	case cause == nil:
		o.Verdict = backup.Passed
		return o, nil
	}
	spec := t.driver.Specs[failed]
	o.Verdict, o.Why, o.inDatabase = backup.Fails, failed+": "+cause.Error(), spec.Postgres
	if id := t.ids[failed]; id != "" {
		o.Output = t.output(ctx, failed, id)
	}
	return o, nil
}

func (t *trial) output(ctx context.Context, name, id string) (lines []string) {
	var values []string
	for use := range secret.Uses(t.driver.Specs[name]) {
		if !use.IsFile || use.Generate != "" {
			values = append(values, string(t.secrets[use.Digest]))
		}
	}
	masker := mask.For(t.Env, values...)
	for _, line := range t.Client.LastLines(ctx, id, 20) {
		lines = append(lines, fmt.Sprintf("%.300s", strings.ToValidUTF8(masker.Text(line), "?")))
	}
	return problem.LastLines(name, lines)
}

// prepare makes the network, the secrets and the prober.
func (t *trial) prepare(ctx context.Context) error {
	network, err := t.Client.CreateClosedNetwork(ctx, t.name("network"), t.labels())
	if err != nil {
		return err
	}
	if len(network.Subnets) != 1 || network.Subnets[0].Gateway != nil {
		return errors.New("this Podman gives the host an address on a closed network, so a trial copy could reach the real app")
	}
	address, _ := netip.AddrFromSlice(network.Subnets[0].Subnet.IP.To4())
	t.addresses, t.ids = map[string]net.IP{}, map[string]string{}
	address = address.Next()
	for _, name := range append(slices.Sorted(maps.Keys(t.driver.Specs)), "") {
		address = address.Next()
		t.addresses[name] = address.AsSlice()
	}
	for digest, content := range t.secrets {
		if err := t.Client.CreateSecret(ctx, t.name(digest), string(content), t.labels()); err != nil {
			return err
		}
	}
	t.prober, err = copier.StartHelper(ctx, t.Env, copier.Helper{Name: t.name("probe"), Labels: t.labels(), Networks: t.networkOf("")})
	return err
}

func (t *trial) networkOf(container string) map[string]networks.PerNetworkOptions {
	return map[string]networks.PerNetworkOptions{t.name("network"): {StaticIPs: []net.IP{t.addresses[container]}, InterfaceName: trialInterface}}
}

// addressOf is where a container of the trial is reached.
func (t *trial) addressOf(name string) string {
	return t.addresses[cmp.Or(t.driver.Specs[name].NetworkOwner(), name)].String()
}

// bringUp starts each container once what it needs is ready, and lets them settle. It returns the one that failed, and why.
// A scheduled job is left out.
func (t *trial) bringUp(ctx context.Context, o *outcome) (failed string, cause, err error) {
	nodes, needs, err := t.driver.Graph().Sorted()
	if err != nil {
		return "", nil, err
	}
	for i, node := range nodes {
		if node.Kind != topology.KindContainer || t.driver.Specs[node.Name].IsScheduled() {
			continue
		}
		if failed, cause = t.awaitNeeds(ctx, node, nodes, needs[i]); cause != nil {
			return failed, cause, nil
		}
		spec, err := t.confined(ctx, node.Name, o)
		if err != nil {
			return "", nil, err
		}
		id, cause := t.Client.Create(ctx, spec)
		if cause == nil {
			t.ids[node.Name] = id
			cause = t.Client.Start(ctx, id)
		}
		if cause != nil {
			return node.Name, cause, nil
		}
	}
	failed, cause = t.settle(ctx)
	return failed, cause, nil
}

func (t *trial) awaitNeeds(ctx context.Context, node engine.Node, nodes []engine.Node, needs []int) (failed string, cause error) {
	for _, i := range needs {
		need := nodes[i]
		if need.Kind != topology.KindContainer || t.ids[need.Name] == "" || t.driver.StartsEarly(node, need) {
			continue
		}
		if err := t.await(ctx, need.Name); err != nil {
			return need.Name, err
		}
	}
	return "", nil
}

// settle waits until all are ready, watches them for the settle time, and probes them once more.
func (t *trial) settle(ctx context.Context) (failed string, cause error) {
	if failed, cause = t.firstFault(func(name string) error { return t.await(ctx, name) }); cause != nil {
		return failed, cause
	}
	_ = engine.Poll(ctx, t.Env.Settings.Podman.Settle.Duration, 250*time.Millisecond, func() (bool, error) { // running out of time is success
		failed, cause = t.firstFault(func(name string) error { return t.death(ctx, name) })
		return cause != nil, nil
	})
	if cause != nil {
		return failed, cause
	}
	return t.firstFault(func(name string) error { return cmp.Or(t.death(ctx, name), t.await(ctx, name)) })
}

func (t *trial) firstFault(check func(name string) error) (string, error) {
	for _, name := range slices.Sorted(maps.Keys(t.ids)) {
		if err := check(name); err != nil {
			return name, err
		}
	}
	return "", nil
}

func (t *trial) death(ctx context.Context, name string) error {
	data, err := t.Client.Inspect(ctx, t.ids[name])
	if err == nil && !data.State.Running && (t.driver.Specs[name].Job == nil || data.State.ExitCode != 0) {
		err = fmt.Errorf("it ended with status %d", data.State.ExitCode)
	}
	return err
}

// awaitJob waits for the end of a job.
func (t *trial) awaitJob(ctx context.Context, name string, timeout time.Duration) error {
	err := engine.Poll(ctx, timeout, time.Second, func() (bool, error) { return driver.HasEnded(ctx, t.Client, t.ids[name]), nil })
	if err != nil {
		return fmt.Errorf("the job has not ended: %w", err)
	}
	return t.death(ctx, name)
}

// await waits until a container passes its probe, or a job has ended.
func (t *trial) await(ctx context.Context, name string) error {
	spec := t.driver.Specs[name]
	if spec.Job != nil {
		return t.awaitJob(ctx, name, spec.Job.Timeout)
	}
	if spec.Health == nil {
		return nil
	}
	var miss error
	limit := t.driver.ReadyLimit(ctx, spec)
	err := engine.Poll(ctx, limit, time.Second, func() (bool, error) {
		if spec.HasHealthCommand() {
			miss = probe.New(t.Client, t.ids[name], spec).Run(ctx)
		} else {
			address := net.JoinHostPort(t.addressOf(name), fmt.Sprint(spec.Health.Port))
			_, miss = t.prober.Do(ctx, copier.Job{Probe: address, Path: spec.Health.Path}, nil, nil)
		}
		return miss == nil, t.death(ctx, name)
	})
	if errors.Is(err, engine.ErrTimeout) {
		return fmt.Errorf("it is not ready after %s: %w", limit, miss)
	}
	return err
}

// removeTrial removes all that bears the site's trial label.
func removeTrial(ctx context.Context, client *api.Client, key store.Key) error {
	isOurs := func(labels map[string]string) bool { return labels[store.LabelTrial] == key.Digest("site") }
	containers, err := client.Labelled(ctx, store.LabelTrial, key.Digest("site"))
	// Podman removes no container whose network stack another shares. Those that share one have no network of their own.
	slices.SortStableFunc(containers, func(a, b api.Container) int { return len(a.Networks) - len(b.Networks) })
	for _, c := range containers {
		err = errors.Join(err, client.Destroy(ctx, c.ID))
	}
	volumes, problem := client.Volumes(ctx)
	for name, volume := range volumes {
		if isOurs(volume.Labels) {
			err = errors.Join(err, client.RemoveVolume(ctx, name))
		}
	}
	secrets, unlisted := client.Secrets(ctx)
	for name, labels := range secrets {
		if isOurs(labels) {
			err = errors.Join(err, client.RemoveSecret(ctx, name))
		}
	}
	all, unknown := client.Networks(ctx)
	for _, network := range all {
		if isOurs(network.Labels) { // the prober may still be on its way out
			err = errors.Join(err, engine.Retry(ctx, 4, nil, func() error { return client.RemoveNetwork(ctx, network.Name) }))
		}
	}
	return errors.Join(err, problem, unlisted, unknown)
}
