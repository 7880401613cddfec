package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

var (
	// "Request too large" comes under status 429, but no wait cures a prompt that exceeds a whole minute's allowance.
	tooLong = regexp.MustCompile(`(?i)context[_ ](length|window|size|limit)|prompt is too long|` +
		`maximum number of tokens|maximum model length|request too large`)
	tooManyTokens = regexp.MustCompile(`(?i)too many tokens`)
	outputUsedUp  = regexp.MustCompile(`(?i)output limit was reached`)
	noCredit      = regexp.MustCompile(`(?i)insufficient_quota|credit[_ ]balance|insufficient credits|` +
		`API usage limits|spend(ing)?[_ ]limit|billing_hard_limit|budget has been exceeded`)
	contentFilter = regexp.MustCompile(`(?i)content_filter|moderation|flagged`)
	badKey        = regexp.MustCompile(`(?i)api[_ -]key`)
	noSuchModel   = regexp.MustCompile(`(?i)model_not_found|DeploymentNotFound|no such (model|deployment)|` +
		`(unknown|invalid|not a valid) model|^model: |\bmodel \S* ?(is |was |has been )?` +
		`(not found|does not exist|deprecated|retired|decommissioned|no longer available)`)
	// lastingTrouble matches the failures to connect that no wait cures. Few of them have a type.
	lastingTrouble = regexp.MustCompile(`tls: |x509: |malformed HTTP|response to HTTPS|redirects|invalid header`)
)

const (
	// statusOverloaded is Anthropic's.
	statusOverloaded = 529
	maxQuote         = 500
)

// sort turns the failure of a call for the named model into an error that says who must act.
// It does not wrap the failure, because a server may echo the key.
func (c *Client) sort(ctx context.Context, name string, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return context.Canceled
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		return c.sortRefusal(name, refused)
	}
	message := c.key.quote(err.Error(), maxQuote)
	isDown := errors.Is(err, errNoConnection) && !lastingTrouble.MatchString(err.Error())
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("the model at %s did not answer in time; if it is only slow, raise --model-timeout", c.host)
	case isDown && !c.hasAnswered.Load() && c.listed.Load() == nil:
		return fault.Outage(0, "%w at %s: %s; check %s", ErrUnreachable, c.host, message, c.addressSetting)
	case isDown, errors.Is(err, errBrokeOff):
		return fault.Outage(0, "the model at %s is down: %s", c.host, message)
	}
	return fmt.Errorf("no usable answer from the model at %s: %s; check %s", c.host, message, c.addressSetting)
}

func (c *Client) sortRefusal(name string, refused *refusal) error {
	status := refused.status
	message := c.key.quote(refused.message, maxQuote)
	cure := policyCure(refused.message)
	isMissing := status == http.StatusNotFound || status == http.StatusGone
	switch {
	case cure != "":
		// This goes before any status that asks for a retry, since repeating the request can get an account suspended.
		return fault.Setup("%s refused the request under a safety policy: %s; %s", c.host, message, cure)
	case status == http.StatusPaymentRequired, noCredit.MatchString(refused.message):
		return fault.Setup("the account at %s has no credit left: %s; add some or raise its limit, or set another %s",
			c.host, message, c.key.setting)
	case isPromptTooLong(status, refused.message):
		return fmt.Errorf("%w: %s", ErrTooLong, message)
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable, status == statusOverloaded:
		return fault.Outage(refused.wait, "the model at %s is busy (status %d): %s", c.host, status, message)
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return fault.Outage(refused.wait, "the model at %s failed with status %d: %s", c.host, status, message)
	case noSuchModel.MatchString(refused.message), isMissing && refused.isFromAPI && mentions(refused.message, name):
		return fault.Setup("the model %q is unknown at %s, or has been retired: %s; %s",
			name, c.host, message, c.modelCure(name))
	case status == http.StatusNotFound && c.hasAnswered.Load():
		return fault.Outage(refused.wait, "the API at %s is missing (status %d): %s; if that lasts, check %s or the "+
			"profile's api", c.host, status, message, apiVariable)
	case status == http.StatusNotFound:
		return fault.Setup("%w at %s (status %d): %s; check %s", ErrUnknownPath, c.host, status, message, c.pathHint())
	case contentFilter.MatchString(refused.message):
		return fault.Setup("the content filter at %s refused the prompt: %s; %s", c.host, message, filterCure)
	case status == http.StatusUnauthorized, status == http.StatusForbidden, badKey.MatchString(refused.message):
		return fault.Setup("%s rejected the key (status %d): %s; check %s", c.host, status, message, c.key.setting)
	}
	return fault.Setup("%s refused the request (status %d): %s; check --model and %s",
		c.host, status, message, c.pathHint())
}

func (c *Client) pathHint() string {
	if _, ok := c.api.(anthropicAPI); ok {
		return c.addressSetting + ", which must offer Anthropic's API"
	}
	return c.addressSetting + ", which mostly ends in /v1"
}

func isPromptTooLong(status int, message string) bool {
	if status == http.StatusRequestEntityTooLarge || tooLong.MatchString(message) {
		return true
	}
	// Under status 429, "too many tokens" is about a rate.
	return status != http.StatusTooManyRequests && tooManyTokens.MatchString(message)
}

// mentions reports whether a message has a model's name as a word of its own.
func mentions(message, name string) bool {
	return name != "" && regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(name)+`($|\W)`).MatchString(message)
}

// modelCure suggests the maker's current model, or else one of those that the endpoint has listed.
func (c *Client) modelCure(name string) string {
	const cure = "give another --model"
	var listed []string
	if names := c.listed.Load(); names != nil {
		listed = slices.DeleteFunc(slices.Clone(*names), func(other string) bool { return other == name })
	}
	current := successor(name)
	switch {
	case current != "" && (len(listed) == 0 || slices.Contains(listed, current)):
		return cure + ", such as " + current
	case len(listed) > 0:
		return cure + ": " + c.key.quote(text.Suggest(name, listed), maxQuote)
	}
	return cure
}
