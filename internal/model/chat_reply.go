package model

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/sashabaranov/go-openai"
)

// chatAnswer has the parts of an answer that the library drops: what tells of a failure, and writes to the cache.
type chatAnswer struct {
	Model   string
	Error   *apiError
	Choices []struct {
		Error        *apiError
		Finish       string `json:"finish_reason"`
		NativeFinish string `json:"native_finish_reason"`
	}
	Usage struct {
		Completion int `json:"completion_tokens"`
		// LiteLLM passes on Anthropic's name for the count.
		CacheCreation int `json:"cache_creation_input_tokens"`
		Prompt        struct {
			CacheWrite int `json:"cache_write_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

// refusal finds a failure under status 200. It leaves a reply that broke off as a reply, so that its tokens are
// counted. A refusal under a policy is always a failure, since a defective reply would be asked for again.
func (a chatAnswer) refusal() *refusal {
	if len(a.Choices) == 0 {
		return nil
	}
	choice := a.Choices[0]
	failure := cmp.Or(choice.Error, a.Error)
	if failure != nil && policyCure(failure.describe()) != "" {
		return failure.late()
	}
	// Anthropic's word for it is "refusal". Some gateways pass that on, and others only translate it.
	isTranslated := choice.Finish == "content_filter" && isClaude(a.Model)
	if choice.Finish == "refusal" || choice.NativeFinish == "refusal" || isTranslated {
		return &refusal{status: http.StatusForbidden, message: stoppedByAnthropic, isFromAPI: true}
	}
	if failure != nil && choice.Finish == "error" && a.Usage.Completion == 0 {
		return failure.late()
	}
	return nil
}

var chatEndings = map[openai.FinishReason]ending{
	openai.FinishReasonLength:        cutOff,
	openai.FinishReasonContentFilter: filtered,
	"error":                          failed,
}

// readChat reads the first choice, the only one that we ask for.
func readChat(response openai.ChatCompletionResponse, details chatAnswer) (answer, error) {
	if len(response.Choices) == 0 {
		return answer{}, errors.New("it has no message")
	}
	choice := response.Choices[0]
	got := answer{
		content:   chatContent(choice.Message),
		reasoning: choice.Message.ReasoningContent,
		declined:  choice.Message.Refusal,
		ending:    chatEndings[choice.FinishReason],
		usage:     chatUsage(response.Usage),
	}
	got.usage.CacheWrite = cmp.Or(details.Usage.Prompt.CacheWrite, details.Usage.CacheCreation)
	return got, nil
}

func chatContent(message openai.ChatCompletionMessage) string {
	content := message.Content
	for _, part := range message.MultiContent {
		content += part.Text
	}
	return content
}

// chatUsage takes only counts of tokens from the server. OpenRouter's own figure for the cost is not used.
func chatUsage(counts openai.Usage) Usage {
	usage := Usage{Prompt: counts.PromptTokens, Completion: max(counts.CompletionTokens, 0)}
	if details := counts.PromptTokensDetails; details != nil {
		usage.Cached = details.CachedTokens
	}
	if details := counts.CompletionTokensDetails; details != nil {
		usage.Reasoning = details.ReasoningTokens
	}
	// Gemini bills thinking as output, but shows it only in the total.
	if unlisted := counts.TotalTokens - usage.Tokens(); unlisted > 0 && usage.Prompt > 0 {
		usage.Completion += unlisted
		usage.Reasoning = max(usage.Reasoning, unlisted)
	}
	return usage
}
