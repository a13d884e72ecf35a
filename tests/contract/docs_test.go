package contract

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mothership/tests/harness"
)

var (
	codeSpan    = regexp.MustCompile("`[^`]+`")
	quoted      = regexp.MustCompile(`'[^']*'|"[^"]*"|#.*`)
	separator   = regexp.MustCompile(`&&|;| \| |\$\(|\)|>`)
	helpCommand = regexp.MustCompile(`(?m)^   ([a-z][a-z-]*(?:, [a-z-]+)*)  `)
	flagWord    = regexp.MustCompile(`--[A-Za-z][\w-]*`)
)

// shown returns the commands in a page's code, split into words.
func shown(page string) (commands [][]string) {
	var lines []string
	for i, part := range strings.Split(strings.ReplaceAll(page, "\\\n", " "), "```") {
		if i%2 == 1 {
			lines = append(lines, strings.Split(part, "\n")...)
			continue
		}
		prose := slices.DeleteFunc(strings.Split(part, "\n"), func(row string) bool { return strings.Contains(row, "| missing |") })
		for _, span := range codeSpan.FindAllString(strings.Join(prose, " "), -1) {
			lines = append(lines, strings.Trim(span, "`"))
		}
	}
	for _, line := range lines {
		for _, command := range separator.Split(quoted.ReplaceAllString(line, "TEXT"), -1) {
			commands = append(commands, slices.DeleteFunc(strings.Fields(command), func(word string) bool { return word == "$" || word == "sudo" }))
		}
	}
	return commands
}

// A manual answers from the binaries' own help.
type manual struct {
	site  *harness.Site
	pages map[string]string
}

// lacks returns the first verb or option among words that the command at path does not have, or "".
func (m manual) lacks(path, words []string) string {
	key := strings.Join(path, " ")
	if m.pages[key] == "" {
		m.pages[key] = m.site.Run(path[0], slices.Concat(path[1:], []string{"--help"})...).Stdout
	}
	help := m.pages[key]
	if _, verbs, isGroup := strings.Cut(help, "\nCOMMANDS:"); isGroup && len(words) > 0 && words[0][0] >= 'a' && words[0][0] <= 'z' {
		for verb := range strings.SplitSeq(strings.ReplaceAll(words[0], `\`, ""), "|") {
			if !slices.ContainsFunc(helpCommand.FindAllStringSubmatch(verbs, -1), func(row []string) bool { return slices.Contains(strings.Split(row[1], ", "), verb) }) {
				return verb
			}
			if word := m.lacks(slices.Concat(path, []string{verb}), words[1:]); word != "" {
				return word
			}
		}
		return ""
	}
	_, options, _ := strings.Cut(help, "OPTIONS:")
	for _, option := range flagWord.FindAllString(strings.Join(words, " "), -1) {
		if !regexp.MustCompile(`(?m)(^  |,) `+option+`[ ,]`).MatchString(options) && !strings.Contains(options, "--FIELD VALUE") {
			return option
		}
	}
	return ""
}

func TestEveryCommandInTheDocsExists(t *testing.T) {
	t.Parallel()
	m, names, count := manual{harness.NewSite(t, ""), map[string]string{}}, components(t), 0
	for wrong, words := range map[string][]string{"lift": {"repository", "lift"}, "--reasons": {"repository", "hold", "x", "--reasons"}} {
		if got := m.lacks([]string{"site-manager"}, words); got != wrong {
			t.Fatalf("%s passes for %q", words, got)
		}
	}
	for _, pattern := range []string{"*.md", "*/*.md", "*/*/README.md"} {
		pages, err := filepath.Glob(filepath.Join(harness.Project(), pattern))
		harness.Must(t, err)
		for _, page := range pages {
			text, err := os.ReadFile(page)
			if harness.Must(t, err); strings.HasPrefix(page, harness.Project()+"/.") {
				continue
			}
			for _, words := range shown(string(text)) {
				if len(words) < 2 || !slices.Contains(names, words[0]) {
					continue
				}
				count++
				if word := m.lacks(words[:1], words[1:]); word != "" {
					t.Errorf("%s shows %q, and there is no %s", page, strings.Join(words, " "), word)
				}
			}
		}
	}
	if t.Logf("%d commands", count); count < 100 {
		t.Error("too few commands were found")
	}
}

func TestTheFirstModuleOfTheDocsWorks(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(harness.Project(), "docs", "modules.md"))
	harness.Must(t, err)
	_, script, _ := strings.Cut(string(page), "## A first module\n\n```sh\n")
	script, _, _ = strings.Cut(script, "```")
	harness.Contains(t, harness.NewSite(t, "").Run("sh", "-ec", script).Stdout, "installed hello 1.0", "hello: passed")
}
