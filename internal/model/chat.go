package model

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/sashabaranov/go-openai"
)

// chatAPI is OpenAI's chat completions, an API that most other servers offer too.
type chatAPI struct{ openAIServer }

func (c chatAPI) send(ctx context.Context, request Request, q quirks) (answer, error) {
	if q.onlyResponses {
		return responsesAPI(c).send(ctx, request, q)
	}
	via := newTransport(joinChat, q)
	call := c.buildRequest(request, q, via.extra)
	response, err := c.library(via).CreateChatCompletion(ctx, call)
	if err != nil {
		return answer{}, err
	}
	var details chatAnswer
	_ = json.Unmarshal(via.body, &details) // a detail of another shape is left out
	if refused := details.refusal(); refused != nil {
		return answer{}, via.withWait(refused)
	}
	return readChat(response, details)
}

// buildRequest puts into extra what the library cannot send.
func (c chatAPI) buildRequest(request Request, q quirks, extra map[string]string) openai.ChatCompletionRequest {
	call := openai.ChatCompletionRequest{
		SafetyIdentifier: c.safetyID,
		ReasoningEffort:  q.effort(request),
		ServiceTier:      openai.ServiceTier(q.tier(request)),
	}
	// The library would refuse parameters by the model's name, which only the server can judge.
	extra["model"] = jsonString(request.Model)
	// Gateways pass the marks on to Claude, which caches nothing without them.
	marksCache := isClaude(request.Model) && !q.noCacheHints
	for i, message := range request.Messages {
		sent := openai.ChatCompletionMessage{Role: message.Role, Content: message.text()}
		if marksCache {
			sent.MultiContent = []openai.ChatMessagePart{{Type: openai.ChatMessagePartTypeText, Text: sent.Content}}
			sent.Content = ""
		}
		if marksCache && isCacheMark(request.Messages, i) {
			extra[fmt.Sprintf("messages.%d.content.0.cache_control", i)] = `{"type":"ephemeral"}`
		}
		call.Messages = append(call.Messages, sent)
	}
	if key := promptCacheKey(request, q); key != "" && c.safetyID != "" {
		extra["prompt_cache_key"] = jsonString(key)
	}
	if !q.noTemperature {
		extra["temperature"] = jsonNumber(request.Temperature)
	}
	if !q.noStream {
		call.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if q.newLimitField {
		call.MaxCompletionTokens = q.outputLimit(request)
	} else {
		call.MaxTokens = q.outputLimit(request) //nolint:staticcheck // it is the only name that many servers know
	}
	return call
}

func jsonString(s string) string {
	encoded, _ := json.Marshal(s) // a string always encodes
	return string(encoded)
}

func jsonNumber(n float32) string { return strconv.FormatFloat(float64(n), 'f', -1, 32) }
