package starter

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/model/modeltest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestFixEndToEnd(t *testing.T) {
	b := newBench(t)
	b.script(goodModel)
	b.write("case/notes.md", "Indexes start at zero.")
	fix := b.fix(append(inputFlags("case/input.txt"),
		"--hint", "Look at the bound.", "--notes", "case/notes.md", "--synthesis-model", "writer", "--branch", "mended")...).ends(statusOK)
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
	for _, shown := range []string{"index 4 out of bounds", harnessSource, `"4"`, "Look at the bound.", "Indexes start at zero."} {
		require.Contains(t, analysis[0].text(), shown)
	}
	require.InDelta(t, 0.6, analysis[0].Temperature, 1e-6)
	require.Equal(t, analysis[0].Messages, analysis[1].Messages[:2], "the prompt only grows")
	require.Contains(t, analysis[1].Messages[3].Content, "table: look up squares")
	require.Equal(t, "writer", b.requests(runs.Synthesis)[0].Model)
	require.NotContains(t, b.requests(runs.Reviewing)[0].text(), "off by one", "the reviewer sees no reasoning")

	call := decoded[shownCall](b.run("show", result.Run, "--step", "2", "--json"))
	require.Equal(t, analysis[1].Messages, call.Prompt.Messages)
	require.Contains(t, call.Reply.Text, "The bound is wrong.")
	require.Contains(t, b.run("show", result.Run[len(result.Run)-4:]).stdout.String(), "+\tif ("+goodCondition)
	require.Equal(t, "accepted", b.onlyRun().State)
	b.requireNoKey()

	second := decoded[runs.Result](b.run("revise", result.Run, "--comment", "Mind negative indexes.", "--json"))
	require.NotEqual(t, result.Run, second.Run)
	for _, shown := range []string{"Mind negative indexes.", "+\tif (" + goodCondition, "I will read it."} {
		require.Contains(t, b.requests(runs.Analysis)[2].text(), shown)
	}
}

func TestMistakesAndRejectionsGoBackToTheModel(t *testing.T) {
	b := newBench(t)
	tries := []string{
		strings.Replace(patchReply(goodCondition), `name="lookup"`, `name="lokup"`, 1), "I give up.", patchReply("index >= LIMIT"),
		patchReply("index > SIZE || index < 0"), patchReply(goodCondition),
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
	require.Regexp(t, `(?s)\+\tif \(index >= LIMIT\).*build-fails.*LIMIT. undeclared`, b.requests(runs.Analysis)[2].text())
	require.Regexp(t, `(?s)build-fails.*still-crashes`, synthesis[4].text())
	b.saveHistories("accepted-on-retry")
}

// TestPaperProfile checks the table in docs/architecture.md from the model's side.
func TestPaperProfile(t *testing.T) {
	b := newBench(t)
	b.script(func(ctx context.Context, r request) string {
		if r.phase == runs.Synthesis {
			return patchReply("index > SIZE || index < 0")
		} else if r.is(runs.Analysis, 2) {
			return "<actions>\nread_lines(\"table.c\", 1, 3)\n</actions>"
		}
		return goodModel(ctx, r)
	})
	b.mkdir("out")
	b.write("out/result.json", `{"run": "earlier"}`)
	b.write("out/fix.patch", "an earlier run's")
	result := decoded[runs.Result](b.fix("--profile", "paper").ends(statusNoPatch))

	require.Equal(t, runs.StillCrashes, result.Verdict)
	require.Equal(t, "The bound is off by one.", result.Hypothesis)
	require.NoFileExists(t, b.path("out/fix.patch"))
	require.Len(t, b.requests(runs.Synthesis), 1, "no second round")
	require.Len(t, b.requests(runs.Filter), 1, "the memory is filtered however small")
	opening := b.requests(runs.Analysis)[0].text()
	for _, extra := range []string{"find_references", "read_lines", "blame", "show_commit", "Where the report points", "second argument"} {
		require.NotContains(t, opening, extra)
	}
	require.Contains(t, b.requests(runs.Analysis)[2].text(), "read_lines is turned off")
	synthesis := b.requests(runs.Synthesis)[0].text()
	require.Contains(t, synthesis, "return squares[index];")
	require.NotContains(t, synthesis, "#define SIZE", "the filter kept only the first result")
	require.NotContains(t, synthesis, "<subject>")

	b.fix("--profile", "paper", "--max-calls", "0", "--synthesis-temperatures", "0").ends(statusNoPatch)
	require.Len(t, b.requests(runs.Analysis), 3)
}

func TestPaperProfileAsksForNoReview(t *testing.T) {
	b := newBench(t)
	b.script(goodModel)
	result := decoded[runs.Result](b.fix("--profile", "paper", "--no-commit-search", "--confidence-time", "1h").ends(statusOK))
	require.Equal(t, 3, result.Baseline.Runs)
	require.Empty(t, b.requests(runs.Reviewing))
	require.NotContains(t, b.requests(runs.Analysis)[1].text(), "table: look up squares")
	for _, check := range result.Candidates[0].Checks {
		published := check.Name == "applies" || check.Name == "builds" || check.Name == "reproducer"
		require.Equal(t, published, check.Status == runs.Passed, check.Name)
	}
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
	verdicts, err := filepath.Glob(b.path("state/store/runs/*/verdicts/*"))
	require.NoError(t, err)
	require.Len(t, verdicts, 1)
}

func TestUnusableRepliesCountAgainstTheBudget(t *testing.T) {
	b := newBench(t)
	b.script(func(context.Context, request) string { return "Let me think about it." })
	result := decoded[runs.Result](b.fix("--max-tokens", "2500").ends(statusNoPatch))
	require.Equal(t, runs.OutOfTokens, result.Trajectories[0].Ending)
	require.Equal(t, 3000, result.Usage.Tokens())

	fix := b.fix("--max-cost", "3.5", "--price-output", "10000", "--max-output-tokens", "100").ends(statusNoPatch)
	require.NotContains(t, fix.stderr.String(), "unusable reply: the model was not asked")
	result = decoded[runs.Result](fix)
	require.Equal(t, runs.OutOfMoney, result.Trajectories[0].Ending)
	require.InDelta(t, 3, result.Usage.Cost, 1e-9, "a call costs 1, and the fourth is not made")
	require.Contains(t, result.Summary, "could pass --max-cost 3.5")
}

func TestARepeatedActionIsNotRunAgainAndCallsAreBounded(t *testing.T) {
	b := newBench(t)
	b.script(func(ctx context.Context, r request) string {
		if r.phase == runs.Analysis {
			return "<think><actions>search_code(\"draft\")</actions></think><actions>search_definition(lookup)</actions>"
		}
		return goodModel(ctx, r)
	})
	fix := b.fix().ends(statusOK)
	require.Len(t, b.requests(runs.Analysis), 15)
	require.Contains(t, b.requests(runs.Analysis)[14].text(), "is repeated")
	require.Equal(t, 1, strings.Count(fix.stderr.String(), "search_"))
}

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

func TestProviderTrouble(t *testing.T) {
	b := newBench(t)
	b.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		switch {
		case got.Model == "flaky" && got.nth == 1 && got.phase == runs.Analysis:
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

func TestNoModelIsAskedWithoutTheCrash(t *testing.T) {
	b := newBench(t)
	b.script(goodModel)
	b.write("case/fine.txt", "7")
	result := decoded[runs.Result](b.fix(inputFlags("case/fine.txt")...).ends(statusNotReproduced))
	require.Contains(t, result.Summary, "did not crash in 3 runs (exit status 1)")

	b.write("report.txt", "harness: table.c:7: lookup: Assertion `index != 3' failed.\n")
	result = decoded[runs.Result](b.fix("--crash", "report.txt").ends(statusNotReproduced))
	require.Contains(t, result.Summary, "is not the reported")
	require.Empty(t, b.requests())
}

func TestAReportWithNoReproducerGivesAnUnverifiedPatch(t *testing.T) {
	b := newBench(t)
	b.script(goodModel)
	b.write("case/report.txt", "table.c:9:16: runtime error: index 4 out of bounds for type 'int [4]'\n")
	b.write("case/case.yaml", "repo: src\ncrash: report.txt\nbuild: cc -c table.c\n")
	result := decoded[runs.Result](b.fix().ends(statusNoPatch))
	require.Equal(t, runs.Unverified, result.Verdict)
	require.Contains(t, strings.ToLower(b.read("out/fix.patch")), "unverified")
}

func TestBadInputNamesTheCauseAndTheCure(t *testing.T) {
	b := newBench(t)
	b.fix().requireRefusal("set OPENAI_API_KEY")
	b.script(goodModel)
	b.write("case/misspelt.yaml", caseFile+"tset: true\n")
	b.start("fix", "case/misspelt.yaml").requireRefusal(`did you mean "test"?`)
	b.write("case/fix.patch", "the maintainers' own")
	for message, flags := range map[string][]string{
		"nowhere":                  {"--repo", "nowhere"},
		"no-such-commit":           {"--commit", "no-such-commit"},
		"absent.c: No such file":   {"--build", "cc absent.c"},
		"did not start":            {"--reproduce", "./absent"},
		"give at least 1":          {"-k", "0"},
		"unknown flag":             {"--colour"},
		"would be overwritten":     {"--out", "case"},
		"correct the path in the ": {"--input", "absent.txt"},
	} {
		fix := b.fix(flags...).ends(statusBadSetup)
		require.Contains(t, fix.stderr.String(), message)
		require.Contains(t, fix.stdout.String(), "{", "one JSON object, even now")
	}

	b.mkdir("bin")
	b.setenv("PATH=" + b.path("bin"))
	b.fix().requireRefusal("git is not on PATH")
	require.NoError(t, os.Symlink("/usr/bin/git", b.path("bin/git")))
	b.fix().requireRefusal("ctags")
	require.Empty(t, b.requests())
}

func TestValidate(t *testing.T) {
	b := newBench(t)
	for condition, status := range map[string]int{goodCondition: statusOK, "SIZE < index": statusNoPatch} {
		b.write("case/src/table.c", tableWith(condition))
		b.write("my.patch", b.repo.Git("diff"))
		result := decoded[validation](b.start(append([]string{"validate", "case", "--patch", "my.patch", "--json"}, b.flags...)...).ends(status))
		require.Equal(t, map[int]runs.Verdict{statusOK: runs.Accepted, statusNoPatch: runs.StillCrashes}[status], result.Verdict)
		require.NotNil(t, result.Concerns)
	}
}
