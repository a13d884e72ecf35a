package topology

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"mothership/internal/files/finding"
	"mothership/internal/site"
)

// substitute replaces each ${reference} in one pass. $${ stands for ${, and any other $ is itself.
func substitute(text string, lookup func(reference string) (string, error)) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		if !found {
			return out.String() + text, nil
		}
		if literal, escaped := strings.CutSuffix(before, "$"); escaped {
			out.WriteString(literal + "${")
			text = rest
			continue
		}
		reference, after, closed := strings.Cut(rest, "}")
		if !closed {
			return "", errors.New("a ${ has no closing }; write $${ for a literal one")
		}
		replacement, err := lookup(reference)
		if err != nil {
			return "", err
		}
		out.WriteString(before)
		out.WriteString(replacement)
		text = after
	}
}

// Escape writes a text so that substitution gives it back.
func Escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// A scope holds what references stand for, by their full names, such as var.port and each.region.
type scope struct {
	values map[string]*yaml.Node
	outer  *scope
}

func (s *scope) inner() *scope { return &scope{map[string]*yaml.Node{}, s} }

func (s *scope) setText(name, text string) {
	s.values[name] = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func (s *scope) find(name string) *yaml.Node {
	for ; s != nil; s = s.outer {
		if node, ok := s.values[name]; ok {
			return node
		}
	}
	return nil
}

// whole returns the list or map that a scalar stands for, if it is one reference and nothing else.
func (s *scope) whole(node *yaml.Node) *yaml.Node {
	if reference, ok := strings.CutPrefix(node.Value, "${"); ok && node.Kind == yaml.ScalarNode && strings.HasSuffix(reference, "}") {
		if target := s.find(strings.TrimSuffix(reference, "}")); target != nil && target.Kind != yaml.ScalarNode {
			return target
		}
	}
	return nil
}

func (s *scope) text(reference string) (string, error) {
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	prefix, _, _ := strings.Cut(name, ".")
	switch node := s.find(name); {
	case prefix == "secret":
		secret := Value{Generate: strings.TrimPrefix(reference, "secret.")}
		return secret.Marked(), site.CheckName("secret", secret.Generate)
	case node != nil && node.Kind != yaml.ScalarNode:
		return "", fmt.Errorf("${%s} is a list or a map, and cannot be part of a text", name)
	case node != nil && node.ShortTag() != "!!null":
		return node.Value, nil
	case !slices.Contains([]string{"var", "each", "module"}, prefix):
		return "", fmt.Errorf("${%.60s} is not a reference: write ${var.%.60[1]s} for a variable, or $${%.60[1]s} for the text itself", name)
	case hasFallback:
		return fallback, nil
	}
	var known []string
	for ; s != nil; s = s.outer {
		known = slices.AppendSeq(known, maps.Keys(s.values))
	}
	return "", fmt.Errorf("${%.60s} has no value%s", name, finding.Suggest(name, slices.DeleteFunc(known, func(k string) bool { return k == name })))
}
