package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
)

// referenceCommand prints the component's part of docs/commands.md.
func (c Component) referenceCommand() *Command {
	return &Command{
		Name: "reference", Summary: "Describe every command, in Markdown", Hidden: true, Tolerant: true,
		Run: func(_ context.Context, call *Call) error {
			fmt.Fprintf(call.Stdout, "\n## %s\n\n%s.\n", c.Name, c.Summary)
			writeReference(call.Stdout, c.Name, slices.Concat(c.Commands, c.serviceCommands()))
			return nil
		},
	}
}

func writeReference(w io.Writer, path string, commands []*Command) {
	for _, c := range commands {
		if c.Hidden {
			continue
		}
		if c.Run != nil {
			fmt.Fprintf(w, "\n### `%s`\n\n%s.\n\n```text\n", strings.TrimSpace(path+" "+c.Name+" "+c.Args), c.Summary)
			for _, flag := range c.Flags {
				name, usage, _ := strings.Cut(flag.String(), "\t")
				name, _, _ = strings.Cut(name, " [")
				fmt.Fprintf(w, "%-26s %s\n", name, usage)
			}
			fmt.Fprintf(w, "$ %s\n```\n", strings.ReplaceAll(c.example(), "\n", "\n$ "))
		}
		writeReference(w, path+" "+c.Name, c.Commands)
	}
}
