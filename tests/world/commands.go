package world

import (
	"regexp"
	"slices"
	"strings"

	"mothership/internal/component"
	"mothership/tests/harness"
)

// A Verb is a command that does something, as its binary's help describes it.
type Verb struct {
	// Path is the binary and the words that lead to it, and Args are the placeholders of what it requires.
	Path, Args []string
	Examples   []string
	// Behind is the Path of the component's verb, for a verb of the mothership command.
	Behind []string
	help   string
}

func (v Verb) String() string { return strings.Join(v.Path, " ") }

// Takes reports whether it has an option.
func (v Verb) Takes(option string) bool {
	_, options, _ := strings.Cut(v.help, "OPTIONS:")
	return strings.Contains(options, "--FIELD VALUE") || regexp.MustCompile(`(?m)(^  |,) `+regexp.QuoteMeta(option)+`[ ,]`).MatchString(options)
}

var (
	listedVerb = regexp.MustCompile(`(?m)^   ([a-z][a-z-]*)(?:, [a-z-]+)*  `)
	usage      = regexp.MustCompile(`USAGE:\n.*`)
	required   = regexp.MustCompile(` [A-Z]+`)
)

// Verbs finds all of them, in the help of every binary.
func Verbs(s *harness.Site) (verbs []Verb) {
	var walk func(path []string)
	walk = func(path []string) {
		v := Verb{Path: path, help: s.Run(path[0], slices.Concat(path[1:], []string{"--help"})...).Stdout}
		_, below, _ := strings.Cut(v.help, "\nCOMMANDS:")
		if children := listedVerb.FindAllStringSubmatch(below, -1); children != nil {
			for _, child := range children {
				if child[1] != "help" {
					walk(slices.Concat(path, child[1:]))
				}
			}
			return
		}
		v.Args = strings.Fields(strings.Join(required.FindAllString(usage.FindString(v.help), -1), ""))
		_, examples, _ := strings.Cut(v.help, "Example:\n")
		examples, _, _ = strings.Cut(examples, "\n\n")
		for line := range strings.Lines(examples) {
			v.Examples = append(v.Examples, strings.TrimSpace(line))
		}
		if v.Examples == nil && len(v.Args) == 0 {
			v.Examples = []string{v.String()}
		}
		verbs = append(verbs, v)
	}
	names, err := component.InTree(harness.Project())
	harness.Must(s.T, err)
	for _, name := range names {
		walk([]string{name})
	}
	return verbs
}

// NeedsCluster reports whether the verb works only beside a cluster, which the world lacks.
func (v Verb) NeedsCluster() bool {
	if len(v.Path) < 2 || v.Path[0] != "kubernetes-controller" {
		return v.String() == "module-manager move"
	}
	return !slices.Contains([]string{"component", "completion", "status", "drift"}, v.Path[1])
}
