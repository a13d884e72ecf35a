package topology

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A template is one entry under nodes. It yields one draft, several with forEach, or none if its condition is false.
type template struct {
	id          string
	conditional bool
	repeated    bool
	group       string // the named iteration that it follows
	drafts      []*draft
}

// A draft is a node whose references to others are not resolved yet.
type draft struct {
	template  *template
	id        string
	each      string // the value that this copy is for
	alias     string // the import that it came from
	at        value
	excluded  bool
	dependsOn []value

	nodeType *nodeType
	name     string
	nameAt   value
	spec     any
	route    *Route
	routeAt  value
	// volumesAt and portsAt place the mistakes that show only among all nodes.
	volumesAt map[string]value
	portsAt   map[Port]value
	// addressesAt and networkModeAt are resolved among all nodes.
	addressesAt   []value
	networkModeAt value
	needs         []*draft
	cares         map[string]Care
	noBackup      []string
}

// A condition is what an import's `when` means for the nodes that it brings.
type condition struct{ conditional, excluded bool }

var always condition

func (c condition) and(when value) condition {
	return condition{c.conditional || when.present(), c.excluded || when.present() && !when.boolean()}
}

type iteration struct {
	as     string
	values []string
}

func readIteration(v value) iteration {
	fields := v.fields("as*", "in*")
	it, in := iteration{as: fields["as"].text()}, fields["in"]
	if !in.is(yaml.ScalarNode) {
		it.values = in.texts()
	} else if json.Unmarshal([]byte(in.text()), &it.values) != nil {
		in.errorf("must be a list, or a variable that holds one")
	}
	if len(it.values) > maxCopies {
		in.errorf("has %d values, and the limit is %d", len(it.values), maxCopies)
		it.values = nil
	}
	if len(slices.Compact(slices.Sorted(slices.Values(it.values)))) != len(it.values) {
		in.errorf("has a value twice")
		it.values = nil
	}
	return it
}

var nodeKeys = []string{"type*", "spec", "dependsOn", "when", "forEach"}

func (c *compiler) addNodes(nodes value, alias string, outer condition) {
	for key, node := range nodes.entries() {
		t := &template{id: strings.TrimPrefix(alias+"."+key.text(), ".")}
		if c.templates[t.id] != nil {
			key.errorf("there is another node %q", t.id)
			continue
		}
		c.templates[t.id] = t
		fields := node.fields(nodeKeys...)
		it := iteration{values: []string{""}}
		if forEach := fields["forEach"]; forEach.is(yaml.ScalarNode) {
			t.repeated, t.group = true, forEach.oneOf("iteration", sortedKeys(c.iterations))
			it = c.iterations[t.group]
		} else if forEach.present() {
			t.repeated, it = true, readIteration(forEach)
		}
		for _, each := range it.values {
			if len(c.drafts) == maxNodes {
				key.errorf("the topology has more nodes than the limit of %d", maxNodes)
				return
			}
			d, variables := &draft{template: t, id: t.id, each: each, alias: alias, at: key}, nodes.scope
			if t.repeated {
				d.id, variables = t.id+"."+each, variables.inner()
				variables.setText("each."+it.as, each)
			}
			when := outer.and(fields["when"].in(variables))
			t.conditional, d.excluded, d.dependsOn = when.conditional, when.excluded, fields["dependsOn"].in(variables).list()
			if d.nodeType = types[fields["type"].in(variables).oneOf("type", typeNames())]; d.nodeType != nil && !d.excluded {
				spec := fields["spec"].in(variables)
				if !spec.present() {
					spec = node.at(".spec", &yaml.Node{Kind: yaml.MappingNode, Line: key.node.Line})
				}
				d.nodeType.read(d, spec)
			}
			t.drafts, c.drafts = append(t.drafts, d), append(c.drafts, d)
		}
	}
}
