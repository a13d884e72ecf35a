package cli

import (
	"io"

	"mothership/internal/cli/diagram"
)

// DiagramFlags choose how Call.Draw draws.
func DiagramFlags() []Flag {
	return []Flag{String("format", "`tree` or mermaid (default: tree)"), Bool("mermaid", "the same as --format mermaid")}
}

// Draw prints a graph.
func (c *Call) Draw(nodes []diagram.Node) error {
	draw := diagram.Tree
	switch format := c.String("format"); {
	case format == "mermaid" || c.Bool("mermaid"):
		draw = diagram.Mermaid
	case format != "" && format != "tree":
		return Usagef("--format is tree or mermaid, not %q", format)
	}
	return c.PrintAs(nodes, func(w io.Writer) { draw(w, nodes) })
}
