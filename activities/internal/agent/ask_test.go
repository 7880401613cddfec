package agent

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

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/memory"
)

// serveCostlyModel returns the address of a model that counts 40% more tokens than we do, and writes all that it may.
// It replies with its own name and its key.
func serveCostlyModel(t *testing.T, name string, maxPrompt int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := model.Request{MaxOutput: 100_000}
		if json.NewDecoder(r.Body).Decode(&request) != nil || model.Size(request.Messages) > maxPrompt {
			http.Error(w, "context_length_exceeded", http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, `{"choices":[{"message":{"content":%q}}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`,
			name+" "+r.Header.Get("Authorization"), model.Size(request.Messages)*14/10, request.MaxOutput)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// newAgent returns an agent with the usual settings. With no address it has no model.
func newAgent(t *testing.T, address string) *Agent {
	opened, err := config.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, opened.Close()) })
	var client *model.Client
	if address != "" {
		client, err = model.New(model.Endpoint{Address: address, KeyVariable: model.NoKey})
		require.NoError(t, err)
	}
	env := work.NewEnv(opened, client)
	t.Cleanup(env.Release)
	job, err := store.Save(t.Context(), opened.Blobs, work.Job{Settings: config.Defaults()})
	require.NoError(t, err)
	run, err := env.Open(t.Context(), work.Task{Run: "run", Job: job, Trajectory: 1}, "step")
	require.NoError(t, err)
	return New(run)
}

func questionOf(call int, kind runs.Kind, tokens int) question {
	mem := &memory.Memory{Opening: memory.Measure(strings.Repeat(" word", tokens))}
	return question{call: call, kind: kind, system: "Be brief.", memory: mem, render: mem.Conversation}
}

// Budgets that are checked only between calls let the last call run far past them.
func TestMaxCostHoldsAgainstLongPromptsAndEndlessReplies(t *testing.T) {
	address := serveCostlyModel(t, "own", 50_000)
	prices := map[runs.Kind]model.Prices{
		runs.Analysis:  {Input: 2.5, Output: 10},
		runs.Synthesis: {Input: 15, Output: 60},
	}
	for _, limit := range []float64{0.01, 1.5, 3} {
		a := newAgent(t, address)
		a.Settings.MaxCost = limit
		a.Settings.Trajectories = 2
		a.Settings.PriceInput = prices[runs.Analysis].Input
		a.Settings.PriceOutput = prices[runs.Analysis].Output
		a.Settings.SynthesisModel = "dear"
		a.Settings.SynthesisPriceInput = prices[runs.Synthesis].Input
		a.Settings.SynthesisPriceOutput = prices[runs.Synthesis].Output
		var billed float64
		call := 1
		for _, kind := range []runs.Kind{runs.Analysis, runs.Synthesis} {
			first := call
			for ; ; call++ {
				reply, err := a.ask(t.Context(), questionOf(call, kind, 20_000))
				require.NoError(t, err)
				if reply.declined {
					break
				}
				billed += prices[kind].Input * float64(reply.Usage.Prompt) / 1e6
				billed += prices[kind].Output * float64(reply.Usage.Completion) / 1e6
				require.LessOrEqual(t, billed, limit/2)
			}
			require.Equal(t, limit > 0.01, call > first, "calls of %s with %g to spend", kind, limit)
		}
	}
}

func TestAFirstCallThatIsDeclinedEndsTheResearch(t *testing.T) {
	a := newAgent(t, "")
	a.Settings.MaxCost = 0.0001
	a.Settings.PriceInput = 10
	for callsLeft := range fewCalls + 2 {
		result, err := a.Analyse(t.Context(), AnalyseInput{Turn: Turn{Call: 1}, CallsLeft: callsLeft})
		require.NoError(t, err)
		require.Equal(t, runs.Analysis, result.Declined)
		mem, err := a.loadMemory(t.Context(), Knowledge{Memory: result.Memory})
		require.NoError(t, err)
		require.Empty(t, mem.Steps)
	}
}

func TestASynthesisModelWithoutPricesIsWarnedOf(t *testing.T) {
	a := newAgent(t, serveCostlyModel(t, "own", 50_000))
	a.Settings.SynthesisModel = "dear"
	a.Settings.PriceInput = 1
	reply, err := a.ask(t.Context(), questionOf(1, runs.Analysis, 10))
	require.NoError(t, err)
	require.Contains(t, reply.step.Warnings[0], "dear is counted at the prices of "+a.Settings.Model)
}

func TestCuttingAPromptComesToAnEnd(t *testing.T) {
	a := newAgent(t, serveCostlyModel(t, "own", 100))
	_, err := a.ask(t.Context(), questionOf(1, runs.Analysis, 10_000))
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, "choose a --model with a longer context")
}

func TestAWorkerAsksTheRunsProfileOrRefuses(t *testing.T) {
	settings := filepath.Join(t.TempDir(), "settings.yaml")
	content := "profiles:\n  near:\n    base_url: " + serveCostlyModel(t, "near", 100)
	require.NoError(t, os.WriteFile(settings, []byte(content), 0o600))
	t.Setenv("CODE_RESEARCHER_SETTINGS", settings)
	t.Setenv("OPENAI_API_KEY", "for-another-server")
	a := newAgent(t, serveCostlyModel(t, "own", 100))
	for i, name := range []string{"own", "near"} {
		a.Settings.ModelProfile = strings.TrimPrefix(name, "own")
		reply, err := a.ask(t.Context(), questionOf(i+1, runs.Analysis, 10))
		require.NoError(t, err)
		require.Equal(t, name, reply.Text)
	}
	a.Settings.ModelProfile = "far"
	_, err := a.ask(t.Context(), questionOf(3, runs.Analysis, 10))
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, `the profile "far"`)
}
