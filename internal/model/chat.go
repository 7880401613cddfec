package model

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	openai "github.com/sashabaranov/go-openai"
)

// chatModel is the provider for OpenAI's chat completions, which most other servers speak too.
type chatModel struct {
	api                    *openai.Client
	key, keyVariable, host string
	// dialects holds a dialect for each model's name.
	dialects sync.Map
}

func newChatModel(address *url.URL, keyVariable, key string) *chatModel {
	// Azure and Anthropic take the plain settings at their OpenAI-style addresses, so the library's own are not used.
	settings := openai.DefaultConfig(key)
	settings.BaseURL = address.String()
	settings.HTTPClient = transport{}
	return &chatModel{api: openai.NewClientWithConfig(settings), key: key, keyVariable: keyVariable, host: address.Host}
}

// A good key may still not list models: OpenAI's can lack the scope, and Anthropic's list wants another header than its chat does.
var cannotList = regexp.MustCompile(`(?i)scope|bearer token|x-api-key`)

// CheckKey returns an error only if the endpoint says outright that the key is wrong. It costs nothing.
func (c *chatModel) CheckKey(ctx context.Context) error {
	list, err := c.api.ListModels(ctx)
	if status, message := describe(err); status == http.StatusUnauthorized && !cannotList.MatchString(message) {
		return c.classify(err, list.Header())
	}
	return nil
}

// Complete makes one model call. A request that is refused for its form is reworded and sent again.
func (c *chatModel) Complete(ctx context.Context, request Request) (Reply, error) {
	known, _ := c.dialects.Load(request.Model)
	spoken, _ := known.(dialect)
	response, last, err := c.send(ctx, request, spoken)
	if _, said := describe(err); outputUsedUp.MatchString(said) { // it comes as a refusal, and yet the work was done
		spent := last.limit(request)
		return Reply{Defect: allThinking + ourCap(request, spent), Usage: Usage{Calls: 1, Prompt: Size(request.Messages), Completion: spent, Reasoning: spent}}, nil
	} else if err != nil {
		return Reply{}, c.classify(err, response.Header())
	} else if len(response.Choices) == 0 {
		return Reply{}, fmt.Errorf("the model at %s answered with no message", c.host)
	}
	reply := c.read(request, response)
	if last != spoken {
		c.dialects.Store(request.Model, last)
	}
	if last.noEffort && !spoken.noEffort {
		reply.Warnings = append(reply.Warnings, fmt.Sprintf("%s refused --reasoning-effort %s, so it is left out", request.Model, request.ReasoningEffort))
	}
	return reply, nil
}

// send returns the last answer, and the dialect that it was asked in. Each round gives something up, so they are few.
func (c *chatModel) send(ctx context.Context, request Request, spoken dialect) (openai.ChatCompletionResponse, dialect, error) {
	for {
		response, err := c.api.CreateChatCompletion(ctx, spoken.word(request))
		if learnt := spoken.learn(request, err); learnt != spoken {
			spoken = learnt
		} else if _, said := describe(err); tooLong.MatchString(said) && spoken.limit(request) > leastOutput {
			// vLLM and others count the whole allowance for the reply against the context, or against a rate.
			request.MaxOutput = spoken.limit(request) / 2
		} else {
			return response, spoken, err
		}
	}
}

// hideKey removes the key from what a server said. A short one is a stand-in, such as "none", and may be a common word.
func (c *chatModel) hideKey(said string) string {
	const shortestKey = 8
	if len(c.key) < shortestKey {
		return said
	}
	return strings.ReplaceAll(said, c.key, "[key]")
}
