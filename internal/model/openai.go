package model

import (
	"context"
	"regexp"

	"github.com/sashabaranov/go-openai"
)

// openAIServer is a server of either of OpenAI's APIs.
type openAIServer struct {
	address string
	key     apiKey
	// safetyID is set only for OpenAI itself, since other servers may refuse a field that they do not know.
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

// cannotList matches the refusals that a good key can get when it lists models. OpenAI's key can lack the scope,
// and Anthropic's list has wanted another header than its chat completions do.
var cannotList = regexp.MustCompile(`(?i)scope|permission|not allowed|bearer token|x-api-key header`)

func (s openAIServer) listModels(ctx context.Context) ([]string, error) {
	list, err := s.library(&transport{}).ListModels(ctx)
	if _, message := refusalDetails(err); cannotList.MatchString(message) {
		return nil, nil
	}
	var names []string
	for _, listed := range list.Models {
		names = append(names, listed.ID)
	}
	return names, err
}
