package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sashabaranov/go-openai"
)

// minResponseTokens is the least output limit that the Responses API takes.
const minResponseTokens = 16

// responsesAPI is OpenAI's Responses API. Each call carries the whole conversation, and the server stores none of it.
type responsesAPI struct{ openAIServer }

func (r responsesAPI) send(ctx context.Context, request Request, q quirks) (answer, error) {
	via := newTransport(joinResponse, q)
	call := r.buildRequest(request, q)
	response, err := r.library(via).CreateResponse(ctx, call)
	if err != nil {
		return answer{}, err
	}
	// The library leaves the items untyped.
	var typed struct{ Output []openai.ResponseOutputItem }
	if err := json.Unmarshal(via.body, &typed); err != nil {
		return answer{}, err
	}
	return readResponse(response, typed.Output, call.MaxOutputTokens)
}

func (r responsesAPI) buildRequest(request Request, q quirks) openai.CreateResponseRequest {
	var input []openai.ResponseInputMessage
	for _, message := range request.Messages {
		input = append(input, openai.ResponseInputMessage{Type: "message", Role: message.Role, Content: message.text()})
	}
	call := openai.CreateResponseRequest{
		Model:            request.Model,
		Input:            input,
		Store:            new(false),
		PromptCacheKey:   promptCacheKey(request, q),
		SafetyIdentifier: r.safetyID,
		ServiceTier:      q.tier(request),
	}
	if limit := q.outputLimit(request); limit > 0 {
		call.MaxOutputTokens = max(limit, minResponseTokens)
	}
	if effort := q.effort(request); effort != "" {
		call.Reasoning = &openai.ResponseReasoning{Effort: effort}
	}
	if !q.noTemperature {
		call.Temperature = &request.Temperature
	}
	return call
}

// joinResponse waits for the last event, which repeats the whole response.
func joinResponse(stream events) ([]byte, error) {
	for data, err := range stream {
		if err != nil {
			return nil, err
		}
		var event struct {
			Type     openai.ResponseStreamEventType
			Response json.RawMessage
		}
		_ = json.Unmarshal(data, &event) // only the last event matters
		if event.Type == openai.ResponseStreamEventCompleted || event.Type == openai.ResponseStreamEventIncomplete {
			return event.Response, nil
		}
		if refused := lateRefusal(event.Response); refused != nil {
			return nil, refused
		}
	}
	return nil, errBrokeOff
}

func readResponse(
	response openai.CreateResponseResponse, output []openai.ResponseOutputItem, limit int,
) (answer, error) {
	got := answer{usage: responseUsage(response.Usage)}
	details := response.IncompleteDetails
	switch {
	case response.Status == openai.ResponseStatusCompleted:
		if limit > 0 && got.usage.Completion == limit {
			got.ending = cutOff // llama.cpp calls every response completed
		}
	case response.Status == "":
		return answer{}, errors.New("it is not a response")
	case response.Status != openai.ResponseStatusIncomplete:
		return answer{}, fmt.Errorf("the response is %s", response.Status)
	case details != nil && details.Reason == "content_filter":
		got.ending = filtered
	default:
		got.ending = cutOff
	}
	for _, item := range output {
		for _, part := range item.Content {
			if item.Type == "message" {
				got.content += part.Text
				got.declined += part.Refusal
			} else {
				got.reasoning += part.Text
			}
		}
	}
	return got, nil
}

func responseUsage(counts *openai.ResponseUsage) Usage {
	if counts == nil {
		return Usage{}
	}
	usage := Usage{Prompt: counts.InputTokens, Completion: counts.OutputTokens}
	if details := counts.InputTokensDetails; details != nil {
		usage.Cached = details.CachedTokens
		usage.CacheWrite = details.CacheWriteTokens
	}
	if details := counts.OutputTokensDetails; details != nil {
		usage.Reasoning = details.ReasoningTokens
	}
	return usage
}
