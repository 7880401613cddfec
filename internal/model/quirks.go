package model

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
)

// minOutputLimit is as far as a refused output limit is halved. Below it, the prompt must be cut instead.
const minOutputLimit = 1024

// quirks records which parameters a model has refused so far. We go by refusals, which cost nothing,
// and not by the model's name: a deployment or a gateway's alias can be called anything.
type quirks struct {
	noTemperature, noEffort bool
	// newLimitField sends max_completion_tokens. The older max_tokens is tried
	// first, because Ollama silently ignores the newer field.
	newLimitField bool
	// maxOutput is zero until an output limit has been refused.
	maxOutput int
}

var (
	aboutTemperature   = regexp.MustCompile(`(?i)temperature`)
	aboutEffort        = regexp.MustCompile(`(?i)reasoning[_. ]effort|thinking`)
	wantsNewLimitField = regexp.MustCompile(`(?i)use .?max_?completion_?tokens`)
	aboutLimit         = regexp.MustCompile(`(?i)max_?(completion_?|output_?)?tokens`)
)

func (q quirks) outputLimit(request Request) int {
	return min(request.MaxOutput, cmp.Or(q.maxOutput, request.MaxOutput))
}

// adjust returns the quirks that a failure calls for. They are unchanged if no other parameters would help.
func (q quirks) adjust(request Request, status int, message string) quirks {
	refusals := []int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusPaymentRequired}
	if !slices.Contains(refusals, status) {
		return q
	}
	switch {
	case tooLong.MatchString(message) || outputUsedUp.MatchString(message):
		// These may name a parameter, but it is not what they refuse.
	case !q.newLimitField && wantsNewLimitField.MatchString(message):
		q.newLimitField = true
	case !q.noTemperature && aboutTemperature.MatchString(message):
		q.noTemperature = true
	case request.ReasoningEffort != "" && !q.noEffort && aboutEffort.MatchString(message):
		q.noEffort = true
	case q.outputLimit(request) > minOutputLimit && aboutLimit.MatchString(message):
		q.maxOutput = q.outputLimit(request) / 2
	}
	return q
}
