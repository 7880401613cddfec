package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// refusal is a server's own report of a failure, in whichever API. Its message may hold the key.
type refusal struct {
	status  int
	message string
	// wait is what the server asks for before the next call, or zero.
	wait time.Duration
	// isFromAPI tells an API's error from the page of a proxy or of some other server.
	isFromAPI bool
}

func (r *refusal) Error() string { return r.message }

// refusalDetails returns the status and the message of a refusal, and zero values for any other error.
func refusalDetails(err error) (status int, message string) {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status, refused.message
	}
	return 0, ""
}

// readRefusal reads the body that came with a status of failure.
func readRefusal(status int, body []byte) *refusal {
	var answer struct{ Error *apiError }
	// An error of another shape still sets the pointer, and is shown whole.
	_ = json.Unmarshal(body, &answer)
	refused := &refusal{status: status, message: string(body), isFromAPI: answer.Error != nil}
	if answer.Error != nil && answer.Error.Message+answer.Error.reason() != "" {
		refused.message = answer.Error.describe()
	}
	refused.wait = namedWait(refused.message + string(body))
	return refused
}

// lateRefusal finds a whole answer that is only an error, though it came under status 200. It is nil for any other.
func lateRefusal(body []byte) *refusal {
	var answer struct {
		Error   *apiError
		Choices []struct{}
	}
	_ = json.Unmarshal(body, &answer) // the library reports bad JSON
	if answer.Error == nil || answer.Error.describe() == "" || len(answer.Choices) > 0 {
		return nil
	}
	return answer.Error.late()
}

var retryDelay = regexp.MustCompile(`"retryDelay":\s*"([\d.]+)s"`)

// namedWait finds a wait in an error's text, where Gemini puts it.
func namedWait(message string) time.Duration {
	if match := retryDelay.FindStringSubmatch(message); match != nil {
		return parseRetryAfter(match[1])
	}
	return 0
}

// apiError is an error as all the APIs word it. OpenRouter's metadata has what the provider behind it said.
type apiError struct {
	Code     jsonText
	Type     string
	Message  string
	Metadata struct {
		Raw          jsonText
		Reasons      []string
		Provider     string   `json:"provider_name"`
		ProviderCode jsonText `json:"provider_code"`
		Type         string   `json:"error_type"`
	}
}

// jsonText is a JSON string's content, or the source of any other value.
type jsonText string

func (t *jsonText) UnmarshalJSON(source []byte) error {
	var content string
	if json.Unmarshal(source, &content) != nil {
		content = string(source)
	}
	*t = jsonText(content)
	return nil
}

// lateStatuses are the statuses that go with the APIs' codes and types of error.
var lateStatuses = map[string]int{
	"invalid_request_error": http.StatusBadRequest,
	"invalid_prompt":        http.StatusBadRequest,
	"authentication_error":  http.StatusUnauthorized,
	"billing_error":         http.StatusPaymentRequired,
	"permission_error":      http.StatusForbidden,
	"not_found_error":       http.StatusNotFound,
	"request_too_large":     http.StatusRequestEntityTooLarge,
	"rate_limit_error":      http.StatusTooManyRequests,
	"rate_limit_exceeded":   http.StatusTooManyRequests,
	"resource_unavailable":  http.StatusTooManyRequests,
	"overloaded_error":      statusOverloaded,
}

// late turns an error that came under status 200 into the refusal that it would have been, if the server had known
// of it before it began to answer.
func (e *apiError) late() *refusal {
	status, err := strconv.Atoi(string(e.Code))
	if err != nil || status < http.StatusBadRequest || status >= 600 {
		status = cmp.Or(lateStatuses[string(e.Code)], lateStatuses[e.Type], http.StatusBadGateway)
	}
	return &refusal{status: status, message: e.describe(), wait: namedWait(e.describe()), isFromAPI: true}
}

// reason is empty if the error has no metadata that explains it.
func (e *apiError) reason() string {
	metadata := e.Metadata
	parts := append([]string{string(metadata.Raw), string(metadata.ProviderCode), metadata.Type}, metadata.Reasons...)
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func (e *apiError) describe() string {
	description := e.Message
	if code := cmp.Or(string(e.Code), e.Type); code != "" {
		description += " (" + code + ")"
	}
	if reason := e.reason(); reason != "" {
		description += "; " + cmp.Or(e.Metadata.Provider, "the provider") + " said: " + reason
	}
	return description
}
