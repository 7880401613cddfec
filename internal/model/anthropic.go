package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

const (
	// libraryTimeout keeps the library from setting a time limit of its own. The caller's context has ours.
	libraryTimeout = 24 * time.Hour
	// longestPage holds all of Anthropic's models.
	longestPage             = 1000
	maxAnthropicTemperature = 1
)

// anthropicAPI is Anthropic's Messages API.
type anthropicAPI struct {
	// address does not end in /v1, which the library adds.
	address string
	key     apiKey
}

// options are all that the library's services go by. Its Client is not used, since that reads the environment.
func (a anthropicAPI) options(via *transport) []option.RequestOption {
	options := []option.RequestOption{
		option.WithBaseURL(a.address),
		option.WithHTTPClient(via),
		option.WithMaxRetries(0),
		option.WithRequestTimeout(libraryTimeout),
		option.WithoutOpenTelemetry(),
	}
	if a.key.value != "" {
		options = append(options, option.WithAPIKey(a.key.value))
	}
	return options
}

func (a anthropicAPI) listModels(ctx context.Context) ([]string, error) {
	models := anthropic.NewModelService(a.options(&transport{})...)
	page, err := models.List(ctx, anthropic.ModelListParams{Limit: anthropic.Int(longestPage)})
	if err != nil || page == nil {
		return nil, err
	}
	var names []string
	for _, listed := range page.Data {
		names = append(names, listed.ID)
	}
	return names, nil
}

func (a anthropicAPI) send(ctx context.Context, request Request, q quirks) (answer, error) {
	via := newTransport(joinMessage, q)
	if !q.noTemperature {
		// The library has dropped the field, but older models and other servers take it.
		via.extra["temperature"] = jsonNumber(min(request.Temperature, maxAnthropicTemperature))
	}
	messages := anthropic.NewMessageService(a.options(via)...)
	message, err := messages.New(ctx, buildMessage(request, q))
	if err != nil {
		return answer{}, err
	}
	return readMessage(message)
}

func buildMessage(request Request, q quirks) anthropic.MessageNewParams {
	call := anthropic.MessageNewParams{
		Model:       request.Model,
		MaxTokens:   int64(q.outputLimit(request)),
		ServiceTier: anthropic.MessageNewParamsServiceTier(q.tier(request)),
	}
	for i, message := range request.Messages {
		block := anthropic.TextBlockParam{Text: message.text()}
		if isCacheMark(request.Messages, i) && !q.noCacheHints {
			block.CacheControl = anthropic.NewCacheControlEphemeralParam()
		}
		content := anthropic.ContentBlockParamUnion{OfText: &block}
		switch message.Role {
		case System:
			call.System = append(call.System, block)
		case Assistant:
			call.Messages = append(call.Messages, anthropic.NewAssistantMessage(content))
		default:
			call.Messages = append(call.Messages, anthropic.NewUserMessage(content))
		}
	}
	call.Thinking, call.OutputConfig.Effort = thinkingFor(q.effort(request), q)
	return call
}

// thinkingFor translates --reasoning-effort. Without one, the model does as it would by itself.
func thinkingFor(effort string, q quirks) (anthropic.ThinkingConfigParamUnion, anthropic.OutputConfigEffort) {
	adaptive := anthropic.ThinkingConfigParamUnion{OfAdaptive: &anthropic.ThinkingConfigAdaptiveParam{}}
	switch {
	case effort == "":
		return anthropic.ThinkingConfigParamUnion{}, ""
	case effort == "none" && q.betweenTools:
		off := anthropic.NewThinkingConfigBetweenToolsParam()
		return anthropic.ThinkingConfigParamUnion{OfBetweenTools: &off}, ""
	case effort == "none":
		return anthropic.ThinkingConfigParamUnion{OfDisabled: new(anthropic.NewThinkingConfigDisabledParam())}, ""
	case effort == "minimal":
		return adaptive, anthropic.OutputConfigEffortLow
	}
	return adaptive, anthropic.OutputConfigEffort(effort)
}

// joinMessage takes a reply for whole only at the stream's last event, and only if it has said why it ended.
func joinMessage(stream events) ([]byte, error) {
	var message anthropic.Message
	for data, err := range stream {
		if err != nil {
			return nil, err
		}
		var event anthropic.MessageStreamEventUnion
		if err := event.UnmarshalJSON(data); err != nil {
			return nil, err
		}
		if err := message.Accumulate(event); err != nil {
			return nil, err
		}
		if event.Type == "message_stop" && message.StopReason != "" {
			return []byte(message.RawJSON()), nil
		}
	}
	return nil, errBrokeOff
}

func readMessage(message *anthropic.Message) (answer, error) {
	if message == nil || message.StopReason == "" {
		return answer{}, errors.New("it is not a finished message")
	}
	if message.StopReason == anthropic.StopReasonRefusal {
		return answer{}, claudesRefusal(message.StopDetails)
	}
	counts := message.Usage
	got := answer{usage: Usage{
		// Anthropic's input leaves out all that the cache has read or written.
		Prompt:     int(counts.InputTokens + counts.CacheReadInputTokens + counts.CacheCreationInputTokens),
		Cached:     int(counts.CacheReadInputTokens),
		CacheWrite: int(counts.CacheCreationInputTokens),
		Completion: int(counts.OutputTokens),
		Reasoning:  int(counts.OutputTokensDetails.ThinkingTokens),
	}}
	for _, block := range message.Content {
		got.content += block.Text
		got.reasoning += block.Thinking
	}
	if message.StopReason == anthropic.StopReasonMaxTokens ||
		message.StopReason == anthropic.StopReasonModelContextWindowExceeded {
		got.ending = cutOff
	}
	return got, nil
}

// claudesRefusal is worded so that policyCure finds the cure for its category.
func claudesRefusal(details anthropic.RefusalStopDetails) *refusal {
	message := stoppedByAnthropic
	if details.Category != "" && details.Category != anthropic.RefusalStopDetailsCategoryCyber {
		message = fmt.Sprintf("the reply was stopped for violating the usage policy (%s)", details.Category)
	}
	if details.Explanation != "" {
		message += ": " + details.Explanation
	}
	return &refusal{status: http.StatusForbidden, message: message, isFromAPI: true}
}
