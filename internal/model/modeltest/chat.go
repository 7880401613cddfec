package modeltest

import (
	"fmt"
	"net/http"

	"github.com/code-researcher/code-researcher/internal/model"
)

// chatCall is a request for a chat completion, to a gateway in front of Claude. So its content must be in parts.
type chatCall struct {
	Model         string
	Messages      []blockMessage
	Stream        bool
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Temperature float32
	MaxTokens   int    `json:"max_tokens"`
	Effort      string `json:"reasoning_effort"`
	ServiceTier string `json:"service_tier"`
}

func (c *chatCall) request() model.Request {
	messages, _ := flatten(c.Messages)
	return model.Request{
		Model: c.Model, Messages: messages, Temperature: c.Temperature, MaxOutput: c.MaxTokens,
		ReasoningEffort: c.Effort, ServiceTier: c.ServiceTier,
	}
}

func (c *chatCall) objection() string {
	if _, marks := flatten(c.Messages); !c.Stream || len(c.Messages) == 0 || len(marks) > maxCacheMarks {
		return "malformed"
	}
	return ""
}

func (s *StandIn) chat(w http.ResponseWriter, r *http.Request) {
	var body chatCall
	if !s.accept(w, r, &body) {
		return
	}
	_, marks := flatten(body.Messages)
	result := s.complete(body.request(), marks)
	send := func(choices, usage string) {
		fmt.Fprintf(w, `data: {"object":"chat.completion.chunk","model":%s,"choices":[%s],"usage":%s}`+"\n\n",
			quote(s.Model), choices, usage)
	}
	fmt.Fprint(w, ": a comment keeps the connection open\n\n")
	send(`{"index":0,"delta":{"role":"assistant","content":null,"reasoning_content":`+quote(thought)+`}}`, "null")
	for _, piece := range result.pieces {
		send(`{"index":0,"delta":{"content":`+quote(piece)+`},"finish_reason":null}`, "null")
	}
	reason := "stop"
	if result.isCut {
		reason = "length"
	}
	send(`{"index":0,"delta":{},"finish_reason":`+quote(reason)+`}`, "null")
	if usage := result.usage; body.StreamOptions.IncludeUsage {
		send("", fmt.Sprintf(`{"prompt_tokens":%d,`+
			`"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},`+
			`"completion_tokens":%d,"completion_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}`,
			usage.Prompt, usage.Cached, usage.CacheWrite, usage.Completion, usage.Reasoning, usage.Tokens()))
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}
