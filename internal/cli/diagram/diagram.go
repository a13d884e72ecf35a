// Package diagram draws what needs what, as a tree or as Mermaid.
package diagram

import (
	"fmt"
	"io"
	"strings"
)

// A Node is one box, with the ids of those that it needs.
type Node struct {
	ID    string   `json:"id"`
	Label string   `json:"label"`
	Needs []string `json:"needs"`
}

// maxIndent keeps the drawing of a long chain from growing with the square of its length.
const maxIndent = 200

// Tree draws each node that nothing needs, with its needs beneath it. A node is unfolded once.
func Tree(w io.Writer, nodes []Node) {
	byID, needed, drawn := map[string]Node{}, map[string]bool{}, map[string]bool{}
	for _, node := range nodes {
		byID[node.ID] = node
		for _, need := range node.Needs {
			needed[need] = true
		}
	}
	var draw func(id, lead, indent string)
	draw = func(id, lead, indent string) {
		node, known := byID[id]
		switch {
		case !known:
			fmt.Fprintf(w, "%s%s (absent)\n", lead, id)
		case len(node.Needs) > 0 && drawn[id]:
			fmt.Fprintf(w, "%s%s, as above\n", lead, node.Label)
		case len(indent) > maxIndent:
			fmt.Fprintf(w, "%s%s, continued below\n", lead, node.Label)
		default:
			fmt.Fprintf(w, "%s%s\n", lead, node.Label)
			drawn[id] = true
			for i, need := range node.Needs {
				if i < len(node.Needs)-1 {
					draw(need, indent+"├── ", indent+"│   ")
				} else {
					draw(need, indent+"└── ", indent+"    ")
				}
			}
		}
	}
	for _, rootsOnly := range []bool{true, false} { // the second round draws cycles, and what was too deep
		for _, node := range nodes {
			if !drawn[node.ID] && (!rootsOnly || !needed[node.ID]) {
				draw(node.ID, "", "")
			}
		}
	}
}

var mermaidText = strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "`", "#96;", "\n", " ")

// Mermaid draws a flowchart with an arrow from each node to what it needs.
func Mermaid(w io.Writer, nodes []Node) {
	fmt.Fprintln(w, "flowchart TD")
	number := map[string]int{}
	box := func(id, label string) {
		number[id] = len(number) + 1
		fmt.Fprintf(w, "  n%d[\"%s\"]\n", number[id], mermaidText.Replace(label))
	}
	for _, node := range nodes {
		box(node.ID, node.Label)
	}
	for _, node := range nodes {
		for _, need := range node.Needs {
			if number[need] == 0 {
				box(need, need+" (absent)")
			}
			fmt.Fprintf(w, "  n%d --> n%d\n", number[node.ID], number[need])
		}
	}
}
