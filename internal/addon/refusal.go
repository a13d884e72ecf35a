package addon

import (
	"errors"
	"fmt"
)

// A Cause classifies a refusal. Its value is the status with which the admin API answers.
type Cause int

// The causes of a refusal.
const (
	BadRequest  Cause = 400
	SignedOut   Cause = 401
	Forbidden   Cause = 403
	NotFound    Cause = 404
	Conflict    Cause = 409
	Invalid     Cause = 422
	Internal    Cause = 500
	Unreachable Cause = 502
	Unseen      Cause = 503
)

// A Refusal is a change that the rules do not allow. Nothing was written.
type Refusal struct {
	Cause Cause
	error
}

func (r Refusal) Unwrap() error { return r.error }

// Errorf makes a Refusal.
func (c Cause) Errorf(format string, args ...any) error {
	return Refusal{c, fmt.Errorf(format, args...)}
}

// CauseOf is Internal for an error that is no Refusal.
func CauseOf(err error) Cause {
	if refusal, ok := errors.AsType[Refusal](err); ok {
		return refusal.Cause
	}
	return Internal
}
