package mothership

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/cli/door"
	"mothership/internal/component/program"
)

const (
	helpHead = "Usage: mothership VERB [MODULE] [--json] [--config-dir DIR]\n\n"
	helpFoot = `
'mothership VERB --help' shows a verb's options, with an example.
'mothership network reconcile' runs network-manager, and so on for every
component. 'mothership completion bash|zsh|fish' prints a completion script.
`
)

func writeHelp(w io.Writer) {
	var names, summaries []string
	for _, verb := range door.Verbs {
		if verb.Summary == "" {
			names[len(names)-1] += ", " + verb.Name
			continue
		}
		names = append(names, verb.Name)
		summaries = append(summaries, verb.Summary)
	}
	fmt.Fprint(w, helpHead)
	for i, name := range names {
		fmt.Fprintf(w, "  %-22s %s\n", name, summaries[i])
	}
	fmt.Fprint(w, helpFoot)
}

// writeCompletions lists what may come first on the command line. typed is the start of a flag, if the user is at one.
func writeCompletions(w io.Writer, typed string) {
	if strings.HasPrefix(typed, "-") && typed != completionFlag {
		fmt.Fprintln(w, "--config-dir\n--json\n--help")
		return
	}
	summary := ""
	for _, verb := range door.Verbs {
		if verb.Summary != "" {
			summary = verb.Summary
		}
		fmt.Fprintf(w, "%s:%s\n", verb.Name, summary)
	}
	for _, word := range componentWords() {
		fmt.Fprintln(w, word)
	}
}

// componentWords lists the words that lead to the components beside this program.
func componentWords() (words []string) {
	for _, dir := range program.OwnDirs() {
		entries, _ := os.ReadDir(dir) // without them, there are only fewer words to offer
		for _, entry := range entries {
			if program.IsComponentName(entry.Name()) && program.IsOurs(filepath.Join(dir, entry.Name())) {
				words = append(words, door.ShortName(entry.Name()))
			}
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}
