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
	b := newBench(t)
	b.write("case/harness.c", harnessSource+"/* "+strings.Repeat("a b c d ", 900)+"*/\n")
	b.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		if model.Size(got.Messages) > 4000 {
			http.Error(w, `{"error":{"message":"too long","code":"context_length_exceeded"}}`, http.StatusBadRequest)
			return
		}
		modeltest.Respond(w, goodModel(r.Context(), got))
	})
	require.Contains(t, b.fix().ends(statusOK).stderr.String(), "prompts are now cut to")
}

// The client library neither retries nor heeds Retry-After, so we do. The retries must end, a wait of a day must
// not be obeyed, and a key that the provider echoes must not be stored with the error.
func TestProviderTrouble(t *testing.T) {
	b := newBench(t)
	b.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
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
	require.Contains(t, b.fix("--model", "flaky").ends(statusOK).stderr.String(), "trying again in 2s")
	require.Contains(t, b.fix("--model", "down").ends(statusFailed).stderr.String(), "a wait of 24h")
	b.fix("--model", "locked", "-k", "2").requireRefusal("check OPENAI_API_KEY")
	b.requireNoKey()
}
