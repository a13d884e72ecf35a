package engine

import (
	"errors"
	"fmt"
)

// Class says whether trying again can help.
type Class string

// The classes of fault.
const (
	Transient Class = "transient"
	Permanent Class = "permanent" // not until the spec changes, or an operator applies again
)

// A Fault is an error that a driver has classified. Any other error counts as transient.
type Fault struct {
	Class  Class  `json:"class"`
	Reason string `json:"reason"`
	// Consent is the option with which the owner lets the step go ahead, where that depends on more than the reason.
	Consent string `json:"consent,omitempty"`
	// Final marks a transient fault that is not worth another try within the same apply.
	Final bool  `json:"-"`
	Err   error `json:"-"`
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// PermanentFault marks an error as one that no retry can help.
func PermanentFault(reason string, err error) error {
	return &Fault{Class: Permanent, Reason: reason, Err: err}
}

// TransientFault marks an error as one that may pass within seconds.
func TransientFault(reason string, err error) error {
	return &Fault{Class: Transient, Reason: reason, Err: err}
}

// FinalFault marks an error as one that may pass, but not while an operator waits.
func FinalFault(reason string, err error) error {
	return &Fault{Class: Transient, Reason: reason, Final: true, Err: err}
}

// needsPerson is an error that makes its step a manual one.
type needsPerson string

func (e needsPerson) Error() string { return string(e) }

// NeedsPerson is for a step that turns out, when its time comes, to be work for a person.
func NeedsPerson(format string, args ...any) error {
	return PermanentFault("manual", needsPerson(fmt.Sprintf(format, args...)))
}

// FaultOf classifies any error.
func FaultOf(err error) *Fault {
	var fault *Fault
	if errors.As(err, &fault) {
		return fault
	}
	return &Fault{Class: Transient, Reason: "error", Err: err}
}
