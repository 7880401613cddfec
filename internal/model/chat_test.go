package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const yesReply = `{"choices":[{"message":{"content":"yes"}}]}`

// serveChat starts a server that gives these answers, and returns a client of it.
func serveChat(t *testing.T, answer func(body string) (status int, reply string)) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, reply := answer(string(body))
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	setOnly(t, "OPENAI_API_KEY=sk-secret OPENAI_BASE_URL="+server.URL+"/")
	client, err := FromEnv()
	require.NoError(t, err)
	return client
}

// serveAlways is serveChat with one answer for every request.
func serveAlways(t *testing.T, status int, reply string) *Client {
	t.Helper()
	return serveChat(t, func(string) (int, string) { return status, reply })
}

func complete(t *testing.T, status int, reply, prompt string) (Reply, error) {
	t.Helper()
	return serveAlways(t, status, reply).Complete(t.Context(), Request{Model: "m", Messages: []Message{{User, prompt}}})
}

// The library leaves both out of a request.
func TestZeroTemperatureAndEmptyContentAreSent(t *testing.T) {
	var sent struct {
		Temperature *float64
		Messages    []struct{ Content string }
	}
	client := serveChat(t, func(body string) (int, string) {
		require.NoError(t, json.Unmarshal([]byte(body), &sent))
		return http.StatusOK, yesReply
	})
	_, err := client.Complete(t.Context(), Request{Model: "m", Messages: []Message{{User, ""}}})
	require.NoError(t, err)
	require.Zero(t, *sent.Temperature, "not even the smallest number will do")
	require.NotEmpty(t, sent.Messages[0].Content)
}

// A reasoning model refuses a temperature, and may be deployed under any name.
func TestATemperatureIsDroppedOnceRefused(t *testing.T) {
	refusals := 0
	client := serveChat(t, func(body string) (int, string) {
		if strings.Contains(body, "temperature") {
			refusals++
			return http.StatusBadRequest,
				`{"error":{"message":"Unsupported parameter: 'temperature'","code":"unsupported_parameter"}}`
		}
		return http.StatusOK, yesReply
	})
	for _, name := range []string{"prod", "prod"} {
		request := Request{Model: name, Temperature: 0.6, Messages: []Message{{User, "x"}}}
		reply, err := client.Complete(t.Context(), request)
		require.NoError(t, err)
		require.Equal(t, "yes", reply.Text)
	}
	require.Equal(t, 1, refusals)
}

// Without a limit, one last call could run far past the budget.
func TestNoRefusalLiftsTheOutputLimit(t *testing.T) {
	for _, message := range []string{
		"max_tokens is no good",
		"use max_completion_tokens, a max_tokens of sorts",
		"over the context length",
	} {
		requests := 0
		_, err := serveChat(t, func(body string) (int, string) {
			requests++
			require.Regexp(t, `"max_(completion_)?tokens":[1-9]`, body)
			return http.StatusBadRequest, message
		}).Complete(t.Context(), Request{Model: "m", MaxOutput: 32768, Messages: []Message{{User, "x"}}})
		require.ErrorContains(t, err, message)
		require.LessOrEqual(t, requests, 7)
	}
}
