package runtimecmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
)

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

// Logs is the command logs. show prints what the chosen containers have printed.
func (h Host) Logs(show func(context.Context, *runner.Topology, LogRequest) error) RunFunc {
	return func(ctx context.Context, call *cli.Call) error {
		if call.Bool("failed") {
			return h.failedLogs(call)
		}
		name, given, err := h.Selection(call, call.Args().Slice())
		if err != nil {
			return err
		}
		request := LogRequest{Tail: -1, Follow: call.Bool("follow"), All: len(given) == 0}
		if call.IsSet("tail") {
			request.Tail = call.Int("tail")
		}
		var printing sync.Mutex
		request.Print = func(container, text string) {
			printing.Lock()
			defer printing.Unlock()
			printLog(call, container, text, len(request.Chosen) > 1 || container != cmp.Or(request.Chosen...))
		}
		return h.Open.With(ctx, call.Env, name, runner.Look, func(t *runner.Topology) (err error) {
			if request.Chosen, err = t.Record.Choose(given); err != nil {
				return err
			}
			return show(ctx, t, request)
		})
	}
}

// A LogRequest is what the owner asks of logs.
type LogRequest struct {
	// Chosen names containers. All says that the owner has named none, and so means also those that are yet to come.
	Chosen []string
	All    bool
	// Tail is the number of earlier lines, or -1 for all.
	Tail   int
	Follow bool
	// Print may be called by several goroutines.
	Print func(container, text string)
}

// failedLogs shows what is kept of containers that failed and are gone.
func (h Host) failedLogs(call *cli.Call) error {
	j, err := history.ReadOn(call.Env.Config, h.On, call.Arg(0))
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
