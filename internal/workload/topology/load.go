package topology

import (
	"maps"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
)

// The limits of one topology, with its imports.
const (
	maxNodes       = 5000
	maxCopies      = 1000
	maxMergeDepth  = 16
	maxFindings    = 1000
	maxSuggestions = 50
	// budget bounds the size, in bytes, of all that is read, each time that it is read. A value costs nodeCost and its length.
	budget   = 32 << 20
	nodeCost = 32
)

// A compiler gathers the nodes of one topology.
type compiler struct {
	name       string
	found      finding.List
	spent      int
	iterations map[string]iteration
	templates  map[string]*template
	drafts     []*draft
	// traced is set only by TraceVariables.
	traced map[string]*Variable
}

func newCompiler() *compiler {
	return &compiler{templates: map[string]*template{}, iterations: map[string]iteration{}}
}

// Load compiles the topology in a file. overrides, which may be nil, replace its variables or add to them.
// The graph is of use only if the findings hold no error.
func Load(path string, overrides *jsondoc.Object) (engine.Graph, finding.List) {
	return newCompiler().load(path, overrides)
}

func (c *compiler) load(path string, overrides *jsondoc.Object) (engine.Graph, finding.List) {
	root, ok := c.open(path)
	if !ok {
		return engine.Graph{}, c.found
	}
	if isCompose(root) {
		root.errorf("this is a Compose file: add it with 'mothership add', or make a topology of it with 'mothership container import'")
		return engine.Graph{}, c.found
	}
	top := root.fields(topKeys...)
	variables := c.variables(top["variables"], overrides)

	identity := top["desiredState"].in(variables).fields("namespace*", "name*")
	c.name = identity["name"].name("topology")
	absolute, _ := filepath.Abs(path)
	g := engine.Graph{Name: c.name, Labels: map[string]string{LabelNamespace: identity["namespace"].text(), LabelFile: absolute}}

	for key, item := range top["iterations"].in(variables).entries() {
		c.iterations[key.text()] = readIteration(item)
	}
	for _, item := range top["imports"].in(variables).list() {
		c.importModule(item, variables)
	}
	c.addNodes(top["nodes"].in(variables), "", always)
	if len(c.templates) == 0 && c.found.Err() == nil {
		root.errorf("it has no nodes; to take a topology down, use 'mothership container remove'")
	}
	c.applyFaultPolicy(top["faultPolicy"].in(variables))
	g.Nodes = c.link(top["orderingConstraints"])
	c.labelCares(g)
	g = c.labelRoutes(g)
	return g, c.found
}

var topKeys = []string{"desiredState*", "variables", "nodes", "iterations", "imports", "faultPolicy", "orderingConstraints"}

func isCompose(root value) bool {
	has := func(key string) bool {
		return slices.ContainsFunc(root.node.Content, func(node *yaml.Node) bool { return node.Value == key })
	}
	return has("services") && !has("desiredState")
}

// open parses a file that holds one YAML document.
func (c *compiler) open(path string) (root value, ok bool) {
	documents, found := ReadYAML(path)
	if c.found = append(c.found, found...); len(found) > 0 {
		return root, false
	}
	if len(documents) != 1 {
		c.found.Errorf(path, "", "holds %d YAML documents, and must hold one", len(documents))
		return root, false
	}
	return value{file: path, c: c}.at("", documents[0]), true
}

func (c *compiler) variables(declared value, overrides *jsondoc.Object) *scope {
	s, given := new(scope).inner(), map[string]string{}
	for key, item := range declared.entries() {
		s.values["var."+key.text()] = item.node
		if file := givenFile(item.node); file != "" {
			s.setText("var."+key.text(), mark(file, ""))
			given[key.text()] = file
		}
	}
	for name, override := range overrides.All() {
		if text, ok := jsondoc.Scalar(override); ok {
			s.setText("var."+name, text)
			continue
		}
		if file := ReferredFile(override); file != "" {
			s.setText("var."+name, mark(file, ""))
			continue
		}
		var document yaml.Node
		if text, err := jsondoc.Format(override); err == nil && yaml.Unmarshal(text, &document) == nil {
			s.values["var."+name] = document.Content[0]
		}
	}
	if c.traced != nil {
		c.markVariables(s, given)
	}
	return s
}

// suggest looks for a near name only for the first mistakes, since each look takes time with the number of nodes.
func (c *compiler) suggest(name string, known func() []string) string {
	if len(c.found) >= maxSuggestions {
		return ""
	}
	return finding.Suggest(name, known())
}

// name reads a name that Podman, DNS and a file system all accept.
func (v value) name(what string) string {
	text := v.text()
	if err := site.CheckName(what, text); err != nil && v.present() {
		v.errorf("%s", err)
	}
	return text
}

// oneOf reads a word from a fixed set.
func (v value) oneOf(what string, known []string) string {
	text := v.text()
	if v.present() && !slices.Contains(known, text) {
		if hint := finding.Suggest(text, known); hint != "" {
			v.errorf("no %s %q%s", what, text, hint)
		}
		v.errorf("no %s %q; there are %v", what, text, known[:min(len(known), 10)])
	}
	return text
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
