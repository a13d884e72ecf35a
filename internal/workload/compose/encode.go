package compose

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"mothership/internal/workload/carry"
	"mothership/internal/workload/topology"
)

// A mapping keeps its keys in order. Its values are mappings, lists, texts, and what fmt prints as one word.
type mapping []entry

type entry struct {
	key   string
	value any
}

func (m mapping) has(key string) bool {
	return slices.ContainsFunc(m, func(e entry) bool { return e.key == key })
}

// put adds a value, and set one that is not empty.
func (m *mapping) put(key string, value any) { *m = append(*m, entry{key, value}) }

func (m *mapping) set(key string, value any) {
	if !carry.Empty(reflect.ValueOf(value)) {
		m.put(key, value)
	}
}

func mappingOf(texts map[string]string) (m mapping) {
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		m.put(key, texts[key])
	}
	return m
}

func encode(m mapping) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(nodeOf(m))
	return text.Bytes(), err
}

func nodeOf(value any) *yaml.Node {
	switch v := value.(type) {
	case mapping:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, e := range v {
			node.Content = append(node.Content, textNode(e.key), nodeOf(e.value))
		}
		if len(v) == 1 && v[0].key == "file" {
			node.Style = yaml.FlowStyle
		}
		return node
	case []string:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = item
		}
		return nodeOf(items)
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, item := range v {
			node.Content = append(node.Content, nodeOf(item))
		}
		return node
	case string:
		return textNode(withVariables(topology.Escape(v)))
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
}

func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if strings.Contains(text, "\n") || text == "<<" {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
