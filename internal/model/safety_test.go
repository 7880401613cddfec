package model

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestARefusalUnderAPolicyIsNotRepeatedAndNamesItsCure(t *testing.T) {
	const (
		cyber     = `{"error":{"message":"Access is limited.","code":"cyber_policy"}}`
		openAI    = "Trusted Access for Cyber"
		anthropic = "Cyber Verification Program"
		paid      = `,"usage":{"completion_tokens":9}}`
	)
	for _, test := range []struct {
		status     int
		body, cure string
	}{
		{400, cyber, openAI},
		{403, cyber, openAI},
		{429, cyber, openAI},
		{500, cyber, openAI},
		{200, cyber, openAI},
		{400, `{"error":{"message":"Stopped while thinking, within max_tokens.","code":"cyber_policy"}}`, openAI},
		{502, `{"error":` + relayed(502, cyber) + `}`, openAI},
		{502, `{"error":{"message":"no","metadata":{"provider_code":"cyber_policy"}}}`, openAI},
		{200, `{"choices":[{"finish_reason":"error","error":` + relayed(502, cyber) + `}]` + paid, openAI},
		{403, `{"error":{"message":"identifier blocked"}}`, "ask its support"},
		{400, `{"error":{"message":"no","code":"bio_policy"}}`, "provider's support"},
		{400, `{"error":{"message":"It was flagged as violating our usage policy."}}`, "provider's support"},
		{502, `{"error":` + relayed(502, `{"error":{"code":"content_filter"}}`) + `}`, "relax that filter"},
		{200, `{"choices":[{"finish_reason":"refusal","message":{"content":"int f("}}]` + paid, anthropic},
		{200, `{"choices":[{"finish_reason":"content_filter","native_finish_reason":"refusal"}]}`, anthropic},
		{200, `{"model":"claude-opus","choices":[{"finish_reason":"content_filter"}]}`, anthropic},
	} {
		requests := 0
		_, err := serveChat(t, func(string) (int, string) {
			requests++
			return test.status, test.body
		}).Complete(t.Context(), Request{Model: "m", MaxOutput: 32768, ReasoningEffort: "low"})
		require.True(t, fault.IsSetup(err), test)
		require.ErrorContains(t, err, test.cure)
		require.Equal(t, 1, requests, test)
	}
}

func TestOnlyARefusalIsTakenForOne(t *testing.T) {
	reply, err := complete(t, http.StatusOK, `{"choices":[{"message":{"content":"int cyber_policy;"}}]}`, "x")
	require.NoError(t, err)
	require.Equal(t, "int cyber_policy;", reply.Text)

	const filterIsDown = `{"error":{"message":"down","code":"content_filter_error"}}`
	_, err = complete(t, http.StatusInternalServerError, filterIsDown, "x")
	require.Equal(t, "busy", failureKind(err))
}

// Making a client sends nothing.
func TestOnlyOpenAIsClientHasASafetyIdentifier(t *testing.T) {
	for address, has := range map[string]bool{
		"":                                     true,
		"https://EU.api.openai.com:443/v1":     true,
		"https://api.openai.com.example/v1":    false,
		"https://proxy.example/api.openai.com": false,
		"https://a.openai.azure.com/openai/v1": false,
		"http://localhost:8080/v1":             false,
	} {
		client, err := New(Endpoint{Address: address, KeyVariable: NoKey, API: apiChat})
		require.NoError(t, err)
		require.Equal(t, has, client.api.(chatAPI).safetyID != "", address)
	}
}

func TestTheSafetyIdentifierAndTheCacheKeyAreSentToOpenAI(t *testing.T) {
	var sent string
	client := serveChat(t, func(body string) (int, string) {
		sent = body
		return http.StatusServiceUnavailable, ""
	})
	server := client.api.(chatAPI).openAIServer
	server.safetyID = "abc"
	for _, client.api = range []api{chatAPI{server}, responsesAPI{server}} {
		_, err := client.Complete(t.Context(), Request{Model: "m", CacheKey: "run"})
		require.True(t, isOutage(err), err)
		require.Contains(t, sent, `"safety_identifier":"abc"`)
		require.Regexp(t, `"prompt_cache_key":"[0-9a-f]{64}"`, sent)
	}
}

func TestTheSafetyIdentifierStandsForOneAccountOnOneMachine(t *testing.T) {
	machine := func(id string) string {
		file := filepath.Join(t.TempDir(), "machine-id")
		require.NoError(t, os.WriteFile(file, []byte(id+"\n"), 0o600))
		return file
	}
	const id = "0123456789abcdef0123456789abcdef"
	key := apiKey{value: "sk-first"}
	newKey := apiKey{value: "sk-second"}

	mine := safetyIdentifier(machine(id), 1000, key)
	require.Regexp(t, `^[0-9a-f]{64}$`, mine)
	require.NotContains(t, mine, id)
	require.Equal(t, mine, safetyIdentifier(machine(id), 1000, newKey))
	require.NotEqual(t, mine, safetyIdentifier(machine(id), 1001, key))
	require.NotEqual(t, mine, safetyIdentifier(machine("f"+id[1:]), 1000, key))

	inContainer := safetyIdentifier(filepath.Join(t.TempDir(), "absent"), 0, key)
	require.Equal(t, inContainer, safetyIdentifier(machine("uninitialized"), 0, key))
	require.NotEqual(t, inContainer, safetyIdentifier(machine(""), 0, newKey))
}
