package docs

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mothership/tests/world"
)

// A manual is every verb of every binary.
type manual []world.Verb

// find returns the verb that some words call.
func (m manual) find(words []string) (world.Verb, bool) {
	for _, v := range m {
		if len(words) >= len(v.Path) && slices.Equal(words[:len(v.Path)], v.Path) {
			return v, true
		}
	}
	return world.Verb{}, false
}

// leadsToVerb reports whether some words are a verb, or the way to one.
func (m manual) leadsToVerb(words ...string) bool {
	return slices.ContainsFunc(m, func(v world.Verb) bool { return len(v.Path) >= len(words) && slices.Equal(v.Path[:len(words)], words) })
}

func (m manual) binaries() (names []string) {
	for _, v := range m {
		names = append(names, v.Path[0])
	}
	return slices.Compact(names)
}

// play runs a script in a fresh world. A program that is not ours must be harmless, or be run elsewhere.
func (m manual) play(w *world.World, script string, elsewhere func(words []string) bool) ([]world.Call, error) {
	if err := w.Prepare(script); err != nil {
		return nil, fmt.Errorf("set the scene for %s: %w", script, err)
	}
	var unknown error
	calls, err := w.Play(script, func(words []string) bool {
		if elsewhere(words) {
			return true
		} else if m.leadsToVerb(words[0]) || words[0] == "mkdir" {
			return false
		}
		unknown = errors.Join(unknown, fmt.Errorf("no test runs %q: tie it to one in tests/docs/elsewhere_test.go", strings.Join(words, " ")))
		return true
	})
	return calls, errors.Join(unknown, err)
}

var (
	codeSpan = regexp.MustCompile("`[^`]+`")
	prompt   = regexp.MustCompile(`(?m)^\$ (.*)`)
	// orRun matches an alternative that a comment offers.
	orRun = regexp.MustCompile(`#.* run: (.*)`)
	// command matches a span that starts as a command line does, unlike `key: value`, `key = value` or a script's signature.
	command  = regexp.MustCompile(`^(COMPONENT|[a-z][a-z0-9-]*|\./\S+) [^=]`)
	optional = regexp.MustCompile(` \[([^]]*)\]`)
	choice   = regexp.MustCompile(`[a-z]+(\|[a-z]+)+`)
	capitals = regexp.MustCompile(`^(--)?[A-Z]+$`)
)

// scripts returns what a page shows: each block of shell as a whole, each line after a prompt, and each command in a sentence.
func (m manual) scripts(name, text string) (scripts []string, problems error) {
	// A verb on its own belongs to a binary that was named before it. A binary's README is about that binary.
	named := slices.DeleteFunc(strings.Split(name, "/"), func(part string) bool { return !m.leadsToVerb(part) })
	mention := regexp.MustCompile(strings.Join(m.binaries(), "|"))
	for i, part := range strings.Split(text, "```") {
		if language, code, _ := strings.Cut(part, "\n"); i%2 == 1 {
			named = append(named, mention.FindAllString(code, -1)...)
			if slices.Contains([]string{"sh", "bash", "shell", ""}, language) && !prompt.MatchString(code) {
				if folder, isExample := strings.CutSuffix(name, "/README.md"); isExample && strings.HasPrefix(folder, "examples/") {
					code = "cd " + folder + "\n" + code
				}
				scripts = append(scripts, strings.TrimSpace(code))
				for _, line := range orRun.FindAllStringSubmatch(code, -1) {
					scripts = append(scripts, line[1])
				}
			}
			for _, line := range prompt.FindAllStringSubmatch(code, -1) {
				scripts = append(scripts, line[1])
			}
			continue
		}
		// The reference's headings are usage, and a row of missing commands names those of TAPPaaS.
		prose := slices.DeleteFunc(strings.Split(part, "\n"), func(row string) bool { return strings.HasPrefix(row, "### `") || strings.Contains(row, "| missing |") })
		for _, span := range codeSpan.FindAllString(strings.Join(prose, " "), -1) {
			span = strings.TrimSuffix(strings.Trim(span, "`"), " …")
			named = append(named, mention.FindAllString(span, -1)...)
			if command.MatchString(span) {
				for _, line := range variants(strings.ReplaceAll(span, `\|`, "|")) {
					found, err := m.complete(strings.Fields(line), named)
					scripts, problems = append(scripts, found...), errors.Join(problems, err)
				}
			}
		}
	}
	return scripts, problems
}

// variants spells out `a|b` and `[optional]`.
func variants(line string) (lines []string) {
	if at := optional.FindStringSubmatchIndex(line); at != nil {
		return append(variants(line[:at[0]]+line[at[1]:]), variants(line[:at[0]]+" "+line[at[2]:at[3]]+line[at[1]:])...)
	}
	if at := choice.FindStringIndex(line); at != nil {
		for word := range strings.SplitSeq(line[at[0]:at[1]], "|") {
			lines = append(lines, variants(line[:at[0]]+word+line[at[1]:])...)
		}
		return lines
	}
	return []string{line}
}

// complete makes whole command lines of a span, which may leave out its binary and its arguments. A mere verb gives none.
func (m manual) complete(words, named []string) (lines []string, problems error) {
	span := strings.Join(words, " ")
	if words[0] == "COMPONENT" || words[0] == "component" {
		words = slices.DeleteFunc(words, func(word string) bool { return word == "COMPONENT" })
		for _, binary := range m.binaries() {
			if _, has := m.find(append([]string{binary}, words...)); has {
				found, err := m.complete(append([]string{binary}, words...), nil)
				lines, problems = append(lines, found...), errors.Join(problems, err)
			}
		}
		if lines == nil {
			return nil, fmt.Errorf("no component has %q", span)
		}
		return lines, problems
	}
	if m.leadsToVerb(words[0]) { // it names its binary, and must not pass for a verb of the mothership command
		named = nil
	}
	for _, binary := range candidates(named) {
		if verb, has := m.find(append([]string{binary}, words...)); has &&
			!slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") && !verb.Takes(word) }) {
			words = append([]string{binary}, words...)
			break
		}
	}
	verb, found := m.find(words)
	switch {
	case m.leadsToVerb(words...) && (!found || len(verb.Args) > 0 || span == "site-manager add" || span == "mothership init"): // those require an option
		return nil, nil
	case !found:
		return []string{span}, nil
	}
	if rest := words[len(verb.Path):]; len(rest) > 0 && strings.HasPrefix(rest[0], "-") {
		words = slices.Concat(verb.Path, verb.Args, rest)
	}
	return fill(verb, words)
}

// candidates orders the binaries that a page has named: managers first, and the last named first.
func candidates(named []string) []string {
	list := slices.Clone(named)
	slices.Reverse(list)
	return append(slices.DeleteFunc(slices.Clone(list), func(name string) bool { return !strings.HasSuffix(name, "-manager") }), list...)
}

// samples are values for placeholders, by the start of the command. The longest start wins.
var samples = map[string]map[string]string{
	"":                            {"TEXT": "'a reason'", "WORD": "password", "MODULE": "shop", "NAME": "shop", "ZONE": "home", "VERB": "test", "JOB": "tidy"},
	"container-manager":           {"FILE": "shop.yaml", "CONTAINER": "shop-db", "VOLUME": "shop-db-data", "APP": "shop", "IMAGE": "registry.example/shop:1.4", "DATABASE": "orders"},
	"module-manager add":          {"--FIELD": "--memory 8192"},
	"identity-manager":            {"NAME": "reception", "URL": "https://portal.example.org"},
	"site-manager repository":     {"NAME": "modules", "URL": "https://git.example/mothership.git"},
	"addon-manager service":       {"NAME": "portal:addon"},
	"identity-controller service": {"NAME": "identity:identity"},
	"opnsense-controller service": {"NAME": "network:rules"},
	"podman-controller service":   {"NAME": "podman:topology"},
	"proxy-controller service":    {"NAME": "network:proxy"},
	"proxmox-controller service":  {"NAME": "cluster:vm"},
}

func fill(verb world.Verb, words []string) ([]string, error) {
	path := verb.Path
	if verb.Behind != nil {
		path = verb.Behind
	}
	for i, word := range words {
		for n := len(path); n >= 0 && capitals.MatchString(words[i]); n-- {
			if value, has := samples[strings.Join(path[:n], " ")][word]; has {
				words[i] = value
			}
		}
		if capitals.MatchString(words[i]) {
			return nil, fmt.Errorf("%s has no sample of %s: add one in tests/docs/page_test.go", verb, word)
		}
	}
	return []string{strings.Join(words, " ")}, nil
}
