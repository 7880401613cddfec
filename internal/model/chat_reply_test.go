package model

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The library gives no error for a reply that was cut off, filtered or refused, and half a patch must not be applied.
func TestDefectiveRepliesNameTheirCause(t *testing.T) {
	for choice, defect := range map[string]string{
		`{"message":{"content":""},"finish_reason":"length"}`:            "on thinking",
		`{"message":{"content":"int f("},"finish_reason":"length"}`:      "cut off",
		`{"message":{"content":""},"finish_reason":"content_filter"}`:    "content filter",
		`{"message":{"refusal":"no"}}`:                                   "refused: no",
		`{"message":{"content":"<think>a draft</think>"}}`:               "empty",
		`{"message":{"content":"<think>a dr"},"finish_reason":"length"}`: "on thinking",
		`{"message":{"content":"int f("},"finish_reason":"error"}`:       "provider failed",
	} {
		reply, err := complete(t, http.StatusOK, `{"choices":[`+choice+`]}`, "x")
		require.NoError(t, err)
		require.Contains(t, reply.Defect, defect)
	}
}

// The library reads missing usage as zero, and content in parts as empty. A server may cut a prompt in silence.
func TestUsage(t *testing.T) {
	reply, err := complete(t, http.StatusOK, yesReply, "one two three")
	require.NoError(t, err)
	require.Equal(t, Usage{Calls: 1, Prompt: MessageOverhead + 3, Completion: 1}, reply.Usage,
		"counted here when the server does not")

	const replyInParts = `{
		"choices": [{"message": {"content": [{"type": "text", "text": "yes"}]}}],
		"usage": {
			"prompt_tokens": 2050, "prompt_tokens_details": {"cached_tokens": 1024},
			"completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 8}
		}
	}`
	reply, err = complete(t, http.StatusOK, replyInParts, strings.Repeat("word ", 8000))
	require.NoError(t, err)
	require.Equal(t, "yes", reply.Text)
	require.Equal(t, Usage{Calls: 1, Prompt: 2050, Cached: 1024, Completion: 9, Reasoning: 8}, reply.Usage)
	require.Contains(t, reply.Warnings[0], "may be cutting prompts")
}

func TestThinkingIsPaidForAndNotActedOn(t *testing.T) {
	for _, message := range []string{"<think>a long draft</think>yes", "a long draft</think>\\n\\nyes"} {
		reply, err := complete(t, http.StatusOK, `{"choices":[{"message":{"content":"`+message+`"}}]}`, "x")
		require.NoError(t, err)
		require.Equal(t, "yes", reply.Text)
		require.Greater(t, reply.Usage.Completion, 4)
	}
}

func TestAnOutputLimitThatIsUsedUpOrIgnoredIsCounted(t *testing.T) {
	request := Request{Model: "m", MaxOutput: 5000, Messages: []Message{{User, "x"}}}
	const usedUp = `{"error":{"message":"max_tokens or model output limit was reached"}}`
	reply, err := serveAlways(t, http.StatusBadRequest, usedUp).Complete(t.Context(), request)
	require.NoError(t, err)
	require.Contains(t, reply.Defect, "on thinking")
	require.Equal(t, 5000, reply.Usage.Completion)

	const overLimit = `{"choices":[{"message":{"content":"yes"}}],"usage":{"prompt_tokens":5,"completion_tokens":9000}}`
	reply, err = serveAlways(t, http.StatusOK, overLimit).Complete(t.Context(), request)
	require.NoError(t, err)
	require.Contains(t, reply.Warnings[0], "9000 tokens where 5000 were allowed")
}

func TestACutNamesOurCapOnlyIfThatMadeIt(t *testing.T) {
	client := serveAlways(t, http.StatusOK, `{"choices":[{"message":{"content":"int f("},"finish_reason":"length"}],
		"usage":{"prompt_tokens":5,"completion_tokens":32}}`)
	for limit, isOurLimit := range map[int]bool{0: false, 32: true, 500: false} {
		reply, err := client.Complete(t.Context(), Request{Model: "m", MaxOutput: limit})
		require.NoError(t, err)
		require.Equal(t, isOurLimit, strings.Contains(reply.Defect, "--max-output-tokens"), limit)
	}
}

// Replies and errors are stored, so a key in them would be too.
func TestAnEchoedKeyIsNotKept(t *testing.T) {
	const echo = `{"choices":[{"message":{"content":"sk-secret","refusal":"sk-secret"}}]}`
	reply, err := complete(t, http.StatusOK, echo, "x")
	require.NoError(t, err)
	require.Equal(t, "[key], the model refused: [key]", reply.Text+", "+reply.Defect)
}
