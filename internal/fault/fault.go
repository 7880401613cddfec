// Package fault sorts errors by who must act.
//
// Only the user can cure an error of Setup, and only time one of Outage. Any other error is taken to be the
// machine's, and is retried a few times. Pause says that a run is not to end over an error.
package fault

import (
	"errors"
	"fmt"
	"time"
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

type pauseError struct{ error }

func (e pauseError) Unwrap() error { return e.error }

// Pause marks an error whose cause lies outside the case, such as a key or a repository that has been moved.
// Where another error would end a run, this one pauses it, since the run can go on once the cause is cured.
// No error stays no error.
func Pause(err error) error {
	if err == nil {
		return nil
	}
	return pauseError{err}
}

// IsPause reports whether err wraps an error that Pause has marked.
func IsPause(err error) bool {
	return errors.As(err, new(pauseError))
}

type outageError struct {
	error
	wait time.Duration
}

func (e outageError) Unwrap() error { return e.error }

// Outage formats the error of a service that is down or busy, which is waited out for as long as it takes.
// wait is what the service has asked for, or zero.
func Outage(wait time.Duration, format string, args ...any) error {
	return outageError{fmt.Errorf(format, args...), wait}
}

// AsOutage reports whether err wraps an error made by Outage, and returns the wait that it asks for.
func AsOutage(err error) (wait time.Duration, ok bool) {
	outage, ok := errors.AsType[outageError](err)
	return outage.wait, ok && !errors.As(err, new(noOutageError))
}

type noOutageError struct{ error }

func (e noOutageError) Unwrap() error { return e.error }

// NoOutage marks an error that looks like an outage as one that is not worth waiting out.
func NoOutage(err error) error { return noOutageError{err} }
