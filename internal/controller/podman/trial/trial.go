// Package trial runs trial copies of a topology on Podman.
package trial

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
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/helper"
	"mothership/internal/controller/podman/label"
	"mothership/internal/controller/podman/rollout"
	"mothership/internal/engine"
	"mothership/internal/site/mask"
	"mothership/internal/site/problem"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A trial runs a graph under other names, on a network that leads nowhere. A site has one at a time.
type trial struct {
	*driver.Topology
	runner.Trial
	driver *driver.Driver

	// addresses has each container's, ids those that were started, and prober the container that probes them.
	addresses map[string]net.IP
	ids       map[string]string
	prober    *copier.Session
}

func (t *trial) name(part string) string {
	return fmt.Sprintf("mothership-trial-%.8s-%s", t.Key.Digest("site"), part)
}

func (t *trial) labels() map[string]string {
	return map[string]string{label.Trial: t.Key.Digest("site")}
}

// Run is RunTrial of runner.Backups.
func Run(ctx context.Context, t *driver.Topology, asked runner.Trial) (runner.Outcome, error) {
	d, err := t.NewDriver(asked.Graph)
	if err != nil {
		return runner.Outcome{}, err
	}
	return (&trial{Topology: t, Trial: asked, driver: d}).run(ctx)
}

func (t *trial) run(ctx context.Context) (o runner.Outcome, err error) {
	defer t.Env.Log.Start("run a trial copy of " + t.Record.Name)()
	if err := Remove(ctx, t.Client, t.Key); err != nil {
		return o, err
	}
	defer func() { err = errors.Join(err, Remove(context.WithoutCancel(ctx), t.Client, t.Key)) }()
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
	o.Verdict, o.Why, o.InDatabase = backup.Fails, failed+": "+cause.Error(), spec.Postgres
	if id := t.ids[failed]; id != "" {
		o.Output = t.output(ctx, failed, id)
	}
	return o, nil
}

func (t *trial) output(ctx context.Context, name, id string) (lines []string) {
	var values []string
	for use := range secret.Uses(t.driver.Specs[name]) {
		if !use.IsFile || use.Generate != "" {
			values = append(values, string(t.Secrets[use.Digest]))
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
	for digest, content := range t.Secrets {
		if err := t.Client.CreateSecret(ctx, t.name(digest), string(content), t.labels()); err != nil {
			return err
		}
	}
	t.prober, err = helper.StartHelper(ctx, t.Env, helper.Helper{Name: t.name("probe"), Labels: t.labels(), Networks: t.networkOf("")})
	return err
}

func (t *trial) networkOf(container string) map[string]networks.PerNetworkOptions {
	return map[string]networks.PerNetworkOptions{t.name("network"): {StaticIPs: []net.IP{t.addresses[container]}, InterfaceName: trialInterface}}
}

// Remove removes all that bears the site's trial label.
func Remove(ctx context.Context, client *api.Client, key store.Key) error {
	isOurs := func(labels map[string]string) bool { return labels[label.Trial] == key.Digest("site") }
	containers, err := client.Labelled(ctx, label.Trial, key.Digest("site"))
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

// Prepare is PrepareTrial of runner.Backups. It generates no secret for good. What an update would refuse is the verdict.
func Prepare(ctx context.Context, t *driver.Topology, g engine.Graph) (next runner.Trial, verdict backup.Trial, err error) {
	look, err := driver.Look(ctx, t.Env, t.Client, t.Record.Name)
	if err != nil {
		return next, verdict, err
	}
	g.Name = t.Record.Name
	d, err := look.Prepare(ctx, g, driver.Options{})
	if err != nil {
		return next, verdict, err
	}
	for _, name := range slices.Sorted(maps.Keys(d.Specs)) {
		if _, err := d.ImageOf(ctx, name); engine.FaultOf(err).Class == engine.Permanent {
			return next, backup.Trial{Verdict: backup.Fails, Why: err.Error()}, nil
		} else if err != nil {
			return next, verdict, err
		}
	}
	preview, err := rollout.Preview(ctx, look, g, runner.Options{})
	if refusals := runner.Refusals(preview); refusals != "" {
		verdict = backup.Trial{Verdict: backup.Fails, Why: "the update would be refused: " + refusals}
	}
	secrets, unread := d.SecretValues(ctx)
	pinned, problem := topology.WithContainers(g, d.Specs)
	return runner.Trial{Graph: pinned, Carried: t.Record.Carried(), Secrets: secrets}, verdict, errors.Join(err, unread, problem)
}
