package modeltest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/code-researcher/code-researcher/internal/model"
)

const (
	minOutputTokens   = 16
	maxCacheKeyLength = 64
)

// responsesCall is a request to OpenAI's Responses API, for a model that reasons.
type responsesCall struct {
	Model           string
	Input           []struct{ Type, Role, Content string }
	Stream          bool
	Store           *bool
	Temperature     *float32
	Reasoning       struct{ Effort string }
	MaxOutputTokens int    `json:"max_output_tokens"`
	CacheKey        string `json:"prompt_cache_key"`
	SafetyID        string `json:"safety_identifier"`
	ServiceTier     string `json:"service_tier"`
}

func (c *responsesCall) request() model.Request {
	request := model.Request{
		Model: c.Model, MaxOutput: c.MaxOutputTokens, ReasoningEffort: c.Reasoning.Effort,
		ServiceTier: c.ServiceTier, CacheKey: c.CacheKey,
	}
	for _, item := range c.Input {
		request.Messages = append(request.Messages, model.Message{Role: item.Role, Content: item.Content})
	}
	return request
}

// objection is stricter than the API in one way: a response must not be stored.
func (c *responsesCall) objection() string {
	switch {
	case !c.Stream, len(c.Input) == 0, c.Store == nil, *c.Store, len(c.CacheKey) > maxCacheKeyLength,
		c.MaxOutputTokens != 0 && c.MaxOutputTokens < minOutputTokens:
		return "malformed"
	case c.Temperature != nil:
		return "Unsupported parameter: 'temperature' is not supported with this model."
	}
	return ""
}

func (s *StandIn) responses(w http.ResponseWriter, r *http.Request) {
	var body responsesCall
	if !s.accept(w, r, &body) {
		return
	}
	result := s.complete(body.request(), []int{len(body.Input)})
	sequence := 0
	send := func(name, fields string) {
		event(w, "response."+name, fmt.Sprintf(`,"sequence_number":%d%s`, sequence, fields))
		sequence++
	}
	const (
		response = `,"response":{"id":"resp_1","object":"response","error":null,`
		place    = `,"item_id":"msg_1","output_index":1,"content_index":0`
		message  = `{"id":"msg_1","type":"message","role":"assistant","content":[%s]}`
	)
	reasoning := `{"id":"rs_1","type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":` +
		quote(thought) + `}]}`
	text := quote(strings.Join(result.pieces, ""))
	part := `{"type":"output_text","annotations":[],"text":` + text + `}`

	send("created", response+`"status":"in_progress","output":[],"usage":null}`)
	send("in_progress", response+`"status":"in_progress","output":[],"usage":null}`)
	send("output_item.added", `,"output_index":0,"item":{"id":"rs_1","type":"reasoning","summary":[]}`)
	send("output_item.done", `,"output_index":0,"item":`+reasoning)
	send("output_item.added", `,"output_index":1,"item":`+fmt.Sprintf(message, ""))
	send("content_part.added", place+`,"part":{"type":"output_text","annotations":[],"text":""}`)
	for _, piece := range result.pieces {
		send("output_text.delta", place+`,"delta":`+quote(piece))
	}
	send("output_text.done", place+`,"text":`+text)
	send("content_part.done", place+`,"part":`+part)
	send("output_item.done", `,"output_index":1,"item":`+fmt.Sprintf(message, part))
	status := "completed"
	details := "null"
	if result.isCut {
		status = "incomplete"
		details = `{"reason":"max_output_tokens"}`
	}
	usage := result.usage
	send(status, response+fmt.Sprintf(`"status":%s,"incomplete_details":%s,"output":[%s,%s],"usage":{`+
		`"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},`+
		`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}}`,
		quote(status), details, reasoning, fmt.Sprintf(message, part),
		usage.Prompt, usage.Cached, usage.CacheWrite, usage.Completion, usage.Reasoning, usage.Tokens()))
}
