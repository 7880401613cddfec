package model

import (
	"errors"
	"net/http"
	"strconv"
	"time"
)

// ErrTooLong means that the prompt does not fit the model.
var ErrTooLong = errors.New("the prompt is longer than the model takes")

// BusyError means that the provider has asked us to wait.
type BusyError struct {
	message string
	// Wait is zero if the provider named no time.
	Wait time.Duration
}

func (e *BusyError) Error() string { return e.message }

// parseRetryAfter reads a number of seconds or a date, as in the header Retry-After. Anything else gives zero.
func parseRetryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseFloat(value, 64); err == nil {
		return time.Duration(seconds * float64(time.Second))
	}
	if when, err := http.ParseTime(value); err == nil {
		return time.Until(when)
	}
	return 0
}
