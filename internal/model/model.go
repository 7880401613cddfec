// Package model calls language models. The rest of the program asks them through the interface Model.
//
// Client is the Model at one endpoint. It speaks one of three APIs: chat completions (chat*.go), OpenAI's Responses
// (responses.go) or Anthropic's Messages (anthropic.go). An API only builds a request and reads an answer.
// The rest is shared: transport.go carries the call, quirks.go adjusts a refused request, sorting.go says who must
// act on a failure, and reply.go hides the key and checks the usage.
//
// To add an API, implement the interface api with a transport, and choose it in New.
package model

import (
	"context"
	"strings"
)

// Model answers requests. It must be safe for concurrent use, and leaves waiting and retrying to its caller.
type Model interface {
	// Complete makes one call. It fails with ErrTooLong if the prompt does not fit, with a fault.Outage error if time
	// will cure the failure, and with a fault.Setup error if only the user can.
	Complete(ctx context.Context, request Request) (Reply, error)
}

// The roles of a message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
)

// Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// text is the content as it is sent, since servers refuse a blank message.
func (m Message) text() string {
	if strings.TrimSpace(m.Content) == "" {
		return "(nothing)"
	}
	return m.Content
}

// Request asks for one reply.
type Request struct {
	Model       string    `json:"model"`
	Temperature float32   `json:"temperature"`
	Messages    []Message `json:"messages"`
	// MaxOutput bounds the reply, with its reasoning. Zero leaves that to the server.
	MaxOutput       int    `json:"max_tokens,omitempty"`
	ReasoningEffort string `json:"reasoning_effort,omitempty"`
	// ServiceTier is the provider's class of service, such as "flex". Empty leaves it to the provider.
	ServiceTier string `json:"service_tier,omitempty"`
	// CacheKey is the same for calls whose prompts begin alike. Only its hash is sent, and it is not stored.
	CacheKey string `json:"-"`
	// Phase says what the call is for, such as "analysis". It is neither sent nor stored.
	Phase string `json:"-"`
}

// Reply is the model's answer to a Request.
type Reply struct {
	Text  string `json:"text"`
	Usage Usage  `json:"usage"`
	// Defect says why the reply must not be acted on: it was cut short, refused or empty.
	Defect   string   `json:"defect,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}
