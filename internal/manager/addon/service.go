package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"mothership/internal/addon"
	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/component/observe"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

const serviceName = "portal:addon"

func service() cli.Service {
	return cli.Service{Name: serviceName, Verbs: map[component.ServiceVerb]cli.ServiceFunc{
		component.Install: register, component.Update: register, component.Test: testModule,
		component.Delete: unregister, component.Snapshot: snapshot,
	}}
}

func position(m module.Module, service module.Dependency) int {
	return slices.Index(m.Dependencies(), service)
}

func addressOf(m module.Module) (string, error) {
	address := m.Fields.String("address")
	switch _, err := observe.ParseAddress(address); {
	case address == "":
		return "", fmt.Errorf(`%s: address: is missing: add "config": {%q: {"address": "http://CONTAINER:PORT"}}`, module.File(m.Name), serviceName)
	case err != nil:
		return "", fmt.Errorf("%s: address: %w", module.File(m.Name), err)
	case position(m, topology.Service) > position(m, serviceName):
		return "", fmt.Errorf("%s: dependsOn: services are set up in order: list %s before %s", module.File(m.Name), topology.Service, serviceName)
	}
	return address, nil
}

// register waits for a container that runs and does not listen yet, as one without a health probe may.
func register(ctx context.Context, call *cli.Call, name string, _ []string) error {
	env := call.Env
	m, err := module.Read(env.Config, name)
	if err != nil {
		return err
	}
	address, err := addressOf(m)
	if err != nil {
		return err
	}
	pace := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: 2 * time.Second}
	out, err := backoff.Retry(ctx, func() (addon.Outcome, error) {
		out, err := addon.Open(env).Install(ctx, look(ctx, env), addon.Request{ProxyURL: address, Module: name})
		if err != nil && !errors.Is(err, observe.ErrNoAnswer) {
			err = backoff.Permanent(err)
		}
		return out, err
	}, backoff.WithBackOff(pace), backoff.WithMaxElapsedTime(max(env.Settings.Update.ReadyTimeout.Duration, time.Second)))
	if err != nil {
		return err
	}
	return call.Printf("addon %s is registered at %s", out.Key, out.App.ProxyURL)
}

// recordOf fails on any unreadable file. That stops an update at its snapshot, so no good release is rolled back for it.
func recordOf(env local.Env, name string) (addon.Record, bool, error) {
	s, err := addon.Open(env).Read()
	if err = errors.Join(append(s.Problems(), err)...); err != nil {
		return addon.Record{}, false, err
	}
	r, found := s.OfModule(name)
	return r, found, nil
}

// testModule never finds a fatal fault, since an update is what registers the addon again.
func testModule(ctx context.Context, call *cli.Call, name string, _ []string) error {
	r, found, err := recordOf(call.Env, name)
	if found {
		_, err = addon.Fetch(ctx, look(ctx, call.Env), r.At())
	} else if err == nil {
		err = errors.New("it is not registered")
	}
	check := component.CheckResult{Component: name, Check: "serves its addon manifest", Status: component.Passed}
	if err != nil {
		check.Status = component.Failed
		call.Env.Log.Warnf("%s", err) // not in the check, whose text must stay the same from run to run
	}
	return call.Finish(component.Checks{check}, cli.FailedUnless(err == nil))
}

func unregister(ctx context.Context, call *cli.Call, name string, _ []string) error {
	r, found, err := recordOf(call.Env, name)
	if found {
		_, err = addon.Open(call.Env).Remove(ctx, observe.View{}, r.Key())
	}
	return err
}

// snapshot keeps the record for the length of one update, so that a rollback takes the bad release's manifest back too.
func snapshot(ctx context.Context, call *cli.Call, name string, args []string) error {
	if err := module.CheckName(name); err != nil || len(args) != 2 {
		return cli.Usagef("give a module, then create, restore or delete and a snapshot's name, or prune and a number")
	}
	path := call.Env.Config.State("addon-snapshots", module.File(name))
	switch args[0] {
	case "create":
		r, found, err := recordOf(call.Env, name)
		if err != nil {
			return err
		}
		if !found {
			return component.Absent("its addon is not registered")
		}
		return files.WriteJSON(path, r, files.Public)
	case "restore":
		var r addon.Record
		if found, err := files.ReadJSON(path, &r); !found {
			return errors.Join(fmt.Errorf("module %q has no snapshot of its addon", name), err)
		}
		return addon.Open(call.Env).Restore(ctx, r)
	}
	return files.Remove(path)
}
