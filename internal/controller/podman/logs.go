package podman

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/workload/history"
)

func logs(ctx context.Context, call *cli.Call) error {
	if call.Bool("failed") {
		return failedLogs(call)
	}
	name, given, err := selection(call, call.Args().Slice())
	if err != nil {
		return err
	}
	tail := -1
	if call.IsSet("tail") {
		tail = call.Int("tail")
	}
	return opener(driver.Look).with(ctx, call.Env, name, func(t *driver.Topology) error {
		chosen, err := t.Record.Choose(given)
		if err != nil {
			return err
		}
		var printing sync.Mutex
		show := func(container, text string) {
			printing.Lock()
			defer printing.Unlock()
			printLog(call, container, text, len(chosen) > 1 || container != cmp.Or(chosen...))
		}
		if !call.Bool("follow") {
			return showLogs(ctx, t, chosen, tail, show)
		}
		f := &follower{topology: t, tail: tail, print: show}
		if len(given) > 0 {
			f.chosen = chosen
		}
		f.run(ctx)
		return nil
	})
}

func showLogs(ctx context.Context, t *driver.Topology, containers []string, tail int, show func(container, text string)) (problems error) {
	for _, name := range containers {
		id := t.Record.Containers[name].ID
		if id == "" {
			t.Env.Log.Warnf("%s has never started, so it has no log", name)
			continue
		}
		err := t.Client.Logs(ctx, id, tail, func(text string) { show(name, text) })
		if api.IsMissing(err) {
			t.Env.Log.Warnf("%s is gone, and its log with it", name)
		} else if ctx.Err() == nil {
			problems = errors.Join(problems, err)
		}
	}
	return problems
}

func printLog(call *cli.Call, container, text string, prefixed bool) {
	for line := range strings.Lines(text) {
		switch line = strings.TrimRight(line, "\r\n"); {
		case call.Bool("json"):
			_ = json.NewEncoder(call.Stdout).Encode(map[string]string{"name": container, "line": line})
		case prefixed:
			fmt.Fprintf(call.Stdout, "%s | %s\n", container, line)
		default:
			fmt.Fprintln(call.Stdout, line)
		}
	}
}

// failedLogs shows what is kept of containers that failed and are gone.
func failedLogs(call *cli.Call) error {
	j, err := history.Read(call.Env.Config, call.Arg(0))
	if call.Bool(topologycmd.ModuleFlag) {
		j, err = history.OfModule(call.Env.Config, call.Arg(0))
	}
	if err != nil {
		return err
	}
	if j == nil || len(j.Output) == 0 {
		return fmt.Errorf("no output of a failed container of %q is kept", call.Arg(0))
	}
	for _, container := range slices.Sorted(maps.Keys(j.Output)) {
		named := func(given string) bool { return container == given || strings.HasSuffix(container, "-"+given) }
		if chosen := call.Args().Tail(); len(chosen) == 0 || slices.ContainsFunc(chosen, named) {
			printLog(call, container, strings.Join(j.Output[container], "\n"), true)
		}
	}
	return nil
}
