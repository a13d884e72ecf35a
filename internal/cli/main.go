package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	urfave "github.com/urfave/cli/v3"

	"mothership/internal/cli/door"
	"mothership/internal/component"
	"mothership/internal/files/finding"
	"mothership/internal/site/local"
)

// A Component is all that a binary declares. Its kind follows from its name.
type Component struct {
	Name     string
	Summary  string
	Commands []*Command
	// Setup brings the component's recorded state up to date, for `component install` and `component update`.
	// It is idempotent. A component without state has none.
	Setup func(ctx context.Context, env local.Env) error
	// Validate checks the config that a manager owns. Config that is absent has no findings.
	Validate func(ctx context.Context, env local.Env) finding.List
	Checks   []Check
	Services []component.Service
}

// Main runs a component and ends the process.
func Main(c Component) {
	// The first signal asks the command to stop in good order; a second one ends it at once.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	root, args, name := c.Root(), collectOtherFlags(c.Commands, os.Args), c.Name
	if filepath.Base(args[0]) == door.Name {
		args = c.behindDoor(root, args)
		name = door.Name
	}
	err := root.Run(ctx, args)
	var found finding.List
	switch {
	case err == nil || err.Error() == "":
	case errors.As(err, &found) && found.Error() == err.Error():
		fmt.Fprintln(os.Stderr, err)
	default:
		fmt.Fprintf(os.Stderr, "%s: %s\n", name, err)
	}
	os.Exit(exitCode(err))
}

// Root is the whole command line of the component.
func (c Component) Root() *urfave.Command {
	root := (&Command{
		Name: c.Name, Summary: c.Summary,
		Commands: slices.Concat(c.Commands, []*Command{c.verbs(), c.referenceCommand()}, c.serviceCommands()),
		Flags: []Flag{
			&urfave.StringFlag{Name: "config-dir", Usage: "the config root `DIR` (default: $TAPPAAS_CONFIG, $CONFIG_DIR or /home/tappaas/config)"},
			&urfave.BoolFlag{Name: "json", Usage: "print the result as JSON"},
			&urfave.BoolFlag{Name: component.EnvelopeFlag, Hidden: true},
		},
	}).build()
	root.EnableShellCompletion = true
	root.ConfigureShellCompletionCommand = func(completion *urfave.Command) { completion.Hidden = false }
	root.ExitErrHandler = func(context.Context, *urfave.Command, error) {}
	root.Reader, root.Writer, root.ErrWriter = os.Stdin, os.Stdout, os.Stderr
	return root
}
