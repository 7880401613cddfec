package workflows

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// slowModel needs four calls of research and two tries at its first patch, which is rejected.
// It notes each call with all that its prompt depends on.
func slowModel(calls *[]string) *rig {
	r := newTrajectoryRig()
	note := func(kind string, turn activities.Turn) store.Ref {
		*calls = append(*calls, fmt.Sprint(turn.Call, " ", kind, " ", turn.Knowledge.Memory))
		return store.Ref(fmt.Sprint("memory-", turn.Call))
	}
	stub(r, "Analyse", func(in activities.AnalyseInput) (activities.AnalyseResult, error) {
		return activities.AnalyseResult{Done: in.Call >= 4, Memory: note("analyse", in.Turn), Spent: oneCall}, nil
	})
	stub(r, "Filter", func(in activities.Turn) (activities.FilterResult, error) {
		return activities.FilterResult{Memory: note("filter", in), Spent: oneCall}, nil
	})
	stub(r, "Synthesise", func(in activities.SynthesiseInput) (activities.SynthesiseResult, error) {
		note(fmt.Sprint("write at ", in.Temperature), in.Turn)
		if in.Round == 1 && in.Mistake == nil {
			return activities.SynthesiseResult{Mistake: &activities.Mistake{Problem: "no patch"}, Spent: oneCall}, nil
		}
		return activities.SynthesiseResult{Diff: "a diff", Spent: oneCall}, nil
	})
	stub(r, "Judge", func(in activities.JudgeInput) (activities.JudgeResult, error) {
		if in.Round == 1 {
			return judgeResult(runs.StillCrashes), nil
		}
		return judgeResult(runs.Accepted), nil
	})
	return r
}

func TestATrajectoryGoesOnFromWhereverItsBudgetRanOut(t *testing.T) {
	work := func(tokens int, from *runs.Attempt, calls *[]string) TrajectoryResult {
		in := TrajectoryInput{RepairInput: repairInput(), Memory: "brief", From: from}
		in.Settings.Trajectories = 1
		in.Settings.NoReview = true
		in.Settings.MaxTokens = tokens
		r := slowModel(calls)
		r.ExecuteWorkflow(Trajectory, in)
		return r.trajectoryResult(t)
	}
	for tokens := 1000; tokens <= 7000; tokens += 1000 {
		var calls []string
		stopped := work(tokens, nil, &calls)
		require.Equal(t, runs.OutOfTokens, stopped.Ending, tokens)
		before := len(calls)
		require.Equal(t, stopped.Halt, work(tokens, stopped.attempt(), &calls).Halt, "the same budget changes nothing")
		require.Len(t, calls, before)

		ended := work(100_000, stopped.attempt(), &calls)
		require.Equal(t, runs.PatchAccepted, ended.Ending, calls)
		require.Equal(t, len(calls), ended.Usage.Calls, calls)
		prompts := map[string]bool{}
		for i, call := range calls {
			number, prompt, _ := strings.Cut(call, " ")
			require.Equal(t, fmt.Sprint(i+1), number, calls)
			require.False(t, prompts[prompt], "a call was made again: %q", calls)
			prompts[prompt] = true
		}
	}
}

func TestABudgetThatAResumeHasRaisedCountsFromTheNextStep(t *testing.T) {
	r := newTrajectoryRig()
	in := TrajectoryInput{RepairInput: repairInput()}
	raised := oneCall
	raised.Budget = in.Settings.Budget()
	answer(r, "Analyse", activities.AnalyseResult{Done: true, Spent: raised})
	in.Settings.MaxTokens = 3
	r.ExecuteWorkflow(Trajectory, in)

	require.Equal(t, runs.PatchAccepted, r.trajectoryResult(t).Ending)
}
