package model

import (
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
	"github.com/code-researcher/code-researcher/internal/record"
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
	require.InDelta(t, 0, *sent.Temperature, 1e-9)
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
		`{"message":{"content":""},"finish_reason":"length"}`:         "on thinking",
		`{"message":{"content":"int f("},"finish_reason":"length"}`:   "cut off",
		`{"message":{"content":""},"finish_reason":"content_filter"}`: "content filter",
		`{"message":{"refusal":"no"}}`:                                "refused: no",
		`{"message":{"content":"<think>a draft</think>"}}`:            "empty",
	} {
		reply, err := ask(t, http.StatusOK, `{"choices":[`+choice+`]}`, "x")
		require.NoError(t, err)
		require.Contains(t, reply.Defect, defect)
	}
}

func TestUsage(t *testing.T) {
	reply, err := ask(t, http.StatusOK, fine, "one two three")
	require.NoError(t, err)
	require.Equal(t, record.Usage{Calls: 1, Prompt: MessageOverhead + 3, Completion: 1}, reply.Usage, "counted here when the server does not")

	reply, err = ask(t, http.StatusOK, `{"choices":[{"message":{"content":[{"type":"text","text":"yes"}]}}],"usage":{"prompt_tokens":2050,
		"completion_tokens":9,"prompt_tokens_details":{"cached_tokens":1024},"completion_tokens_details":{"reasoning_tokens":8}}}`, strings.Repeat("word ", 8000))
	require.NoError(t, err)
	require.Equal(t, "yes", reply.Text)
	require.Equal(t, record.Usage{Calls: 1, Prompt: 2050, Cached: 1024, Completion: 9, Reasoning: 8}, reply.Usage)
	require.Contains(t, reply.Warnings[0], "may be cutting prompts")
}

func TestCheckKeyFailsOnlyOnAWrongKey(t *testing.T) {
	for status, wrong := range map[int]bool{http.StatusUnauthorized: true, http.StatusNotImplemented: false} {
		client := clientOf(t, func(string) (int, string) { return status, "no" })
		require.Equal(t, wrong, fault.IsSetup(client.CheckKey(t.Context())))
	}
}
