package cli

import (
	"errors"
	"fmt"
)

// The exit codes of every binary.
const (
	ExitOK      = 0
	ExitFailed  = 1
	ExitPending = 2 // a plan or a preview found changes
	ExitFatal   = 2 // a module's update or test
	ExitStale   = 10
	ExitUsage   = 64
)

// exitError has no ExitCode method, which would make the flag library end the process itself.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func (e exitError) Unwrap() error { return e.cause }

// Exit ends the command with a code and no further message, since its result has said it all.
func Exit(code int) error {
	if code == ExitOK {
		return nil
	}
	return exitError{code: code}
}

// WithCode makes err end the command with a code other than ExitFailed.
func WithCode(code int, err error) error {
	if err == nil {
		return nil
	}
	return exitError{code, err}
}

// Usagef reports a command line that makes no sense.
func Usagef(format string, args ...any) error {
	return exitError{ExitUsage, fmt.Errorf(format, args...)}
}

func exitCode(err error) int {
	var exit exitError
	switch {
	case err == nil:
		return ExitOK
	case errors.As(err, &exit):
		return exit.code
	}
	return ExitFailed
}

// FailedUnless is the exit code of a result that is good or not.
func FailedUnless(ok bool) int {
	if ok {
		return ExitOK
	}
	return ExitFailed
}

// PendingIf is the exit code of a preview that found changes or not.
func PendingIf(changes bool) int {
	if changes {
		return ExitPending
	}
	return ExitOK
}
