// Package cli gives every binary the same command line: flags, help, completion, output, exit codes
// and the component verbs. Other packages return errors; only this one turns them into exit codes.
package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v3"

	"mothership/internal/cli/progress"
	"mothership/internal/files/finding"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/settings"
)

// A Command is a verb, or a noun that groups verbs.
type Command struct {
	Name    string
	Aliases []string
	// Args names the positional arguments, and so fixes their number: "FILE", "[NAME]", "NAME [VALUE...]".
	Args    string
	Summary string
	// Example is one or more whole command lines.
	Example  string
	Flags    []Flag
	Run      func(ctx context.Context, call *Call) error
	Commands []*Command
	// Complete offers values for the arguments.
	Complete func(env local.Env) []string
	// CompleteAfter offers values for the arguments after the first, in place of Complete.
	CompleteAfter func(env local.Env, first string) []string
	// Tolerant commands run even if the settings are faulty, in order to report that.
	Tolerant bool
	Hidden   bool
	// OtherFlags names a Strings flag that collects each undeclared `--key value` as key=value.
	OtherFlags string
}

// exampleBreak comes before each example in the help.
const exampleBreak = "\n  "

func (c *Command) build() *urfave.Command {
	built := &urfave.Command{
		Name: c.Name, Aliases: c.Aliases, Usage: c.Summary, ArgsUsage: c.Args, Flags: c.Flags, Hidden: c.Hidden,
		Action: c.action, HideHelpCommand: len(c.Commands) == 0, DisableSliceFlagSeparator: true,
		OnUsageError: func(_ context.Context, cmd *urfave.Command, err error, _ bool) error {
			return explainUsage(cmd, err)
		},
	}
	if example := c.example(); example != "" {
		built.Description = "Example:" + exampleBreak + strings.ReplaceAll(example, "\n", exampleBreak)
	}
	if c.Complete != nil {
		built.ShellComplete = c.complete
	}
	for _, child := range c.Commands {
		built.Commands = append(built.Commands, child.build())
	}
	return built
}

// example is the command's own, or for a noun that of its first verb.
func (c *Command) example() string {
	if c.Example == "" && len(c.Commands) > 0 {
		return c.Commands[0].example()
	}
	return c.Example
}

func (c *Command) action(ctx context.Context, cmd *urfave.Command) error {
	if c.Run == nil {
		return c.noSuchVerb(cmd)
	}
	if err := c.checkArgs(cmd); err != nil {
		return err
	}
	call, err := newCall(cmd)
	if err != nil {
		return err
	}
	if call.SettingsErr != nil && !c.Tolerant {
		return call.SettingsErr
	}
	return c.Run(ctx, call)
}

func (c *Command) noSuchVerb(cmd *urfave.Command) error {
	var verbs []string
	for _, child := range c.Commands {
		if !child.Hidden {
			verbs = append(verbs, child.Name)
		}
	}
	if word := cmd.Args().First(); word != "" {
		return Usagef("no command %q%s; see '%s --help'", word, finding.Suggest(word, verbs), cmd.FullName())
	}
	return Usagef("give a command: %s; see '%s --help'", strings.Join(verbs, ", "), cmd.FullName())
}

func (c *Command) checkArgs(cmd *urfave.Command) error {
	names := strings.Fields(c.Args)
	required := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name[0] == '[' || name == "--" })
	switch given := cmd.Args().Len(); {
	case given < len(required):
		return Usagef("%s is missing; usage: %s %s", required[given], cmd.FullName(), c.Args)
	case given > len(names) && !strings.Contains(c.Args, "..."):
		return Usagef("unexpected argument %q; usage: %s %s", cmd.Args().Get(len(names)), cmd.FullName(), c.Args)
	}
	return nil
}

func (c *Command) complete(ctx context.Context, cmd *urfave.Command) {
	if typed := os.Args[len(os.Args)-2]; strings.HasPrefix(typed, "-") {
		urfave.DefaultCompleteWithFlags(ctx, cmd)
		return
	}
	call, err := newCall(cmd)
	if err != nil {
		return
	}
	values := c.Complete(call.Env)
	if c.CompleteAfter != nil && cmd.Args().Present() {
		values = c.CompleteAfter(call.Env, call.Arg(0))
	}
	for _, value := range values {
		fmt.Fprintln(call.Stdout, value)
	}
}

func newCall(cmd *urfave.Command) (*Call, error) {
	config, err := site.Resolve(cmd.String("config-dir"))
	if err != nil {
		return nil, err
	}
	root := cmd.Root()
	call := &Call{Command: cmd, Stdin: root.Reader, Stdout: root.Writer}
	call.Env = local.Env{Config: config, Log: progress.New(root.ErrWriter)}
	call.Env.Settings, call.SettingsErr = settings.Load(settings.Path())
	return call, nil
}

// WithOptionalNoun offers verbs both on their own and after a noun, as in `site-manager [site] show`.
// It takes a function since each place needs flags of its own.
func WithOptionalNoun(noun string, verbs func() []*Command) []*Command {
	return append(verbs(), &Command{Name: noun, Summary: "The same verbs, after the noun", Commands: verbs(), Hidden: true})
}
