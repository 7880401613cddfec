package activities

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/memory"
)

// spendthrift serves a model that counts 40% more tokens than we do, and writes all that it is allowed to. It says its own name and its key.
func spendthrift(t *testing.T, name string, mostPrompt int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := model.Request{MaxOutput: 100_000}
		if json.NewDecoder(r.Body).Decode(&request) != nil || model.Size(request.Messages) > mostPrompt {
			http.Error(w, "context_length_exceeded", http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, `{"choices":[{"message":{"content":%q}}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`,
			name+" "+r.Header.Get("Authorization"), model.Size(request.Messages)*14/10, request.MaxOutput)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func askingWork(t *testing.T, address string) *work {
	blobs, err := store.Open(state.Dir(t.TempDir()).Join(state.Store))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, blobs.Close()) })
	client, err := model.New(model.Endpoint{Address: address, KeyVariable: model.NoKey})
	require.NoError(t, err)
	return &work{
		Activities: &Activities{blobs: blobs, model: client}, Job: Job{Settings: config.Defaults()},
		task: Task{Run: "run", Trajectory: 1}, ledger: runs.Ledger{Blobs: blobs, ID: "run"},
	}
}

func questionOf(kind runs.Kind, tokens int) question {
	remembered := &memory.Memory{Opening: memory.Measure(strings.Repeat(" word", tokens))}
	return question{kind: kind, model: "m", system: "Be brief.", memory: remembered, render: remembered.Conversation}
}

func TestMaxCostHoldsAgainstLongPromptsAndEndlessReplies(t *testing.T) {
	address := spendthrift(t, "own", 50_000)
	for _, limit := range []float64{0.01, 1.5, 3} {
		w := askingWork(t, address)
		s := &w.Settings
		s.MaxCost, s.Trajectories, s.PriceInput, s.PriceOutput = limit, 2, 2.5, 10
		s.SynthesisModel, s.SynthesisPriceInput, s.SynthesisPriceOutput = "dear", 15, 60
		var billed float64
		calls := map[runs.Kind]int{}
		for _, kind := range []runs.Kind{runs.Analysis, runs.Synthesis} {
			for w.declined != kind {
				said, err := w.ask(t.Context(), calls[runs.Analysis]+calls[runs.Synthesis]+1, questionOf(kind, 20_000))
				require.NoError(t, err)
				in, out := 2.5, 10.0
				if kind == runs.Synthesis {
					in, out = 15, 60
				}
				billed += (in*float64(said.Usage.Prompt) + out*float64(said.Usage.Completion)) / 1e6
				calls[kind] += said.Usage.Calls
				require.LessOrEqual(t, billed, limit/2)
			}
		}
		require.Equal(t, limit > 0.01, calls[runs.Analysis] > 0, limit)
		require.Equal(t, limit > 0.01, calls[runs.Synthesis] > 0, "%g: a prompt is cut so that the patch can be asked for", limit)
	}
}

func TestASynthesisModelWithoutPricesIsWarnedOf(t *testing.T) {
	w := askingWork(t, spendthrift(t, "own", 50_000))
	w.Settings.SynthesisModel, w.Settings.PriceInput = "dear", 1
	said, err := w.ask(t.Context(), 1, questionOf(runs.Analysis, 10))
	require.NoError(t, err)
	require.Contains(t, said.step.Warnings[0], "dear is counted at the prices of gpt-4o")
}

func TestCuttingAPromptComesToAnEnd(t *testing.T) {
	_, err := askingWork(t, spendthrift(t, "own", 100)).ask(t.Context(), 1, questionOf(runs.Analysis, 10_000))
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, "choose a --model with a longer context")
}

func TestAWorkerAsksTheRunsProfileOrRefuses(t *testing.T) {
	settings := filepath.Join(t.TempDir(), "settings.yaml")
	require.NoError(t, os.WriteFile(settings, []byte("profiles:\n  near:\n    base_url: "+spendthrift(t, "near", 100)), 0o600))
	t.Setenv("CODE_RESEARCHER_SETTINGS", settings)
	t.Setenv("OPENAI_API_KEY", "for-another-server")
	w := askingWork(t, spendthrift(t, "own", 100))
	for call, name := range []string{"own", "near"} {
		w.Settings.ModelProfile = strings.TrimPrefix(name, "own")
		said, err := w.ask(t.Context(), call+1, questionOf(runs.Analysis, 10))
		require.NoError(t, err)
		require.Equal(t, name, said.Text)
	}
	w.Settings.ModelProfile = "far"
	_, err := w.ask(t.Context(), 3, questionOf(runs.Analysis, 10))
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, `the profile "far"`)
}
