package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/runs"
)

var oneCall = activities.Spent{Usage: model.Usage{Calls: 1, Prompt: 900, Completion: 100}, Took: time.Minute}

func judgeResult(verdict runs.Verdict, concerns ...runs.Concern) activities.JudgeResult {
	return activities.JudgeResult{Judgement: runs.Judgement{Verdict: verdict, Concerns: concerns}}
}

func graded(grade runs.Grade) activities.ChallengeResult {
	step := activities.AnalyseResult{Done: true, Spent: oneCall}
	return activities.ChallengeResult{AnalyseResult: step, Review: &runs.Review{Grade: grade}}
}

// newTrajectoryRig stands in for a model that searches twice in its first call, and whose first patch is right.
func newTrajectoryRig() *rig {
	r := newRig()
	stub(r, "Analyse", func(in activities.AnalyseInput) (activities.AnalyseResult, error) {
		if in.Call == 1 {
			return activities.AnalyseResult{Searches: make([]protocol.Action, 2), Spent: oneCall}, nil
		}
		return activities.AnalyseResult{Done: true, Spent: oneCall}, nil
	})
	answer(r, "Search", activities.SearchResult{})
	answer(r, "Filter", activities.FilterResult{Spent: oneCall})
	answer(r, "Synthesise", activities.SynthesiseResult{Diff: "a diff", Spent: oneCall})
	answer(r, "BuildPatch", activities.JudgeResult{})
	answer(r, "Judge", judgeResult(runs.Accepted))
	answer(r, "Reconsider", "memory")
	answer(r, "Experiment", activities.SearchResult{})
	answer(r, "BriefChallenger", activities.Opening{})
	answer(r, "Challenge", graded(runs.Accurate))
	return r
}

func TestTrajectory(t *testing.T) {
	const (
		research  = "Analyse Search Search Analyse "
		propose   = "Filter Synthesise BuildPatch Judge"
		challenge = " BriefChallenger Challenge"
		whole     = research + propose + challenge
	)
	neverDone := func(r *rig) { answer(r, "Analyse", activities.AnalyseResult{Spent: oneCall}) }
	for name, test := range map[string]struct {
		change func(*rig, *TrajectoryInput)

		calls      string
		ending     runs.Ending
		detail     string
		convincing bool
	}{
		"a patch that nothing doubts is convincing": {
			change: func(*rig, *TrajectoryInput) {},
			calls:  whole, ending: runs.PatchAccepted, convincing: true,
		},
		"a failed challenge costs the patch nothing": {
			change: func(r *rig, _ *TrajectoryInput) { fail(r, "Challenge", errBadKey) },
			calls:  whole, ending: runs.PatchAccepted, detail: "not reviewed: the key is wrong", convincing: true,
		},
		"a rejection goes back to the model until the retries run out": {
			change: func(r *rig, in *TrajectoryInput) {
				in.Settings.Retries = 1
				answer(r, "Judge", judgeResult(runs.StillCrashes))
			},
			calls:  research + propose + " Reconsider Analyse " + propose,
			ending: runs.PatchRejected, detail: "still-crashes",
		},
		"a patch that does not build is not run": {
			change: func(r *rig, in *TrajectoryInput) {
				in.Settings.Retries = 0
				answer(r, "BuildPatch", judgeResult(runs.BuildFails))
			},
			calls: research + "Filter Synthesise BuildPatch", ending: runs.PatchRejected, detail: "build-fails",
		},
		"the paper profile has no retry": {
			change: func(r *rig, in *TrajectoryInput) {
				in.Settings.Profile = "paper"
				answer(r, "Judge", judgeResult(runs.StillCrashes))
			},
			calls: research + propose, ending: runs.PatchRejected, detail: "still-crashes",
		},
		"the paper profile has no challenge": {
			change: func(_ *rig, in *TrajectoryInput) { in.Settings.Profile = "paper" },
			calls:  research + propose, ending: runs.PatchAccepted, convincing: true,
		},
		"with no reproducer an unverified patch is the end": {
			change: func(r *rig, in *TrajectoryInput) {
				in.Reproduces = false
				answer(r, "Judge", judgeResult(runs.Unverified))
			},
			calls: research + propose, ending: runs.PatchUnproved,
		},
		"three unusable replies in a row end the research": {
			change: func(r *rig, _ *TrajectoryInput) {
				answer(r, "Analyse", activities.AnalyseResult{Malformed: "no actions", Spent: oneCall})
			},
			calls: "Analyse Analyse Analyse " + propose + challenge, ending: runs.PatchAccepted, convincing: true,
		},
		"each temperature gets one try at a patch": {
			change: func(r *rig, _ *TrajectoryInput) {
				answer(r, "Synthesise", activities.SynthesiseResult{Mistake: &activities.Mistake{Problem: "no edit"}})
			},
			calls: research + "Filter Synthesise Synthesise Synthesise", ending: runs.NoPatch, detail: "no edit",
		},
		"research stops at --max-calls": {
			change: func(r *rig, in *TrajectoryInput) {
				in.Settings.MaxCalls = 2
				neverDone(r)
			},
			calls: "Analyse Analyse " + propose + challenge, ending: runs.PatchAccepted, convincing: true,
		},
		"research leaves tokens for the patch": {
			change: func(r *rig, in *TrajectoryInput) {
				in.Settings.MaxTokens = 4000 * in.Settings.Trajectories
				neverDone(r)
			},
			calls:  "Analyse Analyse Analyse Synthesise BuildPatch Judge",
			ending: runs.PatchAccepted, convincing: true,
		},
		"the tokens run out": {
			change: func(_ *rig, in *TrajectoryInput) { in.Settings.MaxTokens = 1000 * in.Settings.Trajectories },
			calls:  "Analyse Search Search", ending: runs.OutOfTokens,
		},
		"the time runs out": {
			change: func(_ *rig, in *TrajectoryInput) { in.Settings.MaxTime = time.Minute },
			calls:  "Analyse Search Search", ending: runs.OutOfTime,
		},
		"the money runs out": {
			change: func(r *rig, _ *TrajectoryInput) {
				answer(r, "Analyse", activities.AnalyseResult{Spent: activities.Spent{Declined: runs.Analysis}})
				answer(r, "Synthesise", activities.SynthesiseResult{
					Mistake: &activities.Mistake{Problem: "not asked"},
					Spent:   activities.Spent{Declined: runs.Synthesis},
				})
			},
			calls: "Analyse Synthesise", ending: runs.OutOfMoney, detail: "not asked",
		},
		"the crash is reproduced again when the build host is lost": {
			change: loseTheFirstHost,
			calls: research + "Filter Synthesise AnnouncePatch BuildPatch Ping FindHost BuildOnHost ReproduceAgain " +
				"BuildPatch Judge" + challenge,
			ending: runs.PatchAccepted, convincing: true,
		},
		"a patch leaves a busy host for an idle one": {
			change: keepTheFirstHostBusy,
			calls: research + "Filter Synthesise AnnouncePatch OfferPatch BuildOnHost ReproduceAgain " +
				"BuildPatch Judge" + challenge,
			ending: runs.PatchAccepted, convincing: true,
		},
		"a patch waits on a busy host if the idle one does not show the crash": {
			change: func(r *rig, in *TrajectoryInput) {
				keepTheFirstHostBusy(r, in)
				fail(r, "ReproduceAgain", setupError("no crash here"))
				answer(r, "BuildPatch", activities.JudgeResult{})
			},
			calls: research + "Filter Synthesise AnnouncePatch OfferPatch BuildOnHost ReproduceAgain " +
				"BuildPatch Judge" + challenge,
			ending: runs.PatchAccepted, convincing: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTrajectoryRig()
			in := TrajectoryInput{RepairInput: repairInput()}
			test.change(r, &in)

			r.ExecuteWorkflow(Trajectory, in)

			result := r.trajectoryResult(t)
			require.Equal(t, test.calls, r.calls())
			require.Equal(t, test.ending, result.Ending)
			require.Equal(t, test.detail, result.Detail)
			require.Equal(t, test.convincing, result.Convincing)
		})
	}
}

// loseTheFirstHost leaves the first host's work unclaimed, and accepts a patch only against the second's baseline.
func loseTheFirstHost(r *rig, in *TrajectoryInput) {
	in.Fleet = true
	in.Host = "first"
	errUnclaimed := temporal.NewTimeoutError(enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START, nil)
	const second = "the second host's crash"
	stub(r, "BuildPatch", func(in activities.JudgeInput) (activities.JudgeResult, error) {
		if in.Baseline.Title != second {
			return activities.JudgeResult{}, errUnclaimed
		}
		return activities.JudgeResult{}, nil
	})
	answer(r, "AnnouncePatch", activities.HostLoad{})
	fail(r, "Ping", errUnclaimed)
	answer(r, "FindHost", "")
	answer(r, "BuildOnHost", "second")
	answer(r, "ReproduceAgain", runs.Baseline{Title: second})
}

// keepTheFirstHostBusy also leaves its work unclaimed for good, so that a patch that stays there gets no verdict.
func keepTheFirstHostBusy(r *rig, in *TrajectoryInput) {
	loseTheFirstHost(r, in)
	answer(r, "AnnouncePatch", activities.HostLoad{Full: true})
	answer(r, "OfferPatch", "second")
}
