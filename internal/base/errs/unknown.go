package errs

import "fmt"

// UnknownOutcome is the error of a change that failed, but that recovery from a crash may
// yet bring about. It matches both ErrOutcomeUnknown and its cause.
type UnknownOutcome struct{ Cause error }

func (e UnknownOutcome) Error() string { return fmt.Sprintf("%v: %v", ErrOutcomeUnknown, e.Cause) }

func (e UnknownOutcome) Unwrap() []error { return []error{ErrOutcomeUnknown, e.Cause} }
