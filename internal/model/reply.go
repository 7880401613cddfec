package model

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/code-researcher/code-researcher/internal/text"
)

// thinking matches the reasoning that some servers leave in the answer: with or without its opening tag, or never closed.
var thinking = regexp.MustCompile(`(?s)^.*</think(?:ing)?>|^\s*<think(?:ing)?>.*`)

const (
	// maxReply is several times the longest answer that any model can write.
	maxReply    = 1 << 20
	allThinking = "the model used up its output limit on thinking, and wrote no answer"
	// No tokenizer gets this many bytes of code or prose into a token.
	implausibleBytesPerToken = 8
)

func (c *chatModel) read(request Request, response openai.ChatCompletionResponse) Reply {
	choice := response.Choices[0]
	said := choice.Message.Content
	for _, part := range choice.Message.MultiContent {
		said += part.Text
	}
	reply := Reply{Text: text.Clip(c.hideKey(strings.TrimSpace(thinking.ReplaceAllString(said, ""))), maxReply)}
	switch {
	case choice.FinishReason == openai.FinishReasonLength && reply.Text == "":
		reply.Defect = allThinking
	case choice.FinishReason == openai.FinishReasonLength:
		reply.Defect = "the reply was cut off at the model's output limit"
	case choice.FinishReason == openai.FinishReasonContentFilter:
		reply.Defect = "the provider's content filter stopped the reply"
	case choice.FinishReason == "error":
		reply.Defect = "the provider failed part of the way through the reply"
	case choice.Message.Refusal != "":
		reply.Defect = "the model refused: " + text.Line(c.hideKey(choice.Message.Refusal), 300)
	case reply.Text == "":
		reply.Defect = "the reply was empty"
	}
	if reply.Usage = reported(response.Usage); choice.FinishReason == openai.FinishReasonLength {
		reply.Defect += ourCap(request, reply.Usage.Completion)
	}
	reply.checkUsage(request, text.Clip(choice.Message.ReasoningContent+said, maxReply))
	return reply
}

// ourCap names the settings behind a cut, if it was they and not the server that made it.
func ourCap(request Request, written int) string {
	if request.MaxOutput == 0 || written < request.MaxOutput {
		return ""
	}
	return fmt.Sprintf(" (%d tokens, from --max-output-tokens or --max-cost)", request.MaxOutput)
}

func reported(usage openai.Usage) Usage {
	used := Usage{Calls: 1, Prompt: max(usage.PromptTokens, 0), Completion: max(usage.CompletionTokens, 0)}
	if details := usage.PromptTokensDetails; details != nil {
		used.Cached = min(details.CachedTokens, used.Prompt)
	}
	if details := usage.CompletionTokensDetails; details != nil {
		used.Reasoning = details.ReasoningTokens
	}
	// Gemini bills thinking as output, but shows it only in the total.
	if unlisted := usage.TotalTokens - used.Tokens(); unlisted > 0 && used.Prompt > 0 {
		used.Completion, used.Reasoning = used.Completion+unlisted, max(used.Reasoning, unlisted)
	}
	return used
}

// checkUsage counts what the server has not, since a zero would turn the budget off, and notices a prompt that it cut.
func (r *Reply) checkUsage(request Request, written string) {
	size := 0
	for _, message := range request.Messages {
		size += len(message.Content)
	}
	if r.Usage.Completion == 0 {
		r.Usage.Completion = max(Tokens(written), r.Usage.Reasoning)
	}
	if r.Usage.Prompt == 0 {
		r.Usage.Prompt = Size(request.Messages)
	} else if size/r.Usage.Prompt >= implausibleBytesPerToken {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the server read %d tokens of a prompt of about %d, so it may be cutting prompts; "+
			"raise its context length or lower --context-tokens", r.Usage.Prompt, Size(request.Messages)))
	}
	if request.MaxOutput > 0 && r.Usage.Completion-r.Usage.Reasoning > request.MaxOutput {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the server wrote %d tokens where %d were allowed, so it can pass --max-cost by one reply",
			r.Usage.Completion, request.MaxOutput))
	}
}
