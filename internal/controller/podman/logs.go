package podman

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"mothership/internal/cli"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine/dag"
	"mothership/internal/files/finding"
	"mothership/internal/workload/history"
)

func logs(ctx context.Context, call *cli.Call) error {
	if call.Bool("failed") {
		return failedLogs(call)
	}
	name, chosen, err := selection(call)
	if err != nil {
		return err
	}
	record, err := store.Read(call.Env.Config, name)
	if err != nil {
		return err
	}
	client, err := api.Connect(ctx, call.Env.Settings.Podman)
	if err != nil {
		return err
	}
	known := slices.Sorted(maps.Keys(record.Containers))
	if len(chosen) == 0 {
		chosen = known
	}
	tail, jobs := -1, 1
	if call.IsSet("tail") {
		tail = call.Int("tail")
	}
	if call.Bool("follow") {
		jobs = len(chosen)
	}
	var printing sync.Mutex
	problems := make([]error, len(chosen))
	dag.Each(len(chosen), jobs, func(i int) {
		container := chosen[i]
		if !slices.Contains(known, container) {
			problems[i] = fmt.Errorf("topology %q has started no container %q%s", name, container, finding.Choices(container, known))
			return
		}
		err := client.Logs(ctx, record.Containers[container].ID, call.Bool("follow"), tail, func(text string) {
			printing.Lock()
			defer printing.Unlock()
			printLog(call, container, text, len(chosen) > 1)
		})
		if api.IsMissing(err) {
			call.Env.Log.Warnf("%s is gone, and its log with it", container)
		} else if ctx.Err() == nil {
			problems[i] = err
		}
	})
	return errors.Join(problems...)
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
	if err != nil {
		return err
	}
	if len(j.Output) == 0 {
		return fmt.Errorf("no output of a failed container of topology %q is kept", call.Arg(0))
	}
	for _, container := range slices.Sorted(maps.Keys(j.Output)) {
		if chosen := call.Args().Tail(); len(chosen) == 0 || slices.Contains(chosen, container) {
			printLog(call, container, strings.Join(j.Output[container], "\n"), true)
		}
	}
	return nil
}
