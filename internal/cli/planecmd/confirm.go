package planecmd

import (
	"context"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files/jsondoc"
	"mothership/internal/network"
	"mothership/internal/network/equipment"
)

// Confirm makes the verb that records that a person has done the printed steps.
// record edits the inventory for the named device, or with "" for all, and returns the devices that it recorded.
func Confirm(record func(n *network.Network, actual *jsondoc.Object, only string) ([]string, error)) func(context.Context, *cli.Call) error {
	return func(ctx context.Context, call *cli.Call) error {
		n, err := network.Load(ctx, call.Env)
		if err != nil {
			return err
		}
		var names []string
		err = call.Env.Config.EditOrCreate(ctx, equipment.ActualFile, func(actual *jsondoc.Object) error {
			names, err = record(n, actual, call.Arg(0))
			return err
		})
		if err != nil {
			return err
		}
		return call.Printf("Recorded as set: %s.", strings.Join(names, ", "))
	}
}
