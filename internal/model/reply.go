package model

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// maxReply is several times the longest answer that any model can write, in bytes.
	maxReply = 1 << 20
	// No tokenizer gets this many bytes of code or prose into a token.
	implausibleBytesPerToken = 8

	onlyThinking = "the model used up its output limit on thinking, and wrote no answer"
)

// ending is why a model stopped writing.
type ending int

const (
	finished ending = iota
	cutOff
	filtered
	failed
)

// answer is what any API says in reply, before it has been screened and checked.
type answer struct {
	content, reasoning string
	// declined has the model's words if it would not do as asked.
	declined string
	ending   ending
	usage    Usage
}

func (a answer) reply(request Request, key apiKey) Reply {
	content, isCodeChanged := key.screen(stripThinking(a.content), request.Messages)
	reply := Reply{Text: text.Clip(content, maxReply), Usage: a.usage.ofOneCall()}
	switch {
	case a.ending == cutOff && reply.Text == "":
		reply.Defect = onlyThinking + outputLimitNote(request, reply.Usage.Completion)
	case a.ending == cutOff:
		reply.Defect = "the reply was cut off at the model's output limit" +
			outputLimitNote(request, reply.Usage.Completion)
	case a.ending == filtered:
		reply.Defect = "the provider's content filter stopped the reply"
	case a.ending == failed:
		reply.Defect = "the provider failed part of the way through the reply"
	case a.declined != "":
		reply.Defect = "the model refused: " + key.quote(a.declined, 300)
	case isCodeChanged:
		reply.Defect = "the reply's patch or script held the API key, which cannot be stored"
	case reply.Text == "":
		reply.Defect = "the reply was empty"
	}
	reply.checkUsage(request, text.Clip(a.reasoning+a.content, maxReply))
	return reply
}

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
