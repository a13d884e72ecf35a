package site

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/component/control"
	"mothership/internal/component/observe"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
)

const nodesField = "hardware.nodes"

func nodes(doc *jsondoc.Object) []any {
	return append([]any{}, doc.Object("hardware").Array("nodes")...)
}

func nodeIndex(doc *jsondoc.Object, name string) int {
	return slices.IndexFunc(nodes(doc), func(item any) bool {
		node, _ := item.(*jsondoc.Object)
		return node.String("name") == name
	})
}

func nodeCommand() *cli.Command {
	return &cli.Command{Name: "node", Summary: "Manage the site's list of Proxmox nodes", Commands: []*cli.Command{
		{Name: "list", Summary: "List the nodes; the first is the primary", Example: "site-manager node list", Run: listNodes},
		{
			Name: "add", Args: "NAME", Summary: "Add a node that has joined the cluster to site.json",
			Example: "site-manager node add tappaas2 --pool tanka1", Run: addNode,
			Flags: []cli.Flag{
				cli.Strings("pool", "a storage `POOL` of the node"),
				cli.Bool("config-only", "changes nothing: no node is ever installed or joined"), cli.Bool("yes", "changes nothing: nothing is asked"),
			},
		},
		{
			Name: "delete", Args: "NAME", Summary: "Take a node off the list; the machine is not touched", Example: "site-manager node delete tappaas2",
			Flags: []cli.Flag{cli.Bool("force", "also if modules name it")}, Run: deleteNode,
		},
		{
			Name: "reconcile", Summary: "List the cluster's nodes that site.json lacks", Example: "site-manager node reconcile --apply",
			Flags: []cli.Flag{applyFlag()},
			Run: func(ctx context.Context, call *cli.Call) error {
				chain := &control.Chain{Apply: call.Bool("apply")}
				reconcileNodes(ctx, call, chain)
				return call.Finish(chain, chain.Status())
			},
		},
	}}
}

func listNodes(_ context.Context, call *cli.Call) error {
	s, err := call.Env.Config.Site()
	if err != nil {
		return err
	}
	return call.PrintAs(nodes(s.Doc), func(w io.Writer) {
		table.Row(w, "NAME", "POOLS")
		for _, node := range s.Doc.Object("hardware").Objects("nodes") {
			table.Row(w, node.String("name"), strings.Join(node.Strings("storagePools"), ", "))
		}
	})
}

func appendNode(ctx context.Context, call *cli.Call, name string, pools []string) error {
	return edit(ctx, call.Env, func(doc *jsondoc.Object) error {
		if nodeIndex(doc, name) >= 0 {
			return fmt.Errorf("site.json already lists node %q", name)
		}
		doc.SetPath(nodesField, append(nodes(doc), jsondoc.New("name", name, "storagePools", jsondoc.List(pools))))
		return nil
	})
}

func addNode(ctx context.Context, call *cli.Call) error {
	if err := appendNode(ctx, call, call.Arg(0), call.StringSlice("pool")); err != nil {
		return err
	}
	return call.Printf("added node %s", call.Arg(0))
}

func deleteNode(ctx context.Context, call *cli.Call) error {
	name := call.Arg(0)
	modules, _, err := module.List(call.Env.Config)
	if err != nil {
		return err
	}
	var users []string
	for _, m := range modules {
		if m.Managed() && (m.Fields.String("node") == name || m.Fields.String("HANode") == name) {
			users = append(users, m.Name)
		}
	}
	err = edit(ctx, call.Env, func(doc *jsondoc.Object) error {
		i := nodeIndex(doc, name)
		if i < 0 {
			return fmt.Errorf("site.json lists no node %q", name)
		}
		if users != nil && !call.Bool("force") {
			return fmt.Errorf("modules name node %q: %s. Move them first, or pass --force", name, finding.Some(users))
		}
		doc.SetPath(nodesField, slices.Delete(nodes(doc), i, i+1))
		return nil
	})
	if err != nil {
		return err
	}
	return call.Printf("deleted node %s", name)
}

func reconcileNodes(ctx context.Context, call *cli.Call, chain *control.Chain) {
	s, err := call.Env.Config.Site()
	var inventory observe.Inventory
	if err == nil {
		inventory, err = observe.Proxmox(ctx, call.Env, false)
	}
	status, lines := cli.ExitOK, []string{}
	if err == nil && !inventory.Configured {
		lines = append(lines, "skipped: the settings name no Proxmox")
	}
	for _, node := range inventory.Nodes {
		if err != nil || slices.Contains(s.Nodes, node.Name) {
			continue
		}
		if lines = append(lines, "add "+node.Name); chain.Apply {
			err = appendNode(ctx, call, node.Name, nil)
		} else {
			status = cli.ExitPending
		}
	}
	if err != nil {
		status, lines = cli.ExitFailed, append(lines, err.Error())
	}
	chain.Note("nodes", status, strings.Join(lines, "\n"))
}
