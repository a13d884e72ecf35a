package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mothership/internal/addon"
	"mothership/internal/component"
	"mothership/internal/component/observe"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

const serviceName = "portal:addon"

func service() component.Service {
	return component.Service{Name: serviceName, Verbs: map[component.ServiceVerb]component.ServiceFunc{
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
func register(ctx context.Context, env local.Env, request component.ServiceRequest) (reply component.ServiceReply, err error) {
	m, err := module.Read(env.Config, request.Module)
	if err != nil {
		return reply, err
	}
	address, err := addressOf(m)
	if err != nil {
		return reply, err
	}
	var out addon.Outcome
	// The last try's error says more than that the time is up.
	_ = engine.Poll(ctx, max(env.Settings.Update.ReadyTimeout.Duration, time.Second), 2*time.Second, func() (bool, error) {
		out, err = addon.Open(env).Install(ctx, look(ctx, env), addon.Request{ProxyURL: address, Module: m.Name})
		return !errors.Is(err, observe.ErrNoAnswer), nil
	})
	if err == nil {
		reply.Message = fmt.Sprintf("addon %s is registered at %s", out.Key, out.App.ProxyURL)
	}
	return reply, err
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
func testModule(ctx context.Context, env local.Env, request component.ServiceRequest) (component.ServiceReply, error) {
	r, found, err := recordOf(env, request.Module)
	if found {
		_, err = addon.Fetch(ctx, look(ctx, env), r.At())
	} else if err == nil {
		err = errors.New("it is not registered")
	}
	check := component.CheckResult{Component: request.Module, Check: "serves its addon manifest", Status: component.Passed}
	if err != nil {
		check.Status = component.Failed
		env.Log.Warnf("%s", err) // not in the check, whose text must stay the same from run to run
	}
	return component.ServiceReply{Checks: component.Checks{check}}, nil
}

func unregister(ctx context.Context, env local.Env, request component.ServiceRequest) (component.ServiceReply, error) {
	r, found, err := recordOf(env, request.Module)
	if found {
		_, err = addon.Open(env).Remove(ctx, observe.View{}, r.Key())
	}
	return component.ServiceReply{}, err
}

// snapshot keeps the record for the length of one update, so that a rollback takes the bad release's manifest back too.
func snapshot(ctx context.Context, env local.Env, request component.ServiceRequest) (reply component.ServiceReply, err error) {
	if err := module.CheckName(request.Module); err != nil {
		return reply, err
	}
	path := env.Config.State("addon-snapshots", module.File(request.Module))
	switch request.Snapshot.Action {
	case component.ListSnapshots:
		err = component.Absent("an addon keeps a snapshot only for the length of an update")
	case component.CreateSnapshot:
		err = saveRecord(env, request.Module, path)
	case component.RestoreSnapshot:
		err = restoreRecord(ctx, env, request.Module, path)
	case component.DeleteSnapshot, component.PruneSnapshots:
		err = files.Remove(path)
	}
	return reply, err
}

func saveRecord(env local.Env, name, path string) error {
	r, found, err := recordOf(env, name)
	if err != nil {
		return err
	}
	if !found {
		return component.Absent("its addon is not registered")
	}
	return files.WriteJSON(path, r, files.Public)
}

func restoreRecord(ctx context.Context, env local.Env, name, path string) error {
	var r addon.Record
	if found, err := files.ReadJSON(path, &r); !found {
		return errors.Join(fmt.Errorf("module %q has no snapshot of its addon", name), err)
	}
	return addon.Open(env).Restore(ctx, r)
}
