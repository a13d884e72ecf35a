package cli

import (
	"fmt"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v3"

	"mothership/internal/files/finding"
)

// The flag library's errors have no types, only these beginnings.
const (
	unknownFlagText  = "flag provided but not defined: -"
	missingValueText = "flag needs an argument: "
)

// explainUsage words an error of the flag library for the user.
func explainUsage(cmd *urfave.Command, err error) error {
	text := err.Error()
	if name, ok := strings.CutPrefix(text, unknownFlagText); ok {
		text = fmt.Sprintf("'%s' has no option %s%s", cmd.FullName(), dashed(name), flagHint(cmd, name))
	} else if flag, ok := strings.CutPrefix(text, missingValueText); ok {
		text = flag + " needs a value"
	}
	return Usagef("%s; see '%s --help'", text, cmd.FullName())
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

// flagHint names the other verbs that have the flag, or else a flag of this verb with a similar name.
func flagHint(cmd *urfave.Command, name string) string {
	var verbs []string
	if lineage := cmd.Lineage(); len(lineage) > 1 {
		for _, sibling := range lineage[1].VisibleCommands() {
			if slices.Contains(flagsOf(sibling), dashed(name)) {
				verbs = append(verbs, sibling.Name)
			}
		}
	}
	if verbs != nil {
		return " (it belongs to: " + strings.Join(verbs, ", ") + ")"
	}
	return finding.Suggest(dashed(name), append(flagsOf(cmd), flagsOf(cmd.Root())...))
}

func flagsOf(cmd *urfave.Command) (names []string) {
	for _, flag := range cmd.VisibleFlags() {
		names = append(names, dashed(flag.Names()[0]))
	}
	return names
}
