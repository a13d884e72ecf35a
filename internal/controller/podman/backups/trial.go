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

	networks "go.podman.io/common/libnetwork/types"

	"mothership/internal/backup"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/copier"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
	"mothership/internal/site/mask"
	"mothership/internal/site/problem"
	"mothership/internal/workload/history"
	"mothership/internal/workload/secret"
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
