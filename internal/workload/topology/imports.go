package topology

import (
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"mothership/internal/files"
	"mothership/internal/files/finding"
)

// importModule adds the nodes of modules/NAME.yaml under an alias, and makes its outputs known to what follows.
func (c *compiler) importModule(item value, variables *scope) {
	fields := item.fields("module*", "as*", "when", "parameters")
	alias, path := fields["as"].name("import"), findModule(fields["module"])
	if path == "" || !item.spend(budget/maxCopies) {
		return
	}
	root, ok := c.open(path)
	if !ok {
		return
	}
	top := root.fields("module*", "nodes*")
	header := top["module"].fields("name*", "parameters", "outputs")

	inner, declared := variables.inner(), map[string]map[string]value{}
	for key, parameter := range header["parameters"].entries() {
		declared[key.text()] = parameter.fields("type", "required", "default")
		inner.values["var."+key.text()] = declared[key.text()]["default"].node
	}
	for key, given := range fields["parameters"].entries() {
		name := key.oneOf("parameter", sortedKeys(declared))
		checkType(declared[name]["type"], given)
		inner.values["var."+name] = filledIn(given)
	}
	for name, parameter := range declared {
		if inner.values["var."+name] == nil && parameter["required"].boolean() {
			item.report(finding.Error, "the parameter %q is missing", name)
			inner.setText("var."+name, "0") // so that its uses are not reported too
		}
	}
	c.addNodes(top["nodes"].in(inner), alias, always.and(fields["when"]))
	for key, output := range header["outputs"].in(inner).entries() {
		if output.is(yaml.MappingNode) {
			output = output.fields("type", "value*")["value"]
		}
		variables.setText("module."+alias+"."+key.text(), output.markedText())
	}
}

func findModule(name value) string {
	if !name.present() {
		return ""
	}
	dir := filepath.Join(filepath.Dir(name.file), "modules")
	paths, _ := files.Matching(dir, "*.y*ml")
	var names []string
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	}
	if i := slices.Index(names, name.text()); i >= 0 {
		return paths[i]
	}
	name.errorf("there is no %s%s", filepath.Join(dir, name.text()+".yaml"), finding.Suggest(name.text(), names))
	return ""
}

func checkType(declared, given value) {
	switch strings.ToLower(declared.text()) {
	case "int", "integer":
		given.number(-1<<31, 1<<31-1)
	case "bool", "boolean":
		given.boolean()
	case "list":
		given.list()
	}
}

// filledIn copies a parameter with the importer's variables substituted, since nothing is substituted twice.
func filledIn(v value) *yaml.Node {
	node := &yaml.Node{Kind: v.node.Kind, Tag: v.node.ShortTag(), Line: v.node.Line}
	if strings.Count(v.path, ".")+strings.Count(v.path, "[") > maxMergeDepth {
		v.errorf("is nested deeper than the limit of %d", maxMergeDepth)
		return node
	}
	switch node.Kind {
	case yaml.SequenceNode:
		for _, item := range v.list() {
			node.Content = append(node.Content, filledIn(item))
		}
	case yaml.MappingNode:
		for key, item := range v.entries() {
			node.Content = append(node.Content, key.node, filledIn(item))
		}
	default:
		node.Value = v.markedText()
	}
	return node
}
