package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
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

var (
	tooLong = regexp.MustCompile(`(?i)context[_ ](length|window|size)|prompt is too long|too many tokens|maximum number of tokens`)
	noFunds = regexp.MustCompile(`(?i)insufficient_quota|credit balance|insufficient credits`)
	badKey  = regexp.MustCompile(`(?i)api[_ ]key`)
)

// describe returns the HTTP status of a failure, or 0, and what the server said.
func describe(err error) (status int, message string) {
	// A RequestError may wrap an APIError that has no status, so it is looked for first.
	if failed, ok := errors.AsType[*openai.RequestError](err); ok {
		return failed.HTTPStatusCode, string(failed.Body)
	}
	if failed, ok := errors.AsType[*openai.APIError](err); ok {
		if failed.Code != nil {
			return failed.HTTPStatusCode, fmt.Sprintf("%s (%v)", failed.Message, failed.Code)
		}
		return failed.HTTPStatusCode, failed.Message + " " + failed.Type
	}
	if err != nil {
		message = err.Error()
	}
	return 0, message
}

// classify sorts a failure by who must act. It wraps nothing, because a server may echo the key.
func (c *Client) classify(err error, header http.Header) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the model at %s did not answer in time; if it is only slow, raise --model-timeout", c.host)
	}
	status, said := describe(err)
	if c.key != "" {
		said = strings.ReplaceAll(said, c.key, "[key]")
	}
	said = text.Line(said, 500)
	switch {
	case status == 0:
		return fmt.Errorf("no usable answer from the model at %s: %s; check OPENAI_BASE_URL", c.host, said)
	case status == http.StatusPaymentRequired || noFunds.MatchString(said):
		return fault.Setup("the account at %s has no credit left: %s; add some, or set another OPENAI_API_KEY", c.host, said)
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable:
		return &BusyError{fmt.Sprintf("the model at %s is busy (status %d): %s", c.host, status, said), retryAfter(header)}
	case status == http.StatusRequestEntityTooLarge || tooLong.MatchString(said):
		return fmt.Errorf("%w: %s", ErrTooLong, said)
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusConflict:
		return fmt.Errorf("the model at %s failed with status %d: %s", c.host, status, said)
	case status == http.StatusUnauthorized || status == http.StatusForbidden || badKey.MatchString(said):
		return fault.Setup("%s rejected the key (status %d): %s; check OPENAI_API_KEY", c.host, status, said)
	}
	return fault.Setup("%s refused the request (status %d): %s; check --model and OPENAI_BASE_URL", c.host, status, said)
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil {
		return time.Duration(seconds * float64(time.Second))
	}
	if when, err := http.ParseTime(value); err == nil {
		return time.Until(when)
	}
	return 0
}
