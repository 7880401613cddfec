// Package model calls an OpenAI-compatible chat endpoint.
package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/sashabaranov/go-openai"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/record"
	"github.com/code-researcher/code-researcher/internal/text"
)

// The roles of a message.
const (
	System    = openai.ChatMessageRoleSystem
	User      = openai.ChatMessageRoleUser
	Assistant = openai.ChatMessageRoleAssistant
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
}

// Reply is what the model said.
type Reply struct {
	Text  string       `json:"text"`
	Usage record.Usage `json:"usage"`
	// Defect says why the reply must not be acted on: it was cut short, refused or empty.
	Defect   string   `json:"defect,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Client is safe for concurrent use. It never retries a failure that waiting might cure.
type Client struct {
	api       *openai.Client
	key, host string
	// fixedTemperature holds the names of the models that have refused a temperature.
	fixedTemperature sync.Map
}

// Configured reports whether the environment names a model's endpoint or key.
func Configured() bool {
	return os.Getenv("OPENAI_API_KEY") != "" || os.Getenv("OPENAI_BASE_URL") != ""
}

// FromEnv makes a client from OPENAI_API_KEY and OPENAI_BASE_URL. A server of one's own may need no key.
func FromEnv() (*Client, error) {
	if !Configured() {
		return nil, fault.Setup("there is no key for a model; set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none")
	}
	key := strings.TrimSpace(os.Getenv("OPENAI_API_KEY"))
	settings := openai.DefaultConfig(key)
	settings.BaseURL = strings.TrimRight(cmp.Or(os.Getenv("OPENAI_BASE_URL"), settings.BaseURL), "/")
	address, err := url.Parse(settings.BaseURL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fault.Setup("OPENAI_BASE_URL is not a URL; write it as http://localhost:11434/v1")
	}
	return &Client{api: openai.NewClientWithConfig(settings), key: key, host: address.Host}, nil
}

// CheckKey returns an error only if the endpoint says outright that the key is wrong. It costs nothing.
func (c *Client) CheckKey(ctx context.Context) error {
	const unauthorized = 401
	list, err := c.api.ListModels(ctx)
	if status, message := describe(err); status == unauthorized && !strings.Contains(message, "scope") {
		return c.classify(err, list.Header())
	}
	return nil
}

// Complete makes one model call.
func (c *Client) Complete(ctx context.Context, request Request) (Reply, error) {
	call := openai.ChatCompletionRequest{Model: request.Model}
	for _, message := range request.Messages {
		// The library leaves out empty content, and servers refuse a message without any.
		call.Messages = append(call.Messages, openai.ChatCompletionMessage{Role: message.Role, Content: cmp.Or(message.Content, "(nothing)")})
	}
	if _, fixed := c.fixedTemperature.Load(request.Model); !fixed {
		call.Temperature = max(request.Temperature, math.SmallestNonzeroFloat32) // a zero would not be sent
	}
	response, err := c.api.CreateChatCompletion(ctx, call)
	if call.Temperature != 0 && refusesTemperature(err) {
		c.fixedTemperature.Store(request.Model, true)
		return c.Complete(ctx, request)
	}
	if err != nil {
		return Reply{}, c.classify(err, response.Header())
	}
	if len(response.Choices) == 0 {
		return Reply{}, fmt.Errorf("the model at %s answered with no message", c.host)
	}
	reply := read(response.Choices[0])
	reply.count(request, response.Usage)
	return reply, nil
}

// thinking matches the reasoning that some servers leave in the answer, with or without its opening tag.
var thinking = regexp.MustCompile(`(?s)^.*</think(?:ing)?>`)

// maxReply is several times the longest answer that any model can write.
const maxReply = 1 << 20

func read(choice openai.ChatCompletionChoice) Reply {
	said := choice.Message.Content
	for _, part := range choice.Message.MultiContent {
		said += part.Text
	}
	reply := Reply{Text: text.Clip(strings.TrimSpace(thinking.ReplaceAllString(said, "")), maxReply)}
	switch {
	case choice.FinishReason == openai.FinishReasonLength && reply.Text == "":
		reply.Defect = "the model used up its output limit on thinking, and wrote no answer"
	case choice.FinishReason == openai.FinishReasonLength:
		reply.Defect = "the reply was cut off at the model's output limit"
	case choice.FinishReason == openai.FinishReasonContentFilter:
		reply.Defect = "the provider's content filter stopped the reply"
	case choice.Message.Refusal != "":
		reply.Defect = "the model refused: " + text.Line(choice.Message.Refusal, 300)
	case reply.Text == "":
		reply.Defect = "the reply was empty"
	}
	return reply
}

// count fills in the usage. Where the server gives none we count, since a zero would turn the budget off.
func (r *Reply) count(request Request, usage openai.Usage) {
	r.Usage = record.Usage{Calls: 1, Prompt: usage.PromptTokens, Completion: usage.CompletionTokens}
	if details := usage.PromptTokensDetails; details != nil {
		r.Usage.Cached = details.CachedTokens
	}
	if details := usage.CompletionTokensDetails; details != nil {
		r.Usage.Reasoning = details.ReasoningTokens
	}
	size := 0
	for _, message := range request.Messages {
		size += len(message.Content)
	}
	// No tokenizer gets this many bytes of code or prose into a token.
	const implausibleBytesPerToken = 8
	if r.Usage.Tokens() == 0 {
		r.Usage.Prompt, r.Usage.Completion = Size(request.Messages), Tokens(r.Text)
	} else if r.Usage.Prompt > 0 && size/r.Usage.Prompt >= implausibleBytesPerToken {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the server read %d tokens of a prompt of about %d, so it may be cutting prompts; "+
			"raise its context length or lower --context-tokens", r.Usage.Prompt, Size(request.Messages)))
	}
}

func refusesTemperature(err error) bool {
	const badRequest = 400
	status, message := describe(err)
	return errors.Is(err, openai.ErrReasoningModelLimitationsOther) ||
		(status == badRequest || status == 0) && strings.Contains(strings.ToLower(message), "temperature")
}
