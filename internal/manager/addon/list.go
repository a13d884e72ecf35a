package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"mothership/internal/addon"
	"mothership/internal/addon/manifest"
	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/site/local"
)

// patience is how long a listing waits to learn whether a refresh is available.
const patience = 500 * time.Millisecond

func rows(ctx context.Context, env local.Env, records ...addon.Record) []addon.Row {
	if len(records) == 0 {
		return []addon.Row{}
	}
	view := look(ctx, env)
	if view.Err != nil {
		env.Log.Warnf("the workloads cannot be seen: %s", view.Err)
	}
	return new(addon.Served).Rows(records, view, patience)
}

// row prints a line of a table, in which an addon's text or a user's name cannot steer the terminal.
func row(w io.Writer, cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.Join(strings.FieldsFunc(cell, unicode.IsControl), " ")
	}
	table.Row(w, cells...)
}

func printRows(w io.Writer, list ...addon.Row) {
	row(w, "KEY", "VERSION", "ADDRESS", "WORKLOADS", "MODULE", "NOTE")
	for _, r := range list {
		row(w, r.Key, r.Version, r.ProxyURL, r.Running, r.Module, noteOn(r))
	}
}

func noteOn(r addon.Row) string {
	switch {
	case r.ServedKey != "":
		return fmt.Sprintf("its address now serves addon %q", r.ServedKey)
	case r.RefreshAvailable:
		return "refresh available"
	}
	return ""
}

func printParts(w io.Writer, components []addon.ComponentState, setup *manifest.Setup) {
	row(w, "COMPONENT", "WORKLOAD", "ROLE", "PHASE", "REASON")
	for _, c := range components {
		row(w, c.Name, c.Workload, c.Role, c.Word(), *cmp.Or(c.Reason, new("")))
	}
	if setup != nil {
		fmt.Fprintln(w, "\nIts setup, whose state the portal shows:")
		for _, s := range setup.Sections {
			row(w, s.Title, map[bool]string{true: "required", false: "optional"}[s.Required], s.Description)
		}
	}
}

func listCommand() *cli.Command {
	return &cli.Command{
		Name: "list", Summary: "List the addons, and how many of their workloads run", Example: "addon-manager list",
		Run: func(ctx context.Context, call *cli.Call) error {
			s, err := addon.Open(call.Env).Read()
			if err != nil {
				return err
			}
			list := rows(ctx, call.Env, s.Records...)
			return errors.Join(append(s.Problems(), call.PrintAs(list, func(w io.Writer) {
				if len(list) == 0 {
					fmt.Fprintln(w, "No addon is installed.")
				} else {
					printRows(w, list...)
				}
			}))...)
		},
	}
}

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Args: "KEY", Summary: "Show an addon's components and setup sections", Example: "addon-manager show example", Complete: keys,
		Run: func(ctx context.Context, call *cli.Call) error {
			r, err := installed(call.Env, call.Arg(0))
			if err != nil {
				return err
			}
			shown := rows(ctx, call.Env, r)[0]
			return call.PrintAs(shown, func(w io.Writer) {
				printRows(w, shown)
				fmt.Fprintln(w)
				printParts(w, shown.Components, shown.Setup)
			})
		},
	}
}
