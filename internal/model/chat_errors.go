package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/sashabaranov/go-openai"

	"github.com/code-researcher/code-researcher/internal/fault"
)

var (
	// "Request too large" comes under status 429, but no wait cures a prompt that exceeds a whole minute's allowance.
	tooLong = regexp.MustCompile(`(?i)context[_ ](length|window|size|limit)|prompt is too long|` +
		`maximum number of tokens|maximum model length|request too large`)
	tooManyTokens = regexp.MustCompile(`(?i)too many tokens`)
	outputUsedUp  = regexp.MustCompile(`(?i)output limit was reached`)
	noCredit      = regexp.MustCompile(`(?i)insufficient_quota|credit balance|insufficient credits`)
	contentFilter = regexp.MustCompile(`(?i)content_filter|moderation|flagged`)
	badKey        = regexp.MustCompile(`(?i)api[_ ]key`)
	retryDelay    = regexp.MustCompile(`"retryDelay":\s*"([\d.]+)s"`)
)

// statusOverloaded is Anthropic's.
const statusOverloaded = 529

// refusedByLibrary reports a request that go-openai would not send, going by the model's name.
func refusedByLibrary(err error) bool {
	return errors.Is(err, openai.ErrChatCompletionInvalidModel) ||
		errors.Is(err, openai.ErrReasoningModelMaxTokensDeprecated) ||
		errors.Is(err, openai.ErrReasoningModelLimitationsOther) ||
		errors.Is(err, openai.ErrReasoningSamplingUnsupported) ||
		errors.Is(err, openai.ErrReasoningEffortUnsupported)
}

// chatErrorDetails returns the HTTP status of a failure, or 0, and the server's message.
func chatErrorDetails(err error) (status int, message string) {
	if err == nil {
		return 0, ""
	}
	// A RequestError may wrap an APIError that has no status, so it is looked for first.
	if failure, ok := errors.AsType[*openai.RequestError](err); ok {
		return failure.HTTPStatusCode, string(failure.Body)
	}
	if failure, ok := errors.AsType[*openai.APIError](err); ok {
		if failure.Code != nil {
			return failure.HTTPStatusCode, fmt.Sprintf("%s (%v)", failure.Message, failure.Code)
		}
		return failure.HTTPStatusCode, failure.Message + " " + failure.Type
	}
	return 0, err.Error()
}

// classify sorts a failure by who must act. It wraps nothing, because a server may echo the key.
func (c *chatModel) classify(err error, header http.Header) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the model at %s did not answer in time; if it is only slow, raise --model-timeout", c.host)
	}
	status, fullMessage := chatErrorDetails(err)
	message := c.key.quote(fullMessage, 500)
	cure := policyCure(fullMessage)
	switch {
	case refusedByLibrary(err):
		return fault.Setup("the model cannot be asked to chat: %s; check --model", message)
	case status == 0:
		return fmt.Errorf("no usable answer from the model at %s: %s; check %s", c.host, message, addressSetting)
	case cure != "":
		// This goes before any status that asks for a retry, since repeating the request can get an account suspended.
		return fault.Setup("%s refused the request under a safety policy: %s; %s", c.host, message, cure)
	case status == http.StatusPaymentRequired, noCredit.MatchString(fullMessage):
		return fault.Setup("the account at %s has no credit left: %s; add some, or set another %s",
			c.host, message, c.key.setting)
	case isPromptTooLong(status, fullMessage):
		return fmt.Errorf("%w: %s", ErrTooLong, message)
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable, status == statusOverloaded:
		wait := chatRetryDelay(header, fullMessage)
		return fault.Outage(wait, "the model at %s is busy (status %d): %s", c.host, status, message)
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return fmt.Errorf("the model at %s failed with status %d: %s", c.host, status, message)
	case contentFilter.MatchString(fullMessage):
		return fault.Setup("the content filter at %s refused the prompt: %s; %s", c.host, message, filterCure)
	case status == http.StatusUnauthorized, status == http.StatusForbidden, badKey.MatchString(fullMessage):
		return fault.Setup("%s rejected the key (status %d): %s; check %s", c.host, status, message, c.key.setting)
	}
	return fault.Setup("%s refused the request (status %d): %s; check --model and %s, which mostly ends in /v1",
		c.host, status, message, addressSetting)
}

func isPromptTooLong(status int, message string) bool {
	if status == http.StatusRequestEntityTooLarge || tooLong.MatchString(message) {
		return true
	}
	// Under status 429, "too many tokens" is about a rate.
	return status != http.StatusTooManyRequests && tooManyTokens.MatchString(message)
}

// chatRetryDelay prefers a wait that the message names, as Gemini's does, to that of the header.
func chatRetryDelay(header http.Header, message string) time.Duration {
	if match := retryDelay.FindStringSubmatch(message); match != nil {
		return parseRetryAfter(match[1])
	}
	return parseRetryAfter(header.Get("Retry-After"))
}
