package podman

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"mothership/tests/harness"
)

// openTerminal returns the two ends of a new terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Must(t, err)
	harness.Must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	harness.Must(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Must(t, err)
	t.Cleanup(func() { _, _ = keyboard.Close(), terminal.Close() })
	return keyboard, terminal
}

func TestAddAsksForAnAppsFieldsAtATerminal(t *testing.T) {
	s := newAppStore(t)
	s.offer("1", strings.Replace(notesFields, `"min": 8,`, `"required": true,`, 1), webService("privileged: true", "environment: [ADMIN, PHRASE]"))
	s.follow()
	keyboard, terminal := openTerminal(t)
	_, err := keyboard.WriteString("nobody\na@example.org\nopen-sesame\nopen-sesame\ny\n") // a terminal hands over one line at a time
	harness.Must(t, err)
	add := s.Command("mothership", "add", s.word)
	add.Stdin = terminal
	harness.Contains(t, harness.Capture(t, add).String(), "Admin (signs in first):", "must be an email address", "Its phrase", "Allow that?", "installed")
	harness.Contains(t, s.Read(s.own("config/@.json")), "a@example.org", `"privileged"`)
	if s.secret("PHRASE") != "open-sesame" {
		t.Error("the password is not the one that was typed")
	}
}
