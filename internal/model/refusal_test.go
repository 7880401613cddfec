package model

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// relayed is a provider's error as OpenRouter passes it on.
func relayed(status int, raw string) string {
	return fmt.Sprintf(`{"code":%d,"message":"Provider returned error","metadata":{"provider_name":"Acme","raw":%q}}`,
		status, raw)
}

func TestAGatewaysReasonIsShownAndActedOn(t *testing.T) {
	const tooLong = `{"type":"error","error":{"message":"prompt is too long: 9 tokens > 8 maximum"}}`
	for _, test := range []struct {
		status               int
		failure, kind, shown string
	}{
		{400, relayed(400, tooLong), "too long", "9 tokens > 8 maximum"},
		{502, relayed(502, tooLong), "too long", "Acme said"},
		{400, relayed(400, strings.Repeat("detail ", 200)+tooLong), "too long", "detail"},
		{400, `{"code":400,"message":"no","metadata":{"raw":` + tooLong + `}}`, "too long", "9 tokens"},
		{400, `{"code":400,"message":"no","metadata":{"error_type":"context_length_exceeded"}}`, "too long", "no"},
		{429, relayed(429, "the pool is full"), "busy", "the pool is full"},
		{500, relayed(500, "out of memory"), "busy", "out of memory"},
		{401, relayed(401, "who is sk-secret?"), "setup", "who is [key]?"},
		{403, `{"code":403,"message":"flagged","metadata":{"reasons":["violence"]}}`, "setup", "violence"},
		{404, `{"code":404,"message":"no such model","metadata":{"raw":null}}`, "setup", "no such model (404); give"},
		{404, `{"code":404,"message":"no such model","metadata":7}`, "setup", "no such model (404); give"},
	} {
		inChoice := `{"choices":[{"finish_reason":"error","error":` + test.failure + `}]}`
		for _, answer := range []struct {
			status int
			body   string
		}{
			{test.status, `{"error":` + test.failure + `}`},
			{http.StatusOK, `{"error":` + test.failure + `}`},
			{http.StatusOK, inChoice},
		} {
			_, err := complete(t, answer.status, answer.body, "x")
			require.ErrorContains(t, err, test.shown, answer)
			require.Equal(t, test.kind, failureKind(err), answer)
		}
	}
}

func TestAParameterRefusedBehindAGatewayIsDropped(t *testing.T) {
	reply, err := serveChat(t, func(body string) (int, string) {
		if strings.Contains(body, "temperature") {
			return http.StatusBadRequest, `{"error":` + relayed(400, "temperature is not supported") + `}`
		}
		return http.StatusOK, yesReply
	}).Complete(t.Context(), Request{Model: "m"})
	require.NoError(t, err)
	require.Equal(t, "yes", reply.Text)
}

func TestAWaitNamedBehindAGatewayIsKept(t *testing.T) {
	_, err := complete(t, http.StatusTooManyRequests, `{"error":`+relayed(429, `{"retryDelay": "37s"}`)+`}`, "x")
	wait, _ := fault.AsOutage(err)
	require.Equal(t, 37*time.Second, wait)
}

func TestAReplyThatBrokeOffIsStillCounted(t *testing.T) {
	body := `{"choices":[{"message":{"content":"int f("},"finish_reason":"error","error":` + relayed(502, "gone") +
		`}],"usage":{"prompt_tokens":5,"completion_tokens":70}}`
	reply, err := complete(t, http.StatusOK, body, "x")
	require.NoError(t, err)
	require.Contains(t, reply.Defect, "provider failed")
	require.Equal(t, 70, reply.Usage.Completion)
}
