// Package fault marks the errors that only the user can cure.
//
// Any other error is taken to be the machine's or a provider's, and may be retried.
package fault

import (
	"errors"
	"fmt"
)

type setupError struct{ error }

func (e setupError) Unwrap() error { return e.error }

// Setup formats an error of usage or set-up. The message names the cause, then the cure.
func Setup(format string, args ...any) error {
	return setupError{fmt.Errorf(format, args...)}
}

// IsSetup reports whether err wraps an error made by Setup.
func IsSetup(err error) bool {
	return errors.As(err, new(setupError))
}
