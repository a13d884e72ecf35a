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
)

func logs(ctx context.Context, call *cli.Call) error {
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
