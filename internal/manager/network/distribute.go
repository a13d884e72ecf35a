package network

import (
	"context"
	"fmt"
	"io"
	"sync"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/component/control"
	"mothership/internal/network"
)

const nodeFile = "/root/tappaas/zones.json"

func distribute(ctx context.Context, call *cli.Call) error {
	s, err := network.Zones(call.Env.Config)
	if err != nil {
		return err
	}
	view, err := effectiveView(call)
	if err != nil {
		return err
	}
	type outcome struct {
		Node   string `json:"node"`
		Result string `json:"result"`
		Failed bool   `json:"failed,omitempty"`
	}
	outcomes := make([]outcome, len(s.Site.Nodes))
	var copies sync.WaitGroup
	for i, node := range s.Site.Nodes {
		if outcomes[i] = (outcome{Node: node, Result: "would get " + nodeFile}); !call.Bool("dry-run") {
			copies.Go(func() {
				outcomes[i].Result = "has " + nodeFile
				if err := control.CopyToNode(ctx, call.Env, node, nodeFile, view); err != nil {
					outcomes[i].Result, outcomes[i].Failed = "FAILED: "+err.Error(), true
				}
			})
		}
	}
	copies.Wait()
	failed := 0
	for _, o := range outcomes {
		if o.Failed {
			failed++
		}
	}
	err = call.PrintAs(outcomes, func(w io.Writer) {
		for _, o := range outcomes {
			table.Row(w, o.Node, o.Result)
		}
	})
	if err == nil && failed > 0 {
		err = fmt.Errorf("%d of %d nodes did not get the zones: run this again once they answer", failed, len(outcomes))
	}
	return err
}
