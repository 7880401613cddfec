package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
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
	// "Request too large" comes under status 429, but no wait cures a prompt that is over the whole of a minute's allowance.
	tooLong = regexp.MustCompile(`(?i)context[_ ](length|window|size|limit)|prompt is too long|maximum number of tokens|` +
		`maximum model length|request too large`)
	tooMany      = regexp.MustCompile(`(?i)too many tokens`) // under status 429 it is a rate
	outputUsedUp = regexp.MustCompile(`(?i)output limit was reached`)
	noFunds      = regexp.MustCompile(`(?i)insufficient_quota|credit balance|insufficient credits`)
	filtered     = regexp.MustCompile(`(?i)content_filter|moderation|flagged`)
	badKey       = regexp.MustCompile(`(?i)api[_ ]key`)
	// retryDelay is where Gemini says how long to wait.
	retryDelay = regexp.MustCompile(`"retryDelay":\s*"([\d.]+)s"`)
)

// statusOverloaded is Anthropic's.
const statusOverloaded = 529

// refusedByLibrary reports a request that go-openai would not send, going by the model's name.
func refusedByLibrary(err error) bool {
	return slices.ContainsFunc([]error{
		openai.ErrChatCompletionInvalidModel, openai.ErrReasoningModelMaxTokensDeprecated, openai.ErrReasoningModelLimitationsOther,
		openai.ErrReasoningSamplingUnsupported, openai.ErrReasoningEffortUnsupported,
	}, func(refusal error) bool { return errors.Is(err, refusal) })
}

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
func (c *chatModel) classify(err error, header http.Header) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the model at %s did not answer in time; if it is only slow, raise --model-timeout", c.host)
	}
	status, whole := describe(err)
	said := text.Line(c.hideKey(whole), 500)
	switch {
	case refusedByLibrary(err):
		return fault.Setup("the model cannot be asked to chat: %s; check --model", said)
	case status == 0:
		return fmt.Errorf("no usable answer from the model at %s: %s; check %s", c.host, said, theAddress)
	case status == http.StatusPaymentRequired || noFunds.MatchString(said):
		return fault.Setup("the account at %s has no credit left: %s; add some, or set another %s", c.host, said, c.keyVariable)
	case status == http.StatusRequestEntityTooLarge || tooLong.MatchString(said) || status != http.StatusTooManyRequests && tooMany.MatchString(said):
		return fmt.Errorf("%w: %s", ErrTooLong, said)
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable || status == statusOverloaded:
		return &BusyError{fmt.Sprintf("the model at %s is busy (status %d): %s", c.host, status, said), retryAfter(header, whole)}
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusConflict:
		return fmt.Errorf("the model at %s failed with status %d: %s", c.host, status, said)
	case filtered.MatchString(said):
		return fault.Setup("the content filter at %s refused the prompt: %s; relax that filter, or choose another --model", c.host, said)
	case status == http.StatusUnauthorized || status == http.StatusForbidden || badKey.MatchString(said):
		return fault.Setup("%s rejected the key (status %d): %s; check %s", c.host, status, said, c.keyVariable)
	}
	return fault.Setup("%s refused the request (status %d): %s; check --model and %s, which mostly ends in /v1", c.host, status, said, theAddress)
}

func retryAfter(header http.Header, said string) time.Duration {
	value := header.Get("Retry-After")
	if delay := retryDelay.FindStringSubmatch(said); delay != nil {
		value = delay[1]
	}
	if seconds, err := strconv.ParseFloat(value, 64); err == nil {
		return time.Duration(seconds * float64(time.Second))
	}
	if when, err := http.ParseTime(value); err == nil {
		return time.Until(when)
	}
	return 0
}
