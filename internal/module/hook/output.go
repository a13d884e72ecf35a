package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"mothership/internal/cli/progress"
	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/site/mask"
)

const (
	// StatusBroken is the status of a script that could not start, was killed or ran too long.
	StatusBroken = 125

	maxLog    = 8 << 20 // bytes logged for one script
	maxAnswer = 1 << 20 // bytes of an answer
	maxRead   = 16000   // bytes looked at in one line
	maxLine   = 2000    // bytes copied from one line, once it is masked
	maxMarked = 1000    // lines collected for one mark
)

// Output is what a script did and said. Secrets are masked in all that goes into a result.
type Output struct {
	Script string
	Status int
	// Failures, Deferred and Warnings hold the text after each "✗", "DEFERRED:" and "TEST-WARN:", without colours.
	Failures, Deferred, Warnings []string
	// LastLine is masked only if the script failed. Otherwise it is an answer, such as a fingerprint.
	LastLine string
	// Log is the path of its log, or "" if it printed nothing.
	Log string

	problem string
	masker  *mask.Masker
}

// Mask hides the secrets in a text that the script has answered.
func (o Output) Mask(text string) string {
	if o.masker == nil {
		return mask.Logins(text)
	}
	return o.masker.Text(text)
}

// Err says, in one line, how the script failed.
func (o Output) Err() error {
	if o.Status == 0 {
		return nil
	}
	message := o.Script + " " + o.problem
	if said := cmp.Or(strings.Join(o.Failures[:min(3, len(o.Failures))], "; "), o.LastLine); said != "" {
		message += fmt.Sprintf(": %.400s", said)
	}
	return errors.New(message)
}

// An answer stops a script whose output, which is kept in memory, grows too long.
type answer struct {
	to          io.Writer
	stop        func(cause error)
	size, limit int
}

func (a *answer) Write(data []byte) (int, error) {
	a.size += len(data)
	if a.size > a.limit {
		err := fmt.Errorf("its answer is longer than the limit of %d MiB", a.limit>>20)
		a.stop(err)
		return 0, err
	}
	return a.to.Write(data)
}

// A recorder logs a script's output and picks out the lines that mean something, in bounded memory and disk.
type recorder struct {
	// owner is the module. The progress log puts its name before each line.
	owner    string
	output   Output
	path     string
	progress progress.Log
	echo     bool
	masker   *mask.Masker

	log     *os.File
	written int
	line    []byte
}

func (r *recorder) Write(data []byte) (int, error) {
	r.store(data)
	for piece := range bytes.Lines(data) {
		r.line = append(r.line, piece[:min(len(piece), maxRead-len(r.line))]...)
		if piece[len(piece)-1] == '\n' {
			r.endLine()
		}
	}
	return len(data), nil
}

// store never fails: a log that cannot be written is no reason to break a script in the middle of its work.
func (r *recorder) store(data []byte) {
	if r.path == "" || r.written >= maxLog {
		r.written = min(r.written+len(data), maxLog) // the echo has the same limit
		return
	}
	var err error
	if r.log == nil {
		if err = files.MakeDir(filepath.Dir(r.path), 0o700); err == nil {
			r.log, err = files.Open(r.path, os.O_WRONLY|os.O_APPEND, files.Private)
		}
	}
	if err == nil {
		r.output.Log = r.path
		_, err = r.log.Write(data)
	}
	if r.written += len(data); err != nil {
		r.progress.Warnf("the output of %s is not logged: %s", r.output.Script, err)
		r.written = maxLog
	} else if r.written >= maxLog {
		fmt.Fprintf(r.log, "\n[the log ends here, at its limit of %d MiB]\n", maxLog>>20)
	}
}

var colour = regexp.MustCompile("\x1b\\[[0-9;?]*[ -/]*[@-~]")

func (r *recorder) endLine() {
	line := strings.ToValidUTF8(string(r.line), "?")
	r.line = r.line[:0]
	if strings.Contains(line, "\x1b") {
		line = colour.ReplaceAllString(line, "")
	}
	if line = strings.TrimRight(line, " \t\r\n"); line == "" {
		return
	}
	if r.echo && r.written < maxLog {
		r.progress.Infof("%s", strings.TrimPrefix(r.copyOf(line), r.owner+": "))
	}
	r.output.LastLine = strings.TrimSpace(line)
	collect := func(list *[]string, mark string) {
		if _, text, ok := strings.Cut(line, mark); ok && len(*list) < maxMarked {
			*list = append(*list, r.copyOf(strings.TrimSpace(text)))
		}
	}
	collect(&r.output.Failures, component.FailMark)
	collect(&r.output.Deferred, "DEFERRED:")
	collect(&r.output.Warnings, "TEST-WARN:")
}

// copyOf masks a text, and then cuts it short.
func (r *recorder) copyOf(text string) string {
	text = r.masker.Text(text)
	return strings.ToValidUTF8(text[:min(len(text), maxLine)], "")
}

func (r *recorder) finish(failed bool) Output {
	r.endLine()
	if r.log != nil {
		_ = r.log.Close()
	}
	if failed {
		r.output.LastLine = r.copyOf(r.output.LastLine)
	}
	r.output.masker = r.masker
	return r.output
}
