package cli

import (
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v3"
)

// collectOtherFlags rewrites a command line for a command that has OtherFlags.
func collectOtherFlags(commands []*Command, args []string) []string {
	current := &Command{Commands: commands}
	out := slices.Clone(args[:1])
	for i := 1; i < len(args); i++ {
		name, isFlag := strings.CutPrefix(args[i], "--")
		name, value, joined := strings.Cut(name, "=")
		declared, takesValue := current.flag(name)
		switch hasNext := i+1 < len(args); {
		case args[i] == "--":
			return append(out, args[i:]...)
		case !isFlag:
			if child := slices.IndexFunc(current.Commands, func(c *Command) bool { return c.Name == args[i] }); child >= 0 {
				current = current.Commands[child]
			}
		case takesValue && !joined && hasNext:
			out = append(out, args[i])
			i++
		case !declared && current.OtherFlags != "" && (joined || hasNext && !strings.HasPrefix(args[i+1], "--")):
			if !joined {
				i++
				value = args[i]
			}
			out = append(out, "--"+current.OtherFlags, name+"="+value)
			continue
		}
		out = append(out, args[i])
	}
	return out
}

func (c *Command) flag(name string) (declared, takesValue bool) {
	for _, flag := range c.Flags {
		if slices.Contains(flag.Names(), name) {
			return true, flag.(urfave.DocGenerationFlag).TakesValue()
		}
	}
	return slices.Contains([]string{"config-dir", "json", "help"}, name), name == "config-dir"
}
