package model

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/sashabaranov/go-openai"
)

// openAIServer is a server of either of OpenAI's APIs.
type openAIServer struct {
	address string
	key     apiKey
	// safetyID is empty for a server that may not know the field.
	safetyID string
}

// library returns go-openai's client for one call. Azure and Anthropic take the plain settings at their
// OpenAI-style addresses. Its settings for Azure mangle addresses and names, and those for Anthropic send no key.
func (s openAIServer) library(via *transport) *openai.Client {
	settings := openai.DefaultConfig(s.key.value)
	settings.BaseURL = s.address
	settings.HTTPClient = via
	return openai.NewClientWithConfig(settings)
}

func (s openAIServer) listModels(ctx context.Context) ([]string, error) {
	list, err := s.library(&transport{}).ListModels(ctx)
	var names []string
	for _, listed := range list.Models {
		names = append(names, listed.ID)
	}
	return names, err
}

// chatAPI is OpenAI's chat completions, an API that most other servers offer too.
type chatAPI struct{ openAIServer }

func (c chatAPI) send(ctx context.Context, request Request, q quirks) (answer, error) {
	via := &transport{}
	response, err := c.library(via).CreateChatCompletion(ctx, c.buildRequest(request, q))
	if refusedByLibrary(err) {
		return answer{}, &refusal{status: http.StatusBadRequest, message: err.Error()}
	}
	if err != nil {
		return answer{}, err
	}
	if refused := chatRefusal(via.body); refused != nil {
		return answer{}, via.withWait(refused)
	}
	return readChat(response)
}

func (c chatAPI) buildRequest(request Request, q quirks) openai.ChatCompletionRequest {
	call := openai.ChatCompletionRequest{Model: request.Model, SafetyIdentifier: c.safetyID}
	for _, message := range request.Messages {
		// The library leaves out empty content, and servers refuse a message without any.
		content := cmp.Or(message.Content, "(nothing)")
		call.Messages = append(call.Messages, openai.ChatCompletionMessage{Role: message.Role, Content: content})
	}
	if !q.noTemperature {
		call.Temperature = max(request.Temperature, zeroTemperature)
	}
	if !q.noEffort {
		call.ReasoningEffort = request.ReasoningEffort
	}
	if q.newLimitField {
		call.MaxCompletionTokens = q.outputLimit(request)
	} else {
		call.MaxTokens = q.outputLimit(request) //nolint:staticcheck // it is the only name that many servers know
	}
	return call
}

// refusedByLibrary reports a request that go-openai would not send, going by the model's name.
func refusedByLibrary(err error) bool {
	return errors.Is(err, openai.ErrChatCompletionInvalidModel) ||
		errors.Is(err, openai.ErrReasoningModelMaxTokensDeprecated) ||
		errors.Is(err, openai.ErrReasoningModelLimitationsOther) ||
		errors.Is(err, openai.ErrReasoningSamplingUnsupported) ||
		errors.Is(err, openai.ErrReasoningEffortUnsupported)
}
