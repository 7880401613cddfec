package backlog

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

func TestANightFailsOnlyIfItDidNoWork(t *testing.T) {
	broken, patched := Repair{Outcome: runs.OutcomeBadSetup, Summary: "bad key", Run: "a"}, Repair{Outcome: runs.OutcomeAccepted, Run: "b"}
	digest := func(stock Summary, work ...Repair) Digest {
		d := Digest{Ending: Done}
		d.Fill(stock, work)
		return d
	}
	require.Nil(t, digest(Summary{}).Failure())
	require.Equal(t, "No crash was due.", digest(Summary{}).Summary)
	require.Nil(t, digest(Summary{}, broken, patched).Failure())
	require.Equal(t, "Patched 1 of 2 crashes. 1 problem to look at.", digest(Summary{}, broken, patched).Summary)
	require.Equal(t, &Problem{Detail: "bad key", Setup: true}, digest(Summary{}, broken).Failure())
	require.Equal(t, "No run was started. 1 problem to look at.", digest(Summary{Problems: []Problem{{About: "syzbot"}}}).Summary)
}

func TestAWebhooksErrorsKeepItsSecret(t *testing.T) {
	hook := WebhookOf(state.Dir(t.TempDir()), "parser")
	require.NoError(t, hook.Post(t.Context(), Digest{}), "there is none yet")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hush-cut" {
			panic(http.ErrAbortHandler)
		}
		http.Error(w, r.URL.Path, http.StatusGone)
	}))
	defer server.Close()
	for path, want := range map[string]string{"/hush": "it answered with status 410", "/hush-cut": "it could not be reached"} {
		require.NoError(t, hook.Set(server.URL+path))
		require.EqualError(t, hook.Post(t.Context(), Digest{}), want)
	}
	require.NotContains(t, CheckWebhook("hush").Error(), "hush")
}

func TestLimitsThatCannotBeKeptAreRefused(t *testing.T) {
	appetite := RunLimit{Budget: Amount{Tokens: 1000}, Round: Amount{Tokens: 100}}
	require.NoError(t, Limits{Amount: Amount{Tokens: 200}, Time: day, Parallel: 9}.Check(appetite))
	for want, limits := range map[string]Limits{
		"at least 200":   {Amount: Amount{Tokens: 199}, Time: day, Parallel: 1},
		"without prices": {Amount: Amount{Cost: 5}, Time: day, Parallel: 1},
		"--parallel":     {Time: day},
		"--night-time":   {Parallel: 1},
	} {
		require.True(t, fault.IsSetup(limits.Check(appetite)))
		require.ErrorContains(t, limits.Check(appetite), want)
	}
}

func TestTheEstimateLearnsFromEarlierRuns(t *testing.T) {
	limits, appetite := Limits{Amount: Amount{Tokens: 1000}, Parallel: 1}, RunLimit{Budget: Amount{Tokens: 500}, Round: Amount{Tokens: 100}}
	price := func(u model.Usage) float64 { return float64(u.Tokens()) / 100 }
	require.Equal(t, Estimate{Each: Amount{400, 4}, Crashes: 3, Tonight: Amount{900, 9}, Backlog: Amount{4000, 40}},
		limits.Estimate(appetite, 10, nil, model.Usage{Prompt: 400}, price))
	earlier := map[string]Entry{"a": {Tries: []Try{
		{Outcome: runs.OutcomeAccepted, Usage: model.Usage{Calls: 1, Prompt: 50}},
		{Outcome: runs.OutcomeNoPatch, Usage: model.Usage{Calls: 1, Prompt: 150}},
		{Outcome: runs.OutcomeCancelled, Usage: model.Usage{Calls: 1, Prompt: 1}},
	}}}
	require.Equal(t, Estimate{Each: Amount{100, 1}, Basis: 2, Crashes: 4, Tonight: Amount{400, 4}, Backlog: Amount{400, 4}},
		limits.Estimate(appetite, 4, earlier, model.Usage{Prompt: 400}, price))
}
