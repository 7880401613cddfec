package model

import (
	"errors"
	"net/http"
	"strconv"
	"time"
)

// ErrTooLong means that the prompt does not fit the model.
var ErrTooLong = errors.New("the prompt is longer than the model takes")

// ErrUnreachable is wrapped by the outage of an endpoint that has never answered this process. Its address may
// just as well be wrong.
var ErrUnreachable = errors.New("nothing answers")

// ErrUnknownPath is wrapped by the set-up error for a status 404 that names no model, from an endpoint that has
// never answered this process. Mostly the address is wrong, but a proxy that is restarting says the same.
var ErrUnknownPath = errors.New("there is no such API")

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
