package model

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	// maxReply is several times the longest answer that any model can write, in bytes.
	maxReply = 1 << 20
	// No tokenizer gets this many bytes of code or prose into a token.
	implausibleBytesPerToken = 8

	onlyThinking = "the model used up its output limit on thinking, and wrote no answer"
)

// thinking matches the reasoning that some servers leave in the answer. Either of its tags may be missing.
var thinking = regexp.MustCompile(`(?s)^.*</think(?:ing)?>|^\s*<think(?:ing)?>.*`)

func stripThinking(content string) string {
	return strings.TrimSpace(thinking.ReplaceAllString(content, ""))
}

// thinkingOnlyReply stands for a call that spent its whole output limit on thinking and reported no usage.
func thinkingOnlyReply(request Request, limit int) Reply {
	return Reply{
		Defect: onlyThinking + outputLimitNote(request, limit),
		Usage:  Usage{Calls: 1, Prompt: Size(request.Messages), Completion: limit, Reasoning: limit},
	}
}

// outputLimitNote names the settings behind a reply that was cut off. It is empty if the limit was the server's own.
func outputLimitNote(request Request, outputTokens int) string {
	if request.MaxOutput == 0 || outputTokens < request.MaxOutput {
		return ""
	}
	return fmt.Sprintf(" (%d tokens, from --max-output-tokens or --max-cost)", request.MaxOutput)
}

// checkUsage counts the tokens that the server has not, since a zero would turn the budget off. It warns of a
// server that cuts prompts or ignores the output limit. output is all that the model wrote, with its reasoning.
func (r *Reply) checkUsage(request Request, output string) {
	promptBytes := 0
	for _, message := range request.Messages {
		promptBytes += len(message.Content)
	}
	if r.Usage.Completion == 0 {
		r.Usage.Completion = max(Tokens(output), r.Usage.Reasoning)
	}
	if r.Usage.Prompt == 0 {
		r.Usage.Prompt = Size(request.Messages)
	} else if promptBytes/r.Usage.Prompt >= implausibleBytesPerToken {
		r.warn("the server read %d tokens of a prompt of about %d, so it may be cutting prompts; "+
			"raise its context length or lower --context-tokens", r.Usage.Prompt, Size(request.Messages))
	}
	if request.MaxOutput > 0 && r.Usage.Completion-r.Usage.Reasoning > request.MaxOutput {
		r.warn("the server wrote %d tokens where %d were allowed, so it can pass --max-cost by one reply",
			r.Usage.Completion, request.MaxOutput)
	}
}

func (r *Reply) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}
