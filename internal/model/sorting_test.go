package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// The library's errors come in several types, without the header Retry-After, and some failures
// come under status 200. Retrying cannot cure an empty account, though it too has status 429.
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
		{502, `<html>`, "busy"},
		{408, ``, "busy"},
		{409, ``, "busy"},
		{200, `<html>`, "machine"},
		{200, `{"error":{"message":"upstream failed"}}`, "busy"},
		{200, `{"error":"upstream failed"}`, "machine"},
		{200, `{"choices":[]}`, "machine"},
		// OpenAI and Azure
		{429, `{"error":{"message":"Request too large for m on tokens per min",` +
			`"code":"rate_limit_exceeded"}}`, "too long"},
		{400, `{"error":{"message":"The response was filtered.",` +
			`"code":"content_filter","innererror":{"code":"Policy"}}}`, "setup"},
		{404, `{"error":{"code":"DeploymentNotFound","message":"no such deployment"}}`, "setup"},
		// Gemini
		{429, `[{"error":{"code":429,"message":"You exceeded your current quota",` +
			`"status":"RESOURCE_EXHAUSTED"}}]`, "busy"},
		{400, `[{"error":{"code":400,"message":"The input token count exceeds ` +
			`the maximum number of tokens allowed"}}]`, "too long"},
		// Anthropic
		{529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, "busy"},
		{400, `{"error":{"type":"invalid_request_error",` +
			`"message":"prompt is too long: 210000 tokens > 200000"}}`, "too long"},
		{400, `{"error":{"type":"invalid_request_error","message":"Your credit balance is too low"}}`, "setup"},
		{400, `{"error":{"message":"You have reached your specified API usage limits."}}`, "setup"},
		{429, `{"error":{"type":"rate_limit_error","message":"You have reached your API usage limits"}}`, "setup"},
		// OpenRouter
		{200, `{"error":{"code":429,"message":"rate-limited upstream"}}`, "busy"},
		{200, `{"error":{"code":400,"message":"The maximum context length is 8192 tokens"}}`, "too long"},
		{402, `{"error":{"code":402,"message":"This needs more credits"}}`, "setup"},
		// Ollama, vLLM and llama.cpp
		{404, `404 page not found`, "setup"},
		{400, `{"object":"error","message":"This model's maximum context length is 4096 tokens",` +
			`"code":400}`, "too long"},
		{400, `{"error":{"code":400,"message":"request (9000 tokens) exceeds the available context size",` +
			`"type":"exceed_context_size_error"}}`, "too long"},
		{503, `{"error":{"code":503,"message":"Loading model","type":"unavailable_error"}}`, "busy"},
	} {
		_, err := complete(t, test.status, test.body, "x")
		require.Error(t, err)
		require.NotContains(t, err.Error(), "sk-secret")
		require.Equal(t, test.want, failureKind(err), test.body)
	}
}

func failureKind(err error) string {
	wait, isOutage := fault.AsOutage(err)
	switch {
	case isOutage && wait == 2*time.Second:
		return "busy"
	case fault.IsSetup(err):
		return "setup"
	case errors.Is(err, ErrTooLong):
		return "too long"
	}
	return "machine"
}

func TestAnUnknownModelIsToldFromAnUnknownPath(t *testing.T) {
	for _, test := range []struct {
		status           int
		name, body, want string
	}{
		{404, "gpt-5", `{"error":{"message":"gone","code":"model_not_found"}}`, "such as " + defaultOpenAIModel},
		{403, "gpt-5", `{"error":{"message":"no access","code":"model_not_found"}}`, "is unknown at"},
		{404, "claude-2", `{"error":{"message":"model: claude-2"}}`, "such as " + defaultAnthropicModel},
		{404, "qwen", `{"error":"model 'qwen' not found"}`, "is unknown at"},
		{404, "a/b", `{"error":{"message":"No endpoints found for a/b."}}`, "is unknown at"},
		{400, "b", `{"error":{"message":"b is not a valid model ID"}}`, "is unknown at"},
		{404, "m", `{"error":{"message":"Invalid URL (POST /models/chat/completions)"}}`, ErrUnknownPath.Error()},
	} {
		_, err := serveAlways(t, test.status, test.body).Complete(t.Context(), Request{Model: test.name})
		require.True(t, fault.IsSetup(err), err)
		require.ErrorContains(t, err, test.want)
	}
}

func TestAnEndpointThatHasAnsweredIsWaitedFor(t *testing.T) {
	var handler atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.Load().(http.HandlerFunc)(w, r)
	}))
	defer server.Close()
	client := clientOf(t, server.URL)
	call := func(handle http.HandlerFunc) error {
		handler.Store(handle)
		_, err := client.Complete(t.Context(), Request{Model: "m"})
		return err
	}
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

	err := call(hangUp)
	require.ErrorIs(t, err, ErrUnreachable)
	require.True(t, isOutage(err), err)
	for range 2 {
		err = call(http.NotFound)
		require.ErrorIs(t, err, ErrUnknownPath)
		require.True(t, fault.IsSetup(err), err)
	}
	require.NoError(t, call(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, yesReply) }))
	for _, handle := range []http.HandlerFunc{hangUp, http.NotFound} {
		err = call(handle)
		require.True(t, isOutage(err), err)
		require.NotErrorIs(t, err, ErrUnreachable)
		require.NotErrorIs(t, err, ErrUnknownPath)
	}
}

func TestABadCertificateIsNotWaitedOut(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	_, err := clientOf(t, server.URL).Complete(t.Context(), Request{Model: "m"})
	require.ErrorContains(t, err, "certificate")
	require.False(t, isOutage(err) || fault.IsSetup(err))
}

func clientOf(t *testing.T, address string) *Client {
	t.Helper()
	client, err := New(Endpoint{Address: address, KeyVariable: NoKey})
	require.NoError(t, err)
	return client
}

func isOutage(err error) bool {
	_, ok := fault.AsOutage(err)
	return ok
}

func TestAWaitNamedInTheBodyIsKept(t *testing.T) {
	body := `[{"error":{"message":"` + strings.Repeat("quota ", 200) + `","details":[{"retryDelay": "37s"}]}}]`
	_, err := complete(t, http.StatusTooManyRequests, body, "x")
	wait, _ := fault.AsOutage(err)
	require.Equal(t, 37*time.Second, wait)
}

// The library has no time limit of its own.
func TestASilentServerIsGivenUpOn(t *testing.T) {
	client := serveChat(t, func(string) (int, string) {
		<-t.Context().Done()
		return http.StatusOK, yesReply
	})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := client.Complete(ctx, Request{Model: "m"})
	require.ErrorContains(t, err, "raise --model-timeout")
	require.False(t, isOutage(err))
}
