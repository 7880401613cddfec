package starter

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/model/modeltest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestAPromptThatTheModelRefusesIsCut(t *testing.T) {
	m := newTestMachine(t)
	m.write("case/harness.c", harnessSource+"/* "+strings.Repeat("a b c d ", 900)+"*/\n")
	m.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		if model.Size(got.Messages) > 4000 {
			http.Error(w, `{"error":{"message":"too long","code":"context_length_exceeded"}}`, http.StatusBadRequest)
			return
		}
		modeltest.Respond(w, goodModel(r.Context(), got))
	})
	require.Contains(t, m.fix().requireExit(statusOK).stderr.String(), "prompts are now cut to")
}

// The client library neither retries nor heeds Retry-After, so we do. The retries must end, a wait of a day must
// not be obeyed, and a key that the provider echoes must not be stored with the error.
func TestProviderTrouble(t *testing.T) {
	m := newTestMachine(t)
	m.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		switch {
		case got.Model == "flaky" && got.is(runs.Analysis, 1):
			w.Header().Set("Retry-After", "2")
			http.Error(w, "slow down", http.StatusTooManyRequests)
		case got.Model == "down":
			w.Header().Set("Retry-After", "86400")
			http.Error(w, "come back tomorrow", http.StatusTooManyRequests)
		case got.Model == "locked":
			http.Error(w, fmt.Sprintf(`{"error":{"message":"Incorrect key %s"}}`, testKey), http.StatusUnauthorized)
		default:
			modeltest.Respond(w, goodModel(r.Context(), got))
		}
	})
	require.Contains(t, m.fix("--model", "flaky").requireExit(statusOK).stderr.String(), "trying again in 2s")
	require.Contains(t, m.fix("--model", "down").requireExit(statusFailed).stderr.String(), "a wait of 24h")
	m.fix("--model", "locked", "-k", "2").requireRefusal("check OPENAI_API_KEY")
	m.requireNoKey()
}
