package starter

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestFixEndToEnd(t *testing.T) {
	b := newBench(t)
	b.script(goodModel)
	b.write("case/notes.md", "Indexes start at zero.")
	flags := append(inputFlags("case/input.txt"),
		"--hint", "Look at the bound.", "--notes", "case/notes.md", "--synthesis-model", "writer", "--branch", "mended")
	fix := b.fix(flags...).ends(statusOK)
	result := decoded[runs.Result](fix)

	require.Equal(t, runs.Accepted, result.Verdict)
	require.Equal(t, model.Usage{Calls: 4, Prompt: 3600, Completion: 400}, result.Usage)
	require.Equal(t, runs.Accurate, result.Candidates[0].Review.Grade)
	require.Equal(t, []string{"table.c", "table.h"}, result.Trajectories[0].Files)
	require.JSONEq(t, fix.stdout.String(), b.read("out/result.json"))
	require.Contains(t, b.read("out/report.html"), "The bound is off by one.")
	require.Empty(t, b.repo.Git("status", "--porcelain", "--ignored"), "the checkout is untouched")

	mended := tableWith(goodCondition)
	require.Equal(t, strings.TrimSpace(mended), b.repo.Git("show", "mended:table.c"))
	b.repo.Git("apply", b.path("out/fix.patch"))
	require.Equal(t, mended, b.read("case/src/table.c"), "the model's spaces became the file's tabs")

	analysis := b.requests(runs.Analysis)
	given := []string{"index 4 out of bounds", harnessSource, `"4"`, "Look at the bound.", "Indexes start at zero."}
	for _, want := range given {
		require.Contains(t, analysis[0].text(), want)
	}
	require.InDelta(t, 0.6, analysis[0].Temperature, 1e-6)
	require.Equal(t, analysis[0].Messages, analysis[1].Messages[:2], "the prompt only grows")
	require.Contains(t, analysis[1].Messages[3].Content, "table: look up squares")
	require.Equal(t, "writer", b.requests(runs.Synthesis)[0].Model)
	require.NotContains(t, b.requests(runs.Reviewing)[0].text(), "off by one", "the reviewer sees no reasoning")

	call := decoded[shownCall](b.run("show", result.Run, "--step", "2", "--json"))
	require.Equal(t, analysis[1].Messages, call.Prompt.Messages)
	require.Contains(t, call.Reply.Text, "The bound is wrong.")
	shortID := result.Run[len(result.Run)-4:]
	require.Contains(t, b.run("show", shortID).stdout.String(), "+\tif ("+goodCondition)
	require.Equal(t, "accepted", b.onlyRun().State)
	b.requireNoKey() // Temporal stores the inputs of every workflow and activity.

	second := decoded[runs.Result](b.run("revise", result.Run, "--comment", "Mind negative indexes.", "--json"))
	require.NotEqual(t, result.Run, second.Run)
	for _, want := range []string{"Mind negative indexes.", "+\tif (" + goodCondition, "I will read it."} {
		require.Contains(t, b.requests(runs.Analysis)[2].text(), want)
	}
}

func TestMistakesAndRejectionsGoBackToTheModel(t *testing.T) {
	b := newBench(t)
	tries := []string{
		strings.Replace(patchReply(goodCondition), `name="lookup"`, `name="lokup"`, 1),
		"I give up.",
		patchReply("index >= LIMIT"),
		patchReply("index > SIZE || index < 0"),
		patchReply(goodCondition),
	}
	b.script(func(ctx context.Context, r request) string {
		if r.phase == runs.Synthesis {
			return tries[r.nth-1]
		}
		return goodModel(ctx, r)
	})
	result := decoded[runs.Result](b.fix().ends(statusOK))

	var verdicts []runs.Verdict
	for _, candidate := range result.Candidates {
		verdicts = append(verdicts, candidate.Verdict)
	}
	require.Equal(t, []runs.Verdict{runs.Accepted, runs.StillCrashes, runs.BuildFails}, verdicts)
	synthesis := b.requests(runs.Synthesis)
	for i, temperature := range []float32{0, 0.3, 0.6, 0, 0} {
		require.InDelta(t, temperature, synthesis[i].Temperature, 1e-6)
	}
	require.Contains(t, synthesis[1].text(), `did you mean "lookup"?`)
	require.Contains(t, synthesis[2].text(), "no complete <patch>")
	secondRound := b.requests(runs.Analysis)[2].text()
	require.Regexp(t, `(?s)\+\tif \(index >= LIMIT\).*build-fails.*LIMIT. undeclared`, secondRound)
	require.Regexp(t, `(?s)build-fails.*still-crashes`, synthesis[4].text())
	b.saveHistories("accepted-on-retry")
}

func TestTheFirstConvincingPatchStopsTheRest(t *testing.T) {
	b := newBench(t)
	b.script(func(ctx context.Context, r request) string {
		if r.opensResearch() && r.nth > 1 {
			<-ctx.Done()
		}
		return goodModel(ctx, r)
	})
	var endings []runs.Ending
	for _, trajectory := range decoded[runs.Result](b.fix("-k", "3").ends(statusOK)).Trajectories {
		endings = append(endings, trajectory.Ending)
	}
	require.ElementsMatch(t, []runs.Ending{runs.PatchAccepted, runs.Stopped, runs.Stopped}, endings)
	b.saveHistories("first-wins")
}

func TestADoubtedPatchDoesNotStopTheRest(t *testing.T) {
	b := newBench(t)
	b.script(func(ctx context.Context, r request) string {
		switch {
		case r.is(runs.Synthesis, 1):
			return patchReply("index >= SIZE")
		case r.phase == runs.Synthesis:
			b.waitForRequests(runs.Reviewing, 1)
		case r.is(runs.Reviewing, 1):
			return "<opinion>Negative indexes remain.</opinion><grade>incomplete</grade>"
		}
		return goodModel(ctx, r)
	})
	candidates := decoded[runs.Result](b.fix("-k", "2").ends(statusOK)).Candidates
	require.Len(t, candidates, 2)
	require.Contains(t, candidates[0].Diff, goodCondition)
	require.Equal(t, runs.Incomplete, candidates[1].Review.Grade)
}

func TestAllLetsEveryTrajectoryFinishAndEqualPatchesAgree(t *testing.T) {
	b := newBench(t)
	b.script(goodModel)
	result := decoded[runs.Result](b.fix("-k", "3", "--all").ends(statusOK))
	require.Len(t, result.Candidates, 3)
	require.Equal(t, 2, result.Candidates[0].Agreeing)
	require.Len(t, b.glob("state/store/runs/*/verdicts/*"), 1, "equal patches are judged once")
}
