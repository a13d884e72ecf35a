package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	remoteexec "k8s.io/client-go/util/exec"

	"mothership/internal/cli"
	"mothership/internal/cli/runtimecmd"
	"mothership/internal/controller/kubernetes/adapter"
	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/driver"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/runner"
)

// exec gives the command a terminal only if both input and output are one, so that piped data stays as it is.
func exec(ctx context.Context, call *cli.Call, t *runner.Topology, container string, command []string) error {
	client := adapter.ClientOf(t)
	live, err := client.List(ctx, api.Pod)
	if err != nil {
		return err
	}
	pods := live.Pods()[kube.Name(container)]
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil && driver.PodFailure(pod, false) == nil
	})
	if i < 0 {
		return runtimecmd.NotRunning(t.Record, container)
	}
	streams := api.Streams{Stdin: call.Stdin, Stdout: call.Stdout, Stderr: call.Root().ErrWriter}
	if input := int(os.Stdin.Fd()); term.IsTerminal(input) && term.IsTerminal(int(os.Stdout.Fd())) {
		state, err := term.MakeRaw(input)
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(input, state) }()
		streams.Tty, streams.Stderr, streams.TerminalSizeQueue = true, nil, watchSize(input)
	}
	var exit remoteexec.ExitError
	switch err := client.Exec(ctx, pods[i].Name, command, streams); {
	case ctx.Err() != nil:
		return runtimecmd.ErrInterrupted
	case errors.As(err, &exit):
		return cli.Exit(exit.ExitStatus())
	case err != nil:
		return fmt.Errorf("cannot run %q: %w", command[0], err)
	}
	return nil
}

// terminalSizes yields the size of a terminal at first, and after each change.
type terminalSizes struct {
	terminal int
	changed  chan os.Signal
}

func watchSize(terminal int) terminalSizes {
	sizes := terminalSizes{terminal, make(chan os.Signal, 1)}
	sizes.changed <- syscall.SIGWINCH
	signal.Notify(sizes.changed, syscall.SIGWINCH)
	return sizes
}

func (s terminalSizes) Next() *remotecommand.TerminalSize {
	<-s.changed
	width, height, _ := term.GetSize(s.terminal) // zero leaves the size to the program
	return &remotecommand.TerminalSize{Width: uint16(width), Height: uint16(height)}
}
