package model

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
)

// minOutputLimit is as far as a refused output limit is halved. Below it, the prompt must be cut instead.
const minOutputLimit = 1024

// quirks records which parameters a model has refused so far, in any API. We go by refusals, which cost nothing,
// and not by the model's name: a deployment or a gateway's alias can be called anything.
type quirks struct {
	noTemperature, noEffort, noTier, noCacheHints bool
	// noStream is also set if a stream cannot have its usage, which budgets need more than calls need streaming.
	noStream bool
	// onlyResponses sends to the Responses API what was meant for chat completions.
	onlyResponses bool
	// betweenTools is how some of Anthropic's models are told not to think.
	betweenTools bool
	// newLimitField sends max_completion_tokens. The older max_tokens is tried
	// first, because Ollama silently ignores the newer field.
	newLimitField bool
	// maxOutput is zero until an output limit has been refused.
	maxOutput int
}

var (
	wantsResponses = regexp.MustCompile(`(?i)\b(only|use|requires?)\b.{0,40}(/responses|responses API)|` +
		`not a chat model|chatCompletion operation does not work`)
	aboutStream        = regexp.MustCompile(`(?i)\bstream|include_usage`)
	aboutCacheHints    = regexp.MustCompile(`(?i)cache_control|prompt[_ ]cach|content.{0,40}\bstring`)
	aboutTier          = regexp.MustCompile(`(?i)service[_ ]tier|\bflex\b`)
	aboutTemperature   = regexp.MustCompile(`(?i)temperature`)
	wantsBetweenTools  = regexp.MustCompile(`between_tools`)
	aboutEffort        = regexp.MustCompile(`(?i)effort|thinking|'reasoning'`)
	wantsNewLimitField = regexp.MustCompile(`(?i)use .?max_?completion_?tokens`)
	aboutLimit         = regexp.MustCompile(`(?i)max_?(completion_?|output_?)?tokens`)
)

func (q quirks) outputLimit(request Request) int {
	return min(request.MaxOutput, cmp.Or(q.maxOutput, request.MaxOutput))
}

func (q quirks) effort(request Request) string {
	if q.noEffort {
		return ""
	}
	return request.ReasoningEffort
}

func (q quirks) tier(request Request) string {
	if q.noTier {
		return ""
	}
	return request.ServiceTier
}

// adjust returns the quirks that a refusal calls for. They are unchanged if no other parameters would help.
func (q quirks) adjust(request Request, status int, message string) quirks {
	refusals := []int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusPaymentRequired}
	isRefused := slices.Contains(refusals, status)
	switch {
	case !q.onlyResponses && (isRefused || status == http.StatusNotFound) && wantsResponses.MatchString(message):
		q.onlyResponses = true
	case !isRefused:
	case tooLong.MatchString(message) || outputUsedUp.MatchString(message):
		// These may name a parameter, but it is not what they refuse.
	case !q.noStream && aboutStream.MatchString(message):
		q.noStream = true
	case !q.noCacheHints && aboutCacheHints.MatchString(message):
		q.noCacheHints = true
	case q.tier(request) != "" && aboutTier.MatchString(message):
		q.noTier = true
	case !q.newLimitField && wantsNewLimitField.MatchString(message):
		q.newLimitField = true
	case !q.noTemperature && aboutTemperature.MatchString(message):
		q.noTemperature = true
	case q.effort(request) == "none" && !q.betweenTools && wantsBetweenTools.MatchString(message):
		q.betweenTools = true
	case q.effort(request) != "" && aboutEffort.MatchString(message):
		q.noEffort = true
	case q.outputLimit(request) > minOutputLimit && aboutLimit.MatchString(message):
		q.maxOutput = q.outputLimit(request) / 2
	}
	return q
}

// warnOfLosses tells of what a model has newly refused, where going without it changes the answers or their cost.
func (r *Reply) warnOfLosses(request Request, known, learned quirks) {
	if learned.noEffort && !known.noEffort {
		r.warn("%s refused --reasoning-effort %s, so it is left out", request.Model, request.ReasoningEffort)
	}
	if learned.noTier && !known.noTier {
		r.warn("%s refused --service-tier %s, so it is left out, and calls cost the usual price",
			request.Model, request.ServiceTier)
	}
	if learned.noCacheHints && !known.noCacheHints {
		r.warn("%s refused the marks for its cache, so they are left out, and calls may cost more", request.Model)
	}
}
