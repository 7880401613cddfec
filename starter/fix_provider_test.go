package starter

import (
	"context"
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
	for name, refusal := range map[string]string{
		"directly": `{"error":{"message":"too long","code":"context_length_exceeded"}}`,
		"through a gateway": `{"error":{"message":"Provider returned error","code":400,` +
			`"metadata":{"raw":"{\"error\":{\"message\":\"prompt is too long\"}}"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			m := newTestMachine(t)
			m.write("case/harness.c", harnessSource+"/* "+strings.Repeat("a b c d ", 900)+"*/\n")
			m.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
				if model.Size(got.Messages) > 4000 {
					http.Error(w, refusal, http.StatusBadRequest)
					return
				}
				modeltest.Respond(w, goodModel(r.Context(), got))
			})
			require.Contains(t, m.fix().requireExit(statusOK).stderr.String(), "prompts are now cut to")
		})
	}
}

func TestAPlaceholderKeyStaysInThePatch(t *testing.T) {
	m := newTestMachine(t)
	m.script(func(ctx context.Context, r request) string {
		const declared = "int placeholder = index;\n    if (placeholder < 0"
		return strings.Replace(goodModel(ctx, r), "if (index < 0", declared, 1)
	})
	m.setenv("OPENAI_API_KEY=placeholder")
	m.fix().requireExit(statusOK)
	require.Contains(t, m.read("out/fix.patch"), "int placeholder = index;")
}

// With the key hidden in its comment, the first patch would still build and pass.
func TestAPatchThatHeldTheKeyIsWrittenAgain(t *testing.T) {
	m := newTestMachine(t)
	m.script(func(ctx context.Context, r request) string {
		if r.is(runs.Synthesis, 1) {
			return patchReply(goodCondition + " /* " + testKey + " */")
		}
		return "Your key is " + testKey + ".\n" + goodModel(ctx, r)
	})
	m.fix().requireExit(statusOK)
	require.Len(t, m.requests(runs.Synthesis), 2)
	require.Contains(t, m.read("out/fix.patch"), "if ("+goodCondition+")")
	m.requireNoKey()
}

func TestARefusalUnderAPolicyIsNotRetried(t *testing.T) {
	m := newTestMachine(t)
	m.serveModel(func(w http.ResponseWriter, _ *http.Request, _ request) {
		http.Error(w, `{"error":{"message":"Access is limited.","code":"cyber_policy"}}`, http.StatusTooManyRequests)
	})
	m.fix("-k", "3").requireRefusal("Trusted Access for Cyber")
	require.Len(t, m.requests(), 1)
}

// The client library neither retries nor heeds Retry-After, so we do. A key that the provider echoes must not be
// stored with the error.
func TestProviderTrouble(t *testing.T) {
	m := newTestMachine(t)
	m.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		switch {
		case got.Model == "flaky" && got.is(runs.Analysis, 1):
			w.Header().Set("Retry-After", "2")
			http.Error(w, "slow down", http.StatusTooManyRequests)
		case got.Model == "locked":
			http.Error(w, fmt.Sprintf(`{"error":{"message":"Incorrect key %s"}}`, testKey), http.StatusUnauthorized)
		default:
			modeltest.Respond(w, goodModel(r.Context(), got))
		}
	})
	require.Contains(t, m.fix("--model", "flaky").requireExit(statusOK).stderr.String(), "trying again in 2s")
	m.fix("--model", "locked", "-k", "2").requireRefusal("check OPENAI_API_KEY")
	m.requireNoKey()
}
