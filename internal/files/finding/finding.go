// Package finding is how every validator reports: all problems in one pass, each with its place.
package finding

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Severity says whether a finding stops the work.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Finding is one problem. The message gives the fact and, where it is known, the remedy.
type Finding struct {
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	Module   string   `json:"module,omitempty"`
	Field    string   `json:"field,omitempty"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
}

func (f Finding) String() string {
	place := f.File
	if f.Line > 0 {
		place = fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	parts := []string{place, f.Field, f.Message}
	if f.Severity == Warning {
		parts = slices.Insert(parts, 2, "warning")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// A List of findings is also an error that prints one on each line.
type List []Finding

// Errorf adds an error about a field of a file.
func (l *List) Errorf(file, field, format string, args ...any) {
	*l = append(*l, Finding{File: file, Field: field, Severity: Error, Message: fmt.Sprintf(format, args...)})
}

// Warnf adds a warning about a field of a file.
func (l *List) Warnf(file, field, format string, args ...any) {
	*l = append(*l, Finding{File: file, Field: field, Severity: Warning, Message: fmt.Sprintf(format, args...)})
}

// Add adds an error that already names its place.
func (l *List) Add(err error) {
	if err != nil {
		l.Errorf("", "", "%s", err)
	}
}

// Err returns the list as an error if it holds more than warnings.
func (l List) Err() error {
	if l.Report().Errors == 0 {
		return nil
	}
	return l
}

// NewErrors returns the errors that an earlier check did not find, or nil. A flaw elsewhere in a file thus never blocks an edit.
func (l List) NewErrors(earlier List) error {
	old := map[Finding]bool{}
	for _, f := range earlier {
		old[f] = true
	}
	return slices.DeleteFunc(slices.Clone(l), func(f Finding) bool { return f.Severity != Error || old[f] }).Err()
}

// Guarded wraps a change of a document, and fails it if the check then finds an error that it did not find before.
func Guarded[D any](check func(D) List, change func(D) error) func(D) error {
	return func(doc D) error {
		before := check(doc)
		if err := change(doc); err != nil {
			return err
		}
		if err := check(doc).NewErrors(before); err != nil {
			return fmt.Errorf("nothing was changed, since the result would be invalid: %w", err)
		}
		return nil
	}
}

func (l List) Error() string {
	var lines []string
	for _, f := range l.Report().Findings {
		lines = append(lines, f.String())
	}
	return strings.Join(lines, "\n")
}

// A Report is the result of a validate command.
type Report struct {
	Findings []Finding `json:"findings"`
	Errors   int       `json:"errors"`
	Warnings int       `json:"warnings"`
}

// Report sorts and counts the findings, and drops repeats.
func (l List) Report() Report {
	sorted := append([]Finding{}, l...)
	slices.SortFunc(sorted, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	report := Report{Findings: slices.Compact(sorted)}
	for _, f := range report.Findings {
		if f.Severity == Error {
			report.Errors++
		} else {
			report.Warnings++
		}
	}
	return report
}

// Text prints the findings and their totals.
func (r Report) Text(w io.Writer) {
	for _, f := range r.Findings {
		fmt.Fprintln(w, f)
	}
	switch {
	case r.Errors > 0:
		fmt.Fprintf(w, "errors: %d, warnings: %d\n", r.Errors, r.Warnings)
	case r.Warnings > 0:
		fmt.Fprintf(w, "valid, warnings: %d\n", r.Warnings)
	default:
		fmt.Fprintln(w, "valid")
	}
}
