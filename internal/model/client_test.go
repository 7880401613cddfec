package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

const fine = `{"choices":[{"message":{"content":"yes"}}]}`

func clientOf(t *testing.T, answer func(body string) (status int, reply string)) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, reply := answer(string(body))
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	t.Setenv("OPENAI_API_KEY", "sk-secret")
	t.Setenv("OPENAI_BASE_URL", server.URL+"/")
	client, err := FromEnv()
	require.NoError(t, err)
	return client
}

func ask(t *testing.T, status int, reply, prompt string) (Reply, error) {
	t.Helper()
	client := clientOf(t, func(string) (int, string) { return status, reply })
	return client.Complete(t.Context(), Request{Model: "m", Messages: []Message{{User, prompt}}})
}

func TestZeroTemperatureAndEmptyContentAreSent(t *testing.T) {
	var sent struct {
		Temperature *float64
		Messages    []struct{ Content string }
	}
	client := clientOf(t, func(body string) (int, string) {
		require.NoError(t, json.Unmarshal([]byte(body), &sent))
		return http.StatusOK, fine
	})
	_, err := client.Complete(t.Context(), Request{Model: "m", Messages: []Message{{User, ""}}})
	require.NoError(t, err)
	require.Zero(t, *sent.Temperature, "not even the smallest number will do")
	require.NotEmpty(t, sent.Messages[0].Content)
}

func TestATemperatureIsDroppedOnceRefused(t *testing.T) {
	refusals := 0
	client := clientOf(t, func(body string) (int, string) {
		if strings.Contains(body, "temperature") {
			refusals++
			return http.StatusBadRequest, `{"error":{"message":"Unsupported parameter: 'temperature'","code":"unsupported_parameter"}}`
		}
		return http.StatusOK, fine
	})
	for _, name := range []string{"prod", "prod", "o3"} {
		reply, err := client.Complete(t.Context(), Request{Model: name, Temperature: 0.6, Messages: []Message{{User, "x"}}})
		require.NoError(t, err)
		require.Equal(t, "yes", reply.Text)
	}
	require.Equal(t, 1, refusals)
}

func TestFailuresAreSortedByWhoMustAct(t *testing.T) {
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{401, `{"error":{"message":"bad key sk-secret"}}`, "setup"},
		{400, `[{"error":{"message":"API key not valid"}}]`, "setup"},
		{404, `{"error":"no such model"}`, "setup"},
		{429, `{"error":{"message":"no","code":"insufficient_quota"}}`, "setup"},
		{429, `{"error":{"message":"slow down"}}`, "busy"},
		{400, `{"error":{"message":"no","code":"context_length_exceeded"}}`, "too long"},
		{502, `<html>`, "machine"},
		{200, `<html>`, "machine"},
		{200, `{"error":{"message":"upstream failed"}}`, "machine"},
		{200, `{"error":"upstream failed"}`, "machine"},
		{200, `{"choices":[]}`, "machine"},
		// OpenAI and Azure
		{429, `{"error":{"message":"Request too large for gpt-4o on tokens per min","code":"rate_limit_exceeded"}}`, "too long"},
		{400, `{"error":{"message":"The response was filtered.","code":"content_filter","innererror":{"code":"Policy"}}}`, "setup"},
		{404, `{"error":{"code":"DeploymentNotFound","message":"no such deployment"}}`, "setup"},
		// Gemini
		{429, `[{"error":{"code":429,"message":"You exceeded your current quota","status":"RESOURCE_EXHAUSTED"}}]`, "busy"},
		{400, `[{"error":{"code":400,"message":"The input token count exceeds the maximum number of tokens allowed"}}]`, "too long"},
		// Anthropic
		{529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, "busy"},
		{400, `{"error":{"type":"invalid_request_error","message":"prompt is too long: 210000 tokens > 200000"}}`, "too long"},
		{400, `{"error":{"type":"invalid_request_error","message":"Your credit balance is too low"}}`, "setup"},
		// OpenRouter
		{200, `{"error":{"code":429,"message":"rate-limited upstream"}}`, "busy"},
		{200, `{"error":{"code":400,"message":"The maximum context length is 8192 tokens"}}`, "too long"},
		{402, `{"error":{"code":402,"message":"This needs more credits"}}`, "setup"},
		// Ollama, vLLM and llama.cpp
		{404, `404 page not found`, "setup"},
		{400, `{"object":"error","message":"This model's maximum context length is 4096 tokens","code":400}`, "too long"},
		{400, `{"error":{"code":400,"message":"request (9000 tokens) exceeds the available context size","type":"exceed_context_size_error"}}`, "too long"},
		{503, `{"error":{"code":503,"message":"Loading model","type":"unavailable_error"}}`, "busy"},
	} {
		_, err := ask(t, test.status, test.body, "x")
		require.Error(t, err)
		require.NotContains(t, err.Error(), "sk-secret")
		got := "machine"
		if busy, ok := errors.AsType[*BusyError](err); ok && busy.Wait == 2*time.Second {
			got = "busy"
		} else if fault.IsSetup(err) {
			got = "setup"
		} else if errors.Is(err, ErrTooLong) {
			got = "too long"
		}
		require.Equal(t, test.want, got, test.body)
	}
}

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
		reply, err := ask(t, http.StatusOK, `{"choices":[`+choice+`]}`, "x")
		require.NoError(t, err)
		require.Contains(t, reply.Defect, defect)
	}
}

func TestUsage(t *testing.T) {
	reply, err := ask(t, http.StatusOK, fine, "one two three")
	require.NoError(t, err)
	require.Equal(t, Usage{Calls: 1, Prompt: MessageOverhead + 3, Completion: 1}, reply.Usage, "counted here when the server does not")

	reply, err = ask(t, http.StatusOK, `{"choices":[{"message":{"content":[{"type":"text","text":"yes"}]}}],"usage":{"prompt_tokens":2050,
		"completion_tokens":9,"prompt_tokens_details":{"cached_tokens":1024},"completion_tokens_details":{"reasoning_tokens":8}}}`, strings.Repeat("word ", 8000))
	require.NoError(t, err)
	require.Equal(t, "yes", reply.Text)
	require.Equal(t, Usage{Calls: 1, Prompt: 2050, Cached: 1024, Completion: 9, Reasoning: 8}, reply.Usage)
	require.Contains(t, reply.Warnings[0], "may be cutting prompts")
}

func TestCheckKeyFailsOnlyOnAWrongKey(t *testing.T) {
	for _, test := range []struct {
		status int
		said   string
		wrong  bool
	}{{401, "no", true}, {501, "no", false}, {401, "Missing scopes: api.model.read", false}, {401, "Invalid bearer token", false}} {
		client := clientOf(t, func(string) (int, string) { return test.status, test.said })
		require.Equal(t, test.wrong, fault.IsSetup(client.CheckKey(t.Context())), test.said)
	}
}

func TestThinkingIsPaidForAndNotActedOn(t *testing.T) {
	for _, said := range []string{"<think>a long draft</think>yes", "a long draft</think>\\n\\nyes"} {
		reply, err := ask(t, http.StatusOK, `{"choices":[{"message":{"content":"`+said+`"}}]}`, "x")
		require.NoError(t, err)
		require.Equal(t, "yes", reply.Text)
		require.Greater(t, reply.Usage.Completion, 4)
	}
}

func TestAnOutputLimitThatIsUsedUpOrIgnoredIsCounted(t *testing.T) {
	request := Request{Model: "m", MaxOutput: 5000, Messages: []Message{{User, "x"}}}
	reply, err := clientOf(t, func(string) (int, string) {
		return http.StatusBadRequest, `{"error":{"message":"max_tokens or model output limit was reached"}}`
	}).Complete(t.Context(), request)
	require.NoError(t, err)
	require.Contains(t, reply.Defect, "on thinking")
	require.Equal(t, 5000, reply.Usage.Completion)

	reply, err = clientOf(t, func(string) (int, string) {
		return http.StatusOK, `{"choices":[{"message":{"content":"yes"}}],"usage":{"prompt_tokens":5,"completion_tokens":9000}}`
	}).Complete(t.Context(), request)
	require.NoError(t, err)
	require.Contains(t, reply.Warnings[0], "9000 tokens where 5000 were allowed")
}

func TestACutNamesOurCapOnlyIfThatMadeIt(t *testing.T) {
	client := clientOf(t, func(string) (int, string) {
		return http.StatusOK, `{"choices":[{"message":{"content":"int f("},"finish_reason":"length"}],"usage":{"prompt_tokens":5,"completion_tokens":32}}`
	})
	for limit, ours := range map[int]bool{0: false, 32: true, 500: false} {
		reply, err := client.Complete(t.Context(), Request{Model: "m", MaxOutput: limit})
		require.NoError(t, err)
		require.Equal(t, ours, strings.Contains(reply.Defect, "--max-output-tokens"), limit)
	}
}

func TestNoRefusalLiftsTheOutputLimit(t *testing.T) {
	for _, said := range []string{"max_tokens is no good", "use max_completion_tokens, a max_tokens of sorts", "over the context length"} {
		requests := 0
		_, err := clientOf(t, func(body string) (int, string) {
			requests++
			require.Regexp(t, `"max_(completion_)?tokens":[1-9]`, body)
			return http.StatusBadRequest, said
		}).Complete(t.Context(), Request{Model: "m", MaxOutput: 32768, Messages: []Message{{User, "x"}}})
		require.ErrorContains(t, err, said)
		require.LessOrEqual(t, requests, 7)
	}
}

func TestAWaitNamedInTheBodyIsKept(t *testing.T) {
	_, err := ask(t, http.StatusTooManyRequests, `[{"error":{"message":"`+strings.Repeat("quota ", 200)+`","details":[{"retryDelay": "37s"}]}}]`, "x")
	var busy *BusyError
	require.ErrorAs(t, err, &busy)
	require.Equal(t, 37*time.Second, busy.Wait)
}

func TestAnEchoedKeyIsNotKept(t *testing.T) {
	reply, err := ask(t, http.StatusOK, `{"choices":[{"message":{"content":"sk-secret","refusal":"sk-secret"}}]}`, "x")
	require.NoError(t, err)
	require.Equal(t, "[key], the model refused: [key]", reply.Text+", "+reply.Defect)
}

func TestWhatTheLibraryRefusesIsNotRetried(t *testing.T) {
	_, err := clientOf(t, func(string) (int, string) { return http.StatusOK, fine }).Complete(t.Context(), Request{Model: "davinci"})
	require.True(t, fault.IsSetup(err), err)
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	client := clientOf(t, func(string) (int, string) {
		<-t.Context().Done()
		return http.StatusOK, fine
	})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := client.Complete(ctx, Request{Model: "m"})
	require.ErrorContains(t, err, "raise --model-timeout")
}

func TestAnEndpointThatCannotWorkIsRefused(t *testing.T) {
	t.Setenv("ABSENT_KEY", "")
	for cure, at := range map[string]Endpoint{
		"write it as http://":                  {Address: "localhost:11434"},
		"https://a.openai.azure.com/openai/v1": {Address: "https://a.openai.azure.com/"},
		"https://b.example/openai/v1":          {Address: "https://b.example/openai/deployments/prod/chat/completions?api-version=2024-10-21"},
		"set ABSENT_KEY":                       {KeyVariable: "$ABSENT_KEY"},
		"never the key itself":                 {KeyVariable: "sk-secret"},
	} {
		_, err := New(at)
		require.True(t, fault.IsSetup(err), cure)
		require.ErrorContains(t, err, cure)
		require.NotContains(t, err.Error(), "sk-secret")
	}
}
