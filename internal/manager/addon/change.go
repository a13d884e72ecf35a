package addon

import (
	"context"
	"fmt"
	"io"
	"strings"

	"mothership/internal/addon"
	"mothership/internal/cli"
)

func dryRunFlag() cli.Flag {
	return cli.Bool("dry-run", "show what would be registered, and write nothing")
}

func addCommand() *cli.Command {
	return &cli.Command{
		Name: "add", Args: "ADDRESS", Summary: "Register the addon that a running container serves",
		Example: "addon-manager add http://example:8080 --dry-run",
		Flags: []cli.Flag{
			dryRunFlag(), cli.String("space", "the launchpad `SPACE` for its tiles, unless it has its own"),
			cli.Bool("replace-address", "confirm that an installed addon moves to this address"),
		},
		Run: func(ctx context.Context, call *cli.Call) error {
			return install(ctx, call, addon.Request{ProxyURL: call.Arg(0), Space: call.String("space"), ReplaceAddress: call.Bool("replace-address")})
		},
	}
}

func refreshCommand() *cli.Command {
	return &cli.Command{
		Name: "refresh", Args: "KEY", Summary: "Update an addon from the manifest that it serves now", Example: "addon-manager refresh example",
		Flags: []cli.Flag{dryRunFlag()}, Complete: keys,
		Run: func(ctx context.Context, call *cli.Call) error {
			r, err := installed(call.Env, call.Arg(0))
			if err != nil {
				return err
			}
			return install(ctx, call, addon.Request{ProxyURL: r.Address, Key: r.Key(), Refresh: true})
		},
	}
}

func install(ctx context.Context, call *cli.Call, request addon.Request) error {
	request.DryRun = call.Bool("dry-run")
	out, err := addon.Open(call.Env).Install(ctx, look(ctx, call.Env), request)
	if err != nil {
		return err
	}
	return call.PrintAs(out, func(w io.Writer) {
		verb := "installed"
		switch {
		case out.Adopt:
			verb = "adopted"
		case out.PreviousAddress != "":
			verb = "moved from " + out.PreviousAddress
		case out.Refresh:
			verb = "refreshed"
		}
		tense := map[bool]string{false: "is", true: "would be"}[out.DryRun]
		fmt.Fprintf(w, "%s %s %s: at %s, tiles: %d, slot rows: %d\n", out.Key, tense, verb, out.App.ProxyURL, out.Tiles, out.Slots)
		if old := out.Replaces; old != nil && len(old.Losses) > 0 {
			row(w, "These go: "+strings.Join(old.Losses, ", "))
		}
		printParts(w, out.Components, out.Setup)
	})
}

func removeCommand() *cli.Command {
	return &cli.Command{
		Name: "remove", Args: "KEY", Summary: "Take an addon out of the portal; its containers and data stay",
		Example: "addon-manager remove example", Complete: keys,
		Run: func(ctx context.Context, call *cli.Call) error {
			out, err := addon.Open(call.Env).Remove(ctx, look(ctx, call.Env), call.Arg(0))
			if err != nil {
				return err
			}
			return call.PrintAs(out, func(w io.Writer) {
				fmt.Fprintf(w, "%s is removed: tiles: %d, slot rows: %d\n", call.Arg(0), out.Removed.Tiles, out.Removed.Rows)
				if len(out.RemainingWorkloads) > 0 {
					fmt.Fprintln(w, "These workloads are left as they are:", strings.Join(out.RemainingWorkloads, ", "))
				}
				if out.Module != "" {
					fmt.Fprintf(w, "Module %q registers it again at its next update, unless it is deleted too.\n", out.Module)
				}
			})
		},
	}
}
