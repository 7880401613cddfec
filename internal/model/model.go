// Package model calls language models. The rest of the program sees only the interface Model.
//
// A provider is an implementation of Model for one API. So far there is one, for OpenAI's chat
// completions, and all of it is in the files named chat*.go. The other files serve every provider.
//
// To add a provider:
//
//  1. Implement Model in files named for the API, with chat.go as the example.
//  2. Sort its failures as Model.Complete describes. errors.go has the types.
//  3. Pass a reply's text through apiKey.screen, and all else that the server says through apiKey.quote.
//     Pass each reply through Reply.checkUsage.
//  4. Choose it in New, in endpoint.go.
package model

import "context"

// Model answers requests. It must be safe for concurrent use, and leaves waiting and retrying to its caller.
type Model interface {
	// Complete makes one call. It fails with ErrTooLong if the prompt does not fit, with a fault.Outage error if time
	// will cure the failure, and with a fault.Setup error if only the user can.
	Complete(ctx context.Context, request Request) (Reply, error)
	// CheckKey costs nothing, and fails only if the provider says outright that the key is wrong.
	CheckKey(ctx context.Context) error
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

// Request asks for one reply.
type Request struct {
	Model       string    `json:"model"`
	Temperature float32   `json:"temperature"`
	Messages    []Message `json:"messages"`
	// MaxOutput bounds the reply, with its reasoning. Zero leaves that to the server.
	MaxOutput       int    `json:"max_tokens,omitempty"`
	ReasoningEffort string `json:"reasoning_effort,omitempty"`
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
