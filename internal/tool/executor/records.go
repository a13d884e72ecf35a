package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"mothership/internal/addon/action"
	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/files"
	"mothership/internal/site"
)

const keptRecords = 1000

func saveRecord(root site.Root, record *action.Record) error {
	return errors.Join(
		files.WriteJSON(root.State("actions", record.ID+".json"), record, files.Private),
		files.Prune(root.State("actions"), "*.json", keptRecords))
}

// readRecords returns the newest first, beside the error of those that cannot be read.
func readRecords(root site.Root) ([]*action.Record, error) {
	paths, err := files.Matching(root.State("actions"), "*.json")
	records := []*action.Record{}
	for _, path := range slices.Backward(paths) {
		record := new(action.Record)
		found, problem := files.ReadJSON(path, record)
		if err = errors.Join(err, problem); found && problem == nil {
			records = append(records, record)
		}
	}
	return records, err
}

func listCommand() *cli.Command {
	return &cli.Command{
		Name: "list", Summary: "List who asked for which action in the portal", Example: "portal-executor list",
		Run: func(_ context.Context, call *cli.Call) error {
			records, err := readRecords(call.Env.Config)
			return errors.Join(err, call.PrintAs(records, func(w io.Writer) {
				if len(records) == 0 {
					fmt.Fprintln(w, "No action has been asked for.")
					return
				}
				table.Row(w, "WHEN", "WHO", "DEVICE", "COMMAND", "STATE")
				for _, r := range records {
					table.Row(w, site.ShowTime(r.At), r.By, r.Device, r.Command, string(r.State))
				}
			}))
		},
	}
}
