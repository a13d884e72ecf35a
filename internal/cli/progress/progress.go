// Package progress tells the user what is going on, on standard error.
//
// Messages are plain lines. On a terminal, a last line that is redrawn names the tasks under way.
// Under systemd they go to the journal, with fields for the stage and the module.
package progress

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/coreos/go-systemd/v22/journal"
	"golang.org/x/term"
)

// The journal fields of a message.
const (
	StageField  = "TAPPAAS_STAGE"
	ModuleField = "TAPPAAS_MODULE"
)

// A Log is safe for use by several goroutines.
type Log struct {
	screen *screen
	module string
}

type screen struct {
	mu    sync.Mutex
	out   io.Writer
	width int // 0 unless out is a terminal
	tasks []string
	// journal says that out leads to systemd's journal.
	journal bool
	stage   string
}

// New returns a log that writes to out.
func New(out io.Writer) Log {
	s := &screen{out: out}
	if f, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		s.width, _, _ = term.GetSize(int(f.Fd()))
	}
	if out == os.Stderr {
		s.journal, _ = journal.StderrIsJournalStream()
	}
	return Log{screen: s}
}

// For returns a log whose lines are about one module or topology.
func (l Log) For(module string) Log {
	l.module = module
	return l
}

// SetStage names the stage of the run that all further messages belong to.
func (l Log) SetStage(stage string) { l.screen.update(func() { l.screen.stage = stage }) }

// Infof reports a step.
func (l Log) Infof(format string, args ...any) {
	l.line(journal.PriInfo, "", fmt.Sprintf(format, args...))
}

// Warnf reports something that is wrong and does not stop the work.
func (l Log) Warnf(format string, args ...any) {
	l.line(journal.PriWarning, "warning: ", fmt.Sprintf(format, args...))
}

func (l Log) line(priority journal.Priority, level, text string) {
	if l.module != "" {
		level = l.module + ": " + level
	}
	l.screen.update(func() {
		if !l.screen.journal || journal.Send(level+text, priority, l.fields()) != nil {
			fmt.Fprintln(l.screen.out, level+text)
		}
	})
}

func (l Log) fields() map[string]string {
	fields := map[string]string{"SYSLOG_IDENTIFIER": filepath.Base(os.Args[0]), StageField: l.screen.stage, ModuleField: l.module}
	maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
	return fields
}

// Start shows a task as under way until done is called.
func (l Log) Start(task string) (done func()) {
	s := l.screen
	s.update(func() { s.tasks = append(s.tasks, task) })
	return func() {
		s.update(func() {
			if i := slices.Index(s.tasks, task); i >= 0 {
				s.tasks = slices.Delete(s.tasks, i, i+1)
			}
		})
	}
}

// Writer is the stream beneath the log, for a child process that reports its own progress.
func (l Log) Writer() io.Writer { return l.screen.out }

func (s *screen) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.width > 1 && len(s.tasks) > 0 {
		fmt.Fprint(s.out, "\r\x1b[K")
	}
	change()
	if s.width > 1 && len(s.tasks) > 0 {
		fmt.Fprintf(s.out, "\x1b[2m%.*s\x1b[0m", s.width-1, "… "+strings.Join(s.tasks, ", "))
	}
}
