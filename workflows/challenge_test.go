package workflows

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// inTurn makes an activity give each result once, and the last from then on.
func inTurn[Out any](r *rig, name string, results ...Out) {
	stub(r, name, func(struct{}) (Out, error) {
		result := results[0]
		if len(results) > 1 {
			results = results[1:]
		}
		return result, nil
	})
}

// newChallengeRig stands in for an author who writes another fix in the first reply of each round.
func newChallengeRig(concerns ...runs.Concern) *rig {
	r := newTrajectoryRig()
	answer(r, "Analyse", patchInReply)
	stub(r, "Judge", func(in activities.JudgeInput) (activities.JudgeResult, error) {
		judged := judgeResult(runs.Accepted, concerns...)
		judged.Fix = store.Ref(fmt.Sprint("fix ", in.Round))
		return judged, nil
	})
	return r
}

var patchInReply = activities.AnalyseResult{Done: true, Diff: "a diff", Spent: oneCall}

func withClaims(step activities.ChallengeResult) activities.ChallengeResult {
	step.Claims = "claims"
	return step
}

func replayResult(verdict runs.Verdict, effect runs.Effect) activities.ReplayResult {
	replay := runs.Replay{Effect: effect}
	judgement := runs.Judgement{Verdict: verdict, Replays: []runs.Replay{replay}}
	return activities.ReplayResult{Judgement: judgement, Held: replay.Holds()}
}

func TestChallenge(t *testing.T) {
	const (
		judge = "BuildPatch Judge"
		round = "Analyse " + judge + " BriefChallenger Challenge"
		again = " Reconsider "
	)
	script := activities.AnalyseResult{Experiments: []store.Ref{"script"}, Spent: oneCall}
	for name, test := range map[string]struct {
		concerns []runs.Concern
		change   func(*rig, *TrajectoryInput)

		calls      string
		ending     runs.Ending
		convincing bool
	}{
		"a reply with a patch ends the research": {calls: round, ending: runs.PatchAccepted, convincing: true},
		"both models run scripts": {
			change: func(r *rig, _ *TrajectoryInput) {
				inTurn(r, "Analyse", script, patchInReply)
				inTurn(r, "Challenge", activities.ChallengeResult{AnalyseResult: script}, graded(runs.Accurate))
			},
			calls:  "Analyse Experiment " + round + " Experiment Challenge",
			ending: runs.PatchAccepted, convincing: true,
		},
		"a broken patch goes back, and the next one holds": {
			change: func(r *rig, _ *TrajectoryInput) {
				inTurn(r, "Challenge", withClaims(graded(runs.Incomplete)), graded(runs.Accurate))
				answer(r, "Replay", replayResult(runs.StillCrashes, runs.Breaks))
			},
			calls: round + " Replay" + again + round, ending: runs.PatchAccepted, convincing: true,
		},
		"a counterexample outweighs the top grade": {
			change: func(r *rig, in *TrajectoryInput) {
				in.Settings.Retries = 0
				answer(r, "Challenge", withClaims(graded(runs.Accurate)))
				answer(r, "Replay", replayResult(runs.Accepted, runs.Doubts))
			},
			calls: round + " Replay", ending: runs.PatchAccepted,
		},
		"a challenger whose counterexample fails tries again": {
			change: func(r *rig, _ *TrajectoryInput) {
				inTurn(r, "Challenge", withClaims(graded(runs.Incorrect)), graded(runs.Accurate))
				answer(r, "Replay", replayResult(runs.Accepted, runs.Survived))
			},
			calls: round + " Replay Challenge", ending: runs.PatchAccepted, convincing: true,
		},
		"a poor grade goes back until the retries run out": {
			change: func(r *rig, _ *TrajectoryInput) { answer(r, "Challenge", graded(runs.Incomplete)) },
			calls:  round + again + round + again + round, ending: runs.PatchAccepted,
		},
		"an author may stand by a patch": {
			change: func(r *rig, _ *TrajectoryInput) {
				answer(r, "Challenge", graded(runs.Incomplete))
				inTurn(r, "Analyse", patchInReply, activities.AnalyseResult{Done: true, Stands: true})
			},
			calls: round + again + "Analyse", ending: runs.PatchAccepted,
		},
		"a kind of concern goes back once": {
			concerns: []runs.Concern{{Kind: "behaviour-differs"}},
			calls:    round + again + round, ending: runs.PatchAccepted, convincing: true,
		},
		"a concern about the case does not go back": {
			concerns: []runs.Concern{{Kind: runs.TestsNotRun}},
			calls:    round, ending: runs.PatchAccepted, convincing: true,
		},
		"without a challenge a concern leaves a doubt": {
			concerns: []runs.Concern{{Kind: "behaviour-differs"}},
			change:   func(_ *rig, in *TrajectoryInput) { in.Settings.NoReview = true },
			calls:    "Analyse " + judge + again + "Analyse " + judge, ending: runs.PatchAccepted,
		},
		"a doubted patch stands when its successors are rejected": {
			change: func(r *rig, in *TrajectoryInput) {
				in.Settings.Retries = 1
				answer(r, "Challenge", graded(runs.Incomplete))
				inTurn(r, "Judge", judgeResult(runs.Accepted), judgeResult(runs.StillCrashes))
			},
			calls: round + again + "Analyse " + judge, ending: runs.PatchAccepted,
		},
		"an equal fix is not challenged twice": {
			change: func(r *rig, _ *TrajectoryInput) {
				answer(r, "BriefChallenger", activities.Opening{Review: &runs.Review{Grade: runs.Accurate}})
			},
			calls: "Analyse " + judge + " BriefChallenger", ending: runs.PatchAccepted, convincing: true,
		},
		"a challenge stops at --challenge-calls": {
			change: func(r *rig, in *TrajectoryInput) {
				in.Settings.ChallengeCalls = 2
				answer(r, "Challenge", activities.ChallengeResult{})
			},
			calls: round + " Challenge", ending: runs.PatchAccepted, convincing: true,
		},
		"a given patch has no author": {
			change: func(r *rig, in *TrajectoryInput) {
				in.GivenPatch = true
				answer(r, "Challenge", withClaims(graded(runs.Incomplete)))
				answer(r, "Replay", replayResult(runs.StillCrashes, runs.Breaks))
			},
			calls: judge + " BriefChallenger Challenge Replay", ending: runs.PatchRejected,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newChallengeRig(test.concerns...)
			in := TrajectoryInput{RepairInput: repairInput()}
			if test.change != nil {
				test.change(r, &in)
			}

			r.ExecuteWorkflow(Trajectory, in)

			result := r.trajectoryResult(t)
			require.Equal(t, test.calls, r.calls())
			require.Equal(t, test.ending, result.Ending)
			require.Equal(t, test.convincing, result.Convincing)
		})
	}
}
