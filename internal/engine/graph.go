// Package engine plans and applies a graph of desired objects, for every controller. It knows no device.
//
// A controller is a Driver: it observes, compares and does single steps. The engine does the rest: order, cycles,
// bounded parallelism, ownership, pruning, and retries by the class of a fault.
package engine

import (
	"bytes"
	"encoding/json"
	"fmt"

	"mothership/internal/engine/dag"
)

// A Node is one object that should exist.
type Node struct {
	// ID is what Needs refer to. Kind and Name identify the object on its system.
	ID   string `json:"id"`
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Owner is whom the object belongs to. It defaults to the graph's name.
	Owner string          `json:"owner,omitempty"`
	Spec  json.RawMessage `json:"spec,omitempty"`
	Needs []string        `json:"needs,omitempty"`
}

// NewNode makes a node whose id is its kind and name. The spec must be plain data.
func NewNode(kind, name string, spec any, needs ...string) Node {
	data, err := json.Marshal(spec)
	if err != nil {
		panic(err)
	}
	return Node{ID: kind + "/" + name, Kind: kind, Name: name, Spec: data, Needs: needs}
}

// A Key identifies an object on its system.
type Key struct{ Kind, Name string }

// Key identifies the node's object.
func (n Node) Key() Key { return Key{n.Kind, n.Name} }

// Decode reads the node's spec. A field that spec lacks, as when a newer manager sent it, is an error.
func (n Node) Decode(spec any) error {
	decoder := json.NewDecoder(bytes.NewReader(n.Spec))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(spec); err != nil {
		return fmt.Errorf("the spec of node %q: %w", n.ID, err)
	}
	return nil
}

// A Graph is everything that its owners want. What they own and is not in it is pruned.
type Graph struct {
	Name string `json:"name"`
	// Owners lists further owners that the graph speaks for, including any that have no node left.
	Owners []string `json:"owners,omitempty"`
	// Labels say where the graph came from. The engine does not read them.
	Labels map[string]string `json:"labels,omitempty"`
	Nodes  []Node            `json:"nodes"`
}

// A CycleError names nodes that need each other.
type CycleError struct {
	// First is the id of one of them.
	First string
	Path  string
}

func (e *CycleError) Error() string { return "dependency cycle: " + e.Path }

// Sorted returns the nodes, each after those it needs, and their needs as positions in that list.
func (g Graph) Sorted() (nodes []Node, needs [][]int, err error) {
	index, keys := make(map[string]int, len(g.Nodes)), make(map[Key]bool, len(g.Nodes))
	for i, node := range g.Nodes {
		if _, twice := index[node.ID]; twice || keys[node.Key()] {
			return nil, nil, fmt.Errorf("node %q (%s %s) is in the graph twice", node.ID, node.Kind, node.Name)
		}
		index[node.ID], keys[node.Key()] = i, true
	}
	edges := make([][]int, len(g.Nodes))
	for i, node := range g.Nodes {
		for _, id := range node.Needs {
			need, ok := index[id]
			if !ok {
				return nil, nil, fmt.Errorf("node %q needs %q, which is not in the graph", node.ID, id)
			}
			edges[i] = append(edges[i], need)
		}
	}
	order, cycles := dag.Order(edges)
	if len(cycles) > 0 {
		return nil, nil, &CycleError{g.Nodes[cycles[0][0]].ID, dag.Describe(cycles[0], func(i int) string { return g.Nodes[i].ID })}
	}
	position := make([]int, len(order))
	needs = make([][]int, len(order))
	for at, i := range order {
		position[i], nodes = at, append(nodes, g.Nodes[i])
		for _, need := range edges[i] {
			needs[at] = append(needs[at], position[need])
		}
	}
	return nodes, needs, nil
}
