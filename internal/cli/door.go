package cli

import (
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v3"

	"mothership/internal/cli/door"
)

// behindDoor renames the command line as the user of the mothership command typed it, and returns the arguments to match.
func (c Component) behindDoor(root *urfave.Command, args []string) []string {
	c.rephraseExamples(root)
	root.Name = door.Name + " " + door.ShortName(c.Name)
	if len(args) < 2 {
		return args
	}
	if args[1] == "completion" {
		root.Name = door.Name
	}
	verb, everyday := door.For(c.Name, args[1])
	if !everyday || root.Command(args[1]) == nil {
		return args
	}
	root.Name = door.Name
	root.Commands = c.everydayCommands(root)
	return slices.Concat([]string{args[0], verb.Name}, args[2:])
}

// everydayCommands picks the commands that are verbs of the mothership command, and gives them those verbs' names.
func (c Component) everydayCommands(root *urfave.Command) (commands []*urfave.Command) {
	for _, command := range root.Commands {
		if verb, ok := door.For(c.Name, command.Name); ok {
			command.Name = verb.Name
			commands = append(commands, command)
		}
	}
	return commands
}

func (c Component) rephraseExamples(command *urfave.Command) {
	lines := strings.Split(command.Description, exampleBreak)
	for i, line := range lines {
		lines[i] = door.Phrase(c.Name, line)
	}
	command.Description = strings.Join(lines, exampleBreak)
	for _, child := range command.Commands {
		c.rephraseExamples(child)
	}
}
