package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// chatAnswer has the parts of an answer that tell of a failure. The library drops most of them.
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
	}
}

// chatRefusal finds a failure under status 200. It leaves a reply that broke off as a reply, so that its tokens are
// counted. A refusal under a policy is always a failure, since a defective reply would be asked for again.
func chatRefusal(body []byte) *refusal {
	var a chatAnswer
	_ = json.Unmarshal(body, &a) // the library reports bad JSON
	if len(a.Choices) == 0 {
		if a.Error == nil || a.Error.describe() == "" {
			return nil
		}
		return a.Error.late()
	}
	choice := a.Choices[0]
	failure := cmp.Or(choice.Error, a.Error)
	if failure != nil && policyCure(failure.describe()) != "" {
		return failure.late()
	}
	// Anthropic's word for it is "refusal". Some gateways pass that on, and others only translate it.
	isTranslated := choice.Finish == "content_filter" && strings.Contains(a.Model, "claude")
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
func readChat(response openai.ChatCompletionResponse) (answer, error) {
	if len(response.Choices) == 0 {
		return answer{}, errors.New("it has no message")
	}
	choice := response.Choices[0]
	got := answer{
		content:   choice.Message.Content,
		reasoning: choice.Message.ReasoningContent,
		declined:  choice.Message.Refusal,
		ending:    chatEndings[choice.FinishReason],
		usage:     chatUsage(response.Usage),
	}
	for _, part := range choice.Message.MultiContent {
		got.content += part.Text
	}
	return got, nil
}

// chatUsage takes only counts of tokens from the server. OpenRouter's own figure for the cost is not used.
func chatUsage(counts openai.Usage) Usage {
	usage := Usage{Calls: 1, Prompt: max(counts.PromptTokens, 0), Completion: max(counts.CompletionTokens, 0)}
	if details := counts.PromptTokensDetails; details != nil {
		usage.Cached = min(details.CachedTokens, usage.Prompt)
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
