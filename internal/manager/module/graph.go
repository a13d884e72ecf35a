package module

import (
	"context"
	"slices"

	"mothership/internal/cli"
	"mothership/internal/cli/diagram"
	"mothership/internal/module"
)

func graphCommand() *cli.Command {
	return &cli.Command{
		Name: "graph", Args: "[MODULE]", Summary: "Draw the dependencies of all modules, or of one module", Example: "module-manager graph --format mermaid",
		Flags: cli.DiagramFlags(), Complete: installedNames, Run: graph,
	}
}

func graph(_ context.Context, call *cli.Call) error {
	modules, err := readable(call)
	if err == nil && call.Arg(0) != "" {
		_, err = module.Read(call.Env.Config, call.Arg(0))
	}
	if err != nil {
		return err
	}
	modules = slices.DeleteFunc(modules, func(m module.Module) bool { return m.Archived() && m.Name != call.Arg(0) })
	providers, drawn, nodes := module.Providers(modules), map[int]bool{}, []diagram.Node{}
	var draw func(i int)
	draw = func(i int) {
		if drawn[i] {
			return
		}
		drawn[i] = true
		node := diagram.Node{ID: modules[i].Name, Label: modules[i].Name, Needs: []string{}}
		for _, provider := range providers[i] {
			node.Needs = append(node.Needs, modules[provider].Name)
			draw(provider)
		}
		nodes = append(nodes, node)
	}
	for i, m := range modules {
		if call.Arg(0) == "" || call.Arg(0) == m.Name {
			draw(i)
		}
	}
	return call.Draw(nodes)
}
