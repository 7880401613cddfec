package modeltest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/model"
)

const (
	anthropicVersion = "2026-10-21"
	maxCacheMarks    = 4
)

// block is a part of a message's content, as Anthropic and the gateways to it take one.
type block struct {
	Type, Text   string
	CacheControl *struct{ Type string } `json:"cache_control"`
}

type blockMessage struct {
	Role    string
	Content []block
}

// flatten returns a conversation, and the lengths of its beginnings that are marked for the cache.
func flatten(turns []blockMessage) (messages []model.Message, marks []int) {
	for _, turn := range turns {
		for _, part := range turn.Content {
			messages = append(messages, model.Message{Role: turn.Role, Content: part.Text})
			if part.CacheControl != nil && part.CacheControl.Type == "ephemeral" {
				marks = append(marks, len(messages))
			}
		}
	}
	return messages, marks
}

// messagesCall is a request to Anthropic's Messages API, for a current model.
type messagesCall struct {
	Model        string
	MaxTokens    int `json:"max_tokens"`
	System       []block
	Messages     []blockMessage
	Stream       bool
	Temperature  *float32
	Thinking     *struct{ Type string }
	OutputConfig struct{ Effort string } `json:"output_config"`
	ServiceTier  string                  `json:"service_tier"`
}

func (c *messagesCall) turns() []blockMessage {
	return append([]blockMessage{{Role: model.System, Content: c.System}}, c.Messages...)
}

// request gives the kind of thinking and the effort together, as in "adaptive high".
func (c *messagesCall) request() model.Request {
	request := model.Request{Model: c.Model, MaxOutput: c.MaxTokens, ServiceTier: c.ServiceTier}
	request.Messages, _ = flatten(c.turns())
	if c.Thinking != nil {
		request.ReasoningEffort = strings.TrimSpace(c.Thinking.Type + " " + c.OutputConfig.Effort)
	}
	return request
}

func (c *messagesCall) objection() string {
	messages, marks := flatten(c.turns())
	isBlank := func(m model.Message) bool { return strings.TrimSpace(m.Content) == "" }
	hasBadRole := func(m blockMessage) bool { return m.Role != model.User && m.Role != model.Assistant }
	switch {
	case !c.Stream, c.MaxTokens < 1, len(c.Messages) == 0, len(marks) > maxCacheMarks,
		slices.ContainsFunc(messages, isBlank), slices.ContainsFunc(c.Messages, hasBadRole),
		c.Messages[len(c.Messages)-1].Role != model.User:
		return "malformed"
	case c.Temperature != nil:
		return "`temperature` is deprecated for this model."
	case c.Thinking != nil && c.Thinking.Type != "adaptive" && c.Thinking.Type != "between_tools":
		return `This "thinking.type" is not supported for this model. Use "thinking.type.between_tools".`
	case !slices.Contains([]string{"", "low", "medium", "high", "xhigh", "max"}, c.OutputConfig.Effort):
		return "output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'"
	case !slices.Contains([]string{"", "auto", "standard_only"}, c.ServiceTier):
		return "service_tier: Input should be 'auto' or 'standard_only'"
	}
	return ""
}

func (s *StandIn) messages(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Anthropic-Version") != anthropicVersion {
		refuse(w, http.StatusBadRequest, "invalid_request_error", "anthropic-version: header is missing or unknown")
		return
	}
	var body messagesCall
	if !s.accept(w, r, &body) {
		return
	}
	_, marks := flatten(body.turns())
	result := s.complete(body.request(), marks)
	usage := result.usage
	event(w, "message_start", fmt.Sprintf(`,"message":{"id":"msg_1","type":"message","role":"assistant","model":%s,`+
		`"content":[],"stop_reason":null,"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,`+
		`"cache_creation_input_tokens":%d,"output_tokens":1}}`,
		quote(s.Model), usage.Prompt-usage.Cached-usage.CacheWrite, usage.Cached, usage.CacheWrite))
	event(w, "content_block_start", `,"index":0,"content_block":{"type":"thinking","thinking":"","signature":""}`)
	event(w, "ping", "")
	event(w, "content_block_delta", `,"index":0,"delta":{"type":"thinking_delta","thinking":`+quote(thought)+`}`)
	event(w, "content_block_delta", `,"index":0,"delta":{"type":"signature_delta","signature":"c2ln"}`)
	event(w, "content_block_stop", `,"index":0`)
	event(w, "content_block_start", `,"index":1,"content_block":{"type":"text","text":""}`)
	for _, piece := range result.pieces {
		event(w, "content_block_delta", `,"index":1,"delta":{"type":"text_delta","text":`+quote(piece)+`}`)
	}
	event(w, "content_block_stop", `,"index":1`)
	reason := "end_turn"
	if result.isCut {
		reason = "max_tokens"
	}
	event(w, "message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%s,"stop_sequence":null},`+
		`"usage":{"output_tokens":%d,"output_tokens_details":{"thinking_tokens":%d}}`,
		quote(reason), usage.Completion, usage.Reasoning))
	event(w, "message_stop", "")
}
