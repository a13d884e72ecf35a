package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"strings"

	urfave "github.com/urfave/cli/v3"
	"golang.org/x/term"

	"mothership/internal/cli/table"
	"mothership/internal/component"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site/local"
)

// A Call is one run of a command. Its flags are read with Bool, String, StringSlice, Int, Duration and IsSet.
type Call struct {
	*urfave.Command
	Env    local.Env
	Stdin  io.Reader
	Stdout io.Writer
	// SettingsErr says why the settings are incomplete. Only a command that is Tolerant runs in spite of it.
	SettingsErr error
}

// Arg returns a positional argument, or "".
func (c *Call) Arg(i int) string { return c.Args().Get(i) }

// A Result is what a command prints: as text, or as itself under --json.
type Result interface{ Text(w io.Writer) }

// Print writes a result to standard output.
func (c *Call) Print(result Result) error { return c.PrintAs(result, result.Text) }

// PrintAs writes value under --json, and calls text otherwise. Cells that end in a tab are aligned.
func (c *Call) PrintAs(value any, text func(w io.Writer)) error {
	switch {
	case c.Bool(component.EnvelopeFlag):
		result, err := jsondoc.Format(value)
		return errors.Join(err, c.PrintJSON(component.Envelope{Text: table.String(text), Result: result}))
	case c.Bool("json"):
		return c.PrintJSON(value)
	}
	return table.Write(c.Stdout, text)
}

// PrintJSON writes a result that has no other form.
func (c *Call) PrintJSON(value any) error {
	data, err := jsondoc.Format(value)
	if err == nil {
		_, err = c.Stdout.Write(data)
	}
	return err
}

// Printf writes a result that is one sentence.
func (c *Call) Printf(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	return c.PrintAs(map[string]string{"message": message}, func(w io.Writer) { fmt.Fprintln(w, message) })
}

// Finish prints a result and ends the command with a code.
func (c *Call) Finish(result Result, code int) error {
	if err := c.Print(result); err != nil {
		return err
	}
	return Exit(code)
}

// UnlessAbsent turns the error of a system that is not configured into one line, and passes on any other.
func (c *Call) UnlessAbsent(err error) error {
	if errors.As(err, new(component.Absent)) {
		return c.Printf("skipped: %s", err)
	}
	return err
}

// Report prints the findings of a validation, and fails if there are errors among them.
func (c *Call) Report(found finding.List) error {
	report := found.Report()
	return c.Finish(report, FailedUnless(report.Errors == 0))
}

// Confirm asks before something that cannot be undone. The command's --yes answers for a script.
func (c *Call) Confirm(question string) error {
	if c.Bool("yes") {
		return nil
	}
	if f, ok := c.Stdin.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		return fmt.Errorf("%s Nothing was changed: confirm with --yes", question)
	}
	fmt.Fprintf(c.Env.Log.Writer(), "%s [y/N] ", question)
	answer, _ := bufio.NewReader(c.Stdin).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return fmt.Errorf("nothing was changed")
	}
	return nil
}

// UserName names whoever runs the command, for the records that say who asked.
func UserName() string {
	if name := os.Getenv(AskedByVariable); name != "" {
		return name
	}
	if account, err := user.Current(); err == nil {
		return cmp.Or(os.Getenv("SUDO_USER"), account.Username)
	}
	return fmt.Sprint("uid ", os.Getuid())
}

// Ask returns the answer to a question, or "" without a terminal.
func (c *Call) Ask(question string) string {
	if f, ok := c.Stdin.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		return ""
	}
	fmt.Fprint(c.Env.Log.Writer(), question, " ")
	answer, _ := bufio.NewReader(c.Stdin).ReadString('\n')
	return strings.TrimSpace(answer)
}

// AskedByVariable names the portal's user for whom portal-executor runs a command.
const AskedByVariable = "TAPPAAS_ASKED_BY"
