package topology

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"mothership/internal/files/finding"
)

// A value is one place in a file, read with the variables in force there.
// A method that meets a mistake reports it and returns a zero value, so that reading goes on.
// The zero value stands for a key that is absent or null.
type value struct {
	node  *yaml.Node
	file  string
	path  string
	scope *scope // nil where text is taken as it is
	c     *compiler
	// faulty says that a mistake here was reported, which makes all others about it noise.
	faulty *bool
}

func (v value) present() bool { return v.node != nil && v.node.ShortTag() != "!!null" }

func (v value) report(severity finding.Severity, format string, args ...any) {
	if v.c == nil || len(v.c.found) >= maxFindings || v.c.spent > budget {
		return
	}
	v.c.found = append(v.c.found, finding.Finding{
		File: v.file, Line: v.node.Line, Field: v.path, Severity: severity, Message: fmt.Sprintf(format, args...),
	})
}

// errorf reports the first mistake at this place.
func (v value) errorf(format string, args ...any) {
	if v.faulty != nil && !*v.faulty {
		*v.faulty = true
		v.report(finding.Error, format, args...)
	}
}

// at descends to a child, through an alias or a variable that stands for the whole of it.
func (v value) at(step string, node *yaml.Node) value {
	v.node, v.path, v.faulty = node, strings.TrimPrefix(v.path+step, "."), new(bool)
	if node.Kind == yaml.AliasNode {
		v.node = node.Alias
	}
	if !v.spend(nodeCost + len(v.node.Value)) {
		v.node = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
	return v.in(v.scope)
}

// in reads the value with other variables.
func (v value) in(s *scope) value {
	if v.scope = s; s == nil || v.node == nil {
		return v
	}
	if whole := s.whole(v.node); whole != nil {
		moved := *whole
		moved.Line = v.node.Line
		v.node, v.scope = &moved, nil
	}
	return v
}

// spend counts work against the budget, which is what bounds aliases, variables and copies that multiply.
func (v value) spend(cost int) bool {
	if v.c.spent <= budget && v.c.spent+cost > budget {
		v.errorf("with its aliases, variables and copies written out, the topology is larger than the limit of %d MiB", budget>>20)
	}
	v.c.spent += cost
	return v.c.spent <= budget
}

func (v value) is(kind yaml.Kind) bool { return v.present() && v.node.Kind == kind }

// text returns a scalar as it is written, so that no, 0755 and 1.10 survive, with its variables filled in.
func (v value) text() string { return v.unmark(v.markedText()) }

// markedText is text, with a mark in place of each secret.
func (v value) markedText() string {
	switch {
	case !v.present():
		return ""
	case v.node.Kind != yaml.ScalarNode:
		v.errorf("must be a single value")
		return ""
	case v.scope == nil:
		return v.node.Value
	}
	text, err := substitute(v.node.Value, func(reference string) (string, error) {
		text, err := v.scope.text(reference)
		if v.c.traced != nil {
			text = v.c.markDefault(v.scope, reference, text)
		}
		if !v.spend(len(text)) {
			return "", err
		}
		return text, err
	})
	if err != nil {
		v.errorf("%s", err)
	}
	return text
}

func (v value) number(low, high int) int {
	n, err := strconv.Atoi(strings.TrimSpace(v.text()))
	if v.present() && (err != nil || n < low || n > high) {
		v.errorf("%q is not a whole number from %d to %d", v.text(), low, high)
		return low
	}
	return n
}

func (v value) boolean() bool {
	switch text := strings.ToLower(strings.TrimSpace(v.text())); {
	case slices.Contains([]string{"true", "yes", "on", "y", "1"}, text):
		return true
	case v.present() && !slices.Contains([]string{"false", "no", "off", "n", "0"}, text):
		v.errorf("%q is neither true nor false", text)
	}
	return false
}

// duration reads "90s", "2m" or a number of seconds.
func (v value) duration() time.Duration {
	text := strings.ToLower(strings.TrimSpace(v.text()))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		v.errorf("%q is not a duration such as 30s or 2m", v.text())
	}
	return d
}

func (v value) list() (items []value) {
	if v.present() && v.node.Kind != yaml.SequenceNode {
		v.errorf("must be a list, such as [a, b]")
	} else if v.present() {
		for i, node := range v.node.Content {
			items = append(items, v.at(fmt.Sprintf("[%d]", i), node))
		}
	}
	return items
}

// oneOrList reads a list, or a single value as a list of one.
func (v value) oneOrList() []value {
	if v.is(yaml.ScalarNode) {
		return []value{v}
	}
	return v.list()
}

func (v value) texts() (texts []string) {
	for _, item := range v.list() {
		texts = append(texts, item.text())
	}
	return texts
}

// entries visits a map in order, followed by what its << keys merge in. A key is never substituted.
func (v value) entries() iter.Seq2[value, value] {
	return func(yield func(key, item value) bool) { v.visit(map[string]bool{}, 0, yield) }
}

func (v value) visit(seen map[string]bool, depth int, yield func(key, item value) bool) bool {
	switch {
	case !v.present():
		return true
	case v.node.Kind != yaml.MappingNode:
		v.errorf("must be a map of keys and values")
		return true
	case depth > maxMergeDepth:
		v.errorf("<< is nested deeper than the limit of %d", maxMergeDepth)
		return true
	}
	var merged []value
	for pair := range slices.Chunk(v.node.Content, 2) {
		name := pair[0].Value
		key, item := v.in(nil).at("."+name, pair[0]), v.at("."+name, pair[1])
		switch {
		case pair[0].ShortTag() == "!!merge" && item.is(yaml.SequenceNode):
			merged = append(merged, item.list()...)
		case pair[0].ShortTag() == "!!merge":
			merged = append(merged, item)
		case seen[name] && depth == 0:
			key.errorf("is given twice: keep one")
		case !seen[name]:
			if seen[name] = true; !yield(key, item) {
				return false
			}
		}
	}
	for _, source := range merged {
		if source.path = v.path; !source.visit(seen, depth+1, yield) {
			return false
		}
	}
	return true
}

func (v value) textMap() map[string]string {
	texts := map[string]string{}
	for key, item := range v.entries() {
		texts[key.text()] = item.text()
	}
	return texts
}

// fields reads a map with fixed keys. Those that end in * are required.
func (v value) fields(keys ...string) map[string]value {
	required := map[string]bool{}
	for _, key := range keys {
		required[strings.TrimSuffix(key, "*")] = strings.HasSuffix(key, "*")
	}
	found := map[string]value{}
	for key, item := range v.entries() {
		name := key.text()
		switch _, known := required[name]; {
		case known:
			found[name] = item
		case slices.Contains(unsupportedKeys, name):
			key.errorf("is not supported; remove it, since nothing would act on it")
		case v.path != "" || !strings.HasPrefix(name, "x-"): // such keys at the top hold anchors
			key.errorf("unknown key%s", finding.Suggest(name, slices.Collect(maps.Keys(required))))
		}
	}
	for _, key := range keys {
		if name, ok := strings.CutSuffix(key, "*"); ok && !found[name].present() && v.node != nil && !*v.faulty {
			v.report(finding.Error, "%s is missing", name)
		}
	}
	return found
}

// unsupportedKeys are part of the format elsewhere, and are refused by name.
var unsupportedKeys = []string{"rules", "invariants", "lifecycle", "data", "humanGating", "provision", "deprovision"}
