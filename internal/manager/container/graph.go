package container

import (
	"context"
	"fmt"

	"mothership/internal/cli"
	"mothership/internal/cli/diagram"
)

func graphCommand() *cli.Command {
	return &cli.Command{
		Name: "graph", Args: "FILE", Summary: "Draw a topology's dependencies", Example: "container-manager graph shop.yaml --format mermaid",
		Flags: append(cli.DiagramFlags(), variableFlag()),
		Run: func(_ context.Context, call *cli.Call) error {
			g, err := compile(call)
			if err != nil {
				return err
			}
			nodes := []diagram.Node{}
			for _, node := range g.Nodes {
				nodes = append(nodes, diagram.Node{ID: node.ID, Label: fmt.Sprintf("%s (%s)", node.Name, node.Kind), Needs: append([]string{}, node.Needs...)})
			}
			return call.Draw(nodes)
		},
	}
}
