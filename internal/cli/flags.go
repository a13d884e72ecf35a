package cli

import (
	"fmt"
	"slices"

	urfave "github.com/urfave/cli/v3"
)

// Flag is an option of a command.
type Flag = urfave.Flag

// Bool declares a switch.
func Bool(name, usage string) Flag { return &urfave.BoolFlag{Name: name, Usage: usage, Local: true} }

// String declares an option with a value. A word of the usage in `backquotes` names the value.
func String(name, usage string) Flag {
	return &urfave.StringFlag{Name: name, Usage: usage, Local: true}
}

// Strings declares an option that may be repeated.
func Strings(name, usage string) Flag {
	return &urfave.StringSliceFlag{Name: name, Usage: usage, Local: true}
}

// Int declares an option with a whole number.
func Int(name, usage string) Flag {
	return &urfave.IntFlag{Name: name, Usage: usage, Local: true, HideDefault: true}
}

// Duration declares an option such as 30s.
func Duration(name, usage string) Flag {
	return &urfave.DurationFlag{Name: name, Usage: usage, Local: true, HideDefault: true}
}

// GivenFlags repeats the command's own flags that were given, and --json, for a component that does the work in its place.
func (c *Call) GivenFlags(except ...string) (args []string) {
	for _, name := range c.LocalFlagNames() {
		if slices.Contains(except, name) {
			continue
		}
		values, repeated := c.Value(name).([]string)
		if !repeated {
			values = []string{fmt.Sprint(c.Value(name))}
		}
		for _, value := range values {
			args = append(args, "--"+name+"="+value)
		}
	}
	return append(args, fmt.Sprint("--json=", c.Bool("json")))
}
