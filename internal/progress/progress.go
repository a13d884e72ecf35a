// Package progress tells the user what is going on, on standard error.
//
// Messages are plain lines. On a terminal, a last line that is redrawn names the tasks under way.
package progress

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"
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
}

// New returns a log that writes to out.
func New(out io.Writer) Log {
	s := &screen{out: out}
	if f, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		s.width, _, _ = term.GetSize(int(f.Fd()))
	}
	return Log{screen: s}
}

// For returns a log whose lines are about one module or topology.
func (l Log) For(module string) Log {
	l.module = module
	return l
}

// Infof reports a step.
func (l Log) Infof(format string, args ...any) { l.line("", fmt.Sprintf(format, args...)) }

// Warnf reports something that is wrong and does not stop the work.
func (l Log) Warnf(format string, args ...any) { l.line("warning: ", fmt.Sprintf(format, args...)) }

func (l Log) line(level, text string) {
	if l.module != "" {
		level = l.module + ": " + level
	}
	l.screen.update(func() { fmt.Fprintln(l.screen.out, level+text) })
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
