// Package mothership is the mothership command. It replaces itself with the component that a verb belongs to.
// Every import adds to the time of every verb, so tests/contract limits them.
package mothership

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"mothership/internal/cli/door"
	"mothership/internal/component/program"
	"mothership/internal/files/finding"
)

// These are the exit codes and the completion flag of internal/cli, which is too large to link.
const (
	exitFailed     = 1
	exitUsage      = 64
	completionFlag = "--generate-shell-completion"
)

type usageError string

func (e usageError) Error() string { return string(e) + "; see 'mothership --help'" }

// Main runs the command line and ends the process.
func Main() {
	err := run(os.Args[1:])
	if err == nil {
		return
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", door.Name, err)
	if errors.As(err, new(usageError)) {
		os.Exit(exitUsage)
	}
	os.Exit(exitFailed)
}

func run(args []string) error {
	global, rest := splitGlobalFlags(args)
	if len(rest) == 0 {
		writeHelp(os.Stdout)
		return nil
	}
	word, rest := rest[0], rest[1:]
	completing := slices.Contains(args, completionFlag)
	switch {
	case completing && (strings.HasPrefix(word, "-") || word == "help"):
		writeCompletions(os.Stdout, word)
		return nil
	case word == "help" && len(rest) > 0:
		return run(append(rest, "--help"))
	case slices.Contains([]string{"help", "--help", "-h"}, word):
		writeHelp(os.Stdout)
		return nil
	}
	path, command, err := resolve(word)
	if err != nil {
		return err
	}
	// The component sees this command's name in place of its own, and words its help to match.
	err = syscall.Exec(path, slices.Concat(os.Args[:1], command, global, rest), os.Environ())
	return fmt.Errorf("cannot start %s: %w", path, err)
}

// splitGlobalFlags takes the flags that every component has from the front of the command line.
func splitGlobalFlags(args []string) (global, rest []string) {
	end := 0
	for end < len(args) {
		switch name, _, hasValue := strings.Cut(args[end], "="); {
		case name == "--config-dir" && !hasValue:
			end += 2
		case name == "--config-dir" || name == "--json":
			end++
		default:
			return args[:end], args[end:]
		}
	}
	return args, nil
}

// resolve finds the program behind a word, and the command to give it. A component's name needs no command.
func resolve(word string) (path string, command []string, err error) {
	if verb, ok := door.Named(word); ok {
		path, err = program.Find(verb.Component)
		return path, []string{verb.Command}, err
	}
	if word == "completion" { // every component can print the script, under the name that it was started with
		path, err = program.Find("tappaas-cicd")
		return path, []string{word}, err
	}
	for _, suffix := range []string{"", "-manager", "-controller", "-importer"} {
		if name := word + suffix; program.IsComponentName(name) {
			if path, err := program.Find(name); err == nil && program.IsOurs(path) {
				return path, nil, nil
			}
		}
	}
	return "", nil, usageError(fmt.Sprintf("no command %q%s", word, suggestion(word)))
}

// synonyms are what other tools call a verb.
var synonyms = map[string]string{"install": "add", "uninstall": "remove", "upgrade": "update", "list": "status", "ps": "status", "apply": "update"}

// suggestion knows the components' own words too, such as delete for remove.
func suggestion(word string) string {
	word = cmp.Or(synonyms[word], word)
	var names []string
	for _, verb := range door.Verbs {
		if verb.Command == word || verb.Name == word {
			return fmt.Sprintf(" (did you mean %q?)", verb.Name)
		}
		names = append(names, verb.Name)
	}
	return finding.Suggest(word, append(names, componentWords()...))
}
