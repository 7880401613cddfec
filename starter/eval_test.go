package starter

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/model/modeltest"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// canary is in all that the research must never see: the fix, its message, later history and the case's folder name.
const canary = "canary7e1f"

// makeSuite gives the bench's case its fix, as a later commit on the branch and as fix.patch, and links it into suite/.
// It returns the id of that commit.
func (b *bench) makeSuite() string {
	first, buggy := b.repo.Git("rev-parse", "HEAD~"), b.repo.Git("rev-parse", "HEAD")
	b.repo.Commit(fmt.Sprintf("table: mend %s\n\nlookup() reads past the `squares` of commit %.12s.", canary, first), map[string]string{
		"table.c": strings.Replace(tableSource, "index > SIZE)", "index >= SIZE) /* "+canary+" */", 1), "NEWS": canary + "\n",
	})
	b.write("case/fix.patch", b.repo.Git("format-patch", "-1", "--stdout")+"\n")
	b.write("case/case.yaml", caseFile+"commit: "+buggy+"\n")
	b.mkdir("suite")
	require.NoError(b, os.Symlink(b.path("case"), b.path("suite/"+canary)))
	return b.repo.Git("rev-parse", "HEAD")
}

// addCase adds a case on the same repository, with other keys or another input.
func (b *bench) addCase(name, input, keys string) {
	b.mkdir("suite/" + name)
	b.write("suite/"+name+"/case.yaml", strings.Replace(b.read("case/case.yaml"), "repo: src", "repo: ../../case/src", 1)+keys)
	b.write("suite/"+name+"/input.txt", input)
	b.write("suite/"+name+"/harness.c", harnessSource)
	b.write("suite/"+name+"/fix.patch", b.read("case/fix.patch"))
}

func (b *bench) eval(args ...string) *process {
	return b.start(slices.Concat([]string{"eval", "--json", "--runs", "1"}, b.flags, args)...)
}

func isGrading(r request) bool { return strings.Contains(r.text(), "# The maintainers' fix") }

func statusesOf(report score.Report) map[string]score.Status {
	statuses := map[string]score.Status{}
	for _, trial := range report.Trials {
		statuses[trial.Case+" "+trial.Arm] = trial.Status
	}
	return statuses
}

func TestEvalEndToEnd(t *testing.T) {
	b := newBench(t)
	later := b.makeSuite()
	b.addCase("calm", "1", "")
	b.addCase("misspelt", "4", "tset: true\n")
	b.script(func(ctx context.Context, r request) string {
		switch {
		case r.opensResearch():
			return fmt.Sprintf("<actions>\nsearch_definition(\"lookup\")\nsearch_code(\"canary\")\nsearch_commits(\"table\")\nshow_commit(%q)\n"+
				"read_lines(\"../fix.patch\", 1, 40)\n</actions>", later)
		case r.is(runs.Synthesis, 1): // a compiler that could read the fix would quote it
			return strings.Replace(patchReply(goodCondition), "{\n", "{\n#include \"/case/fix.patch\"\n", 1)
		}
		return goodModel(ctx, r)
	})
	eval := b.eval("suite", "--out", "out", "-k", "2", "--no-review", "--compare", "faulty-files", "--price-input", "1000", "--discard-builds",
		"--max-output-tokens", "9000").ends(statusOK)
	report := decoded[score.Report](eval)

	require.Equal(t, []int{1, 1, 3}, []int{report.Resolved, report.Scored, report.Total})
	require.Equal(t, map[string]score.Status{
		canary + " ours": score.Resolved, canary + " faulty-files": score.Resolved, "calm ours": score.NotReproduced,
		"calm faulty-files": score.NotReproduced, "misspelt ours": score.BadSetup, "misspelt faulty-files": score.BadSetup,
	}, statusesOf(report))
	require.Len(t, report.Trajectories, 4, "the first accepted patch stops no other trajectory")

	ours, oneCall := report.Arms[0], report.Arms[1]
	require.Equal(t, score.Mean{Value: 1, Of: 1}, ours.PassAt[0].Mean)
	require.Equal(t, score.Mean{Value: 0.5, Of: 1}, ours.FirstPatch.Mean)
	for name, metric := range map[string]*score.Mean{
		"recall, which leaves out NEWS": ours.Files.Recall, "functions": ours.Files.FunctionOverlap,
		"symbols": ours.Context.SymbolOverlap, "commits": ours.Context.CommitOverlap,
	} {
		require.Equal(t, &score.Mean{Value: 1, Of: 2}, metric, name)
	}
	require.Equal(t, []string{"lookup", "squares"}, report.Trials[2].Fix.Symbols)
	require.Equal(t, 2, ours.Grades.Counts[runs.Accurate])
	require.Equal(t, 2, oneCall.Effort.Total.Calls)
	require.Nil(t, oneCall.Context.ReadPerCrash)
	require.Contains(t, b.requests(runs.Synthesis)[4].text(), "static int squares[SIZE]", "the faulty file is given")
	require.InDelta(t, 1.8, oneCall.Effort.CostPerResolved.Value, 1e-9)

	origin := report.Evaluations[0]
	require.Equal(t, 1, origin.Grading.Calls, "equal patches share a grade")
	require.Len(t, b.requests(), ours.Effort.Total.Calls+oneCall.Effort.Total.Calls+1)
	require.Equal(t, "gpt-4o", origin.Arms[0].Model)
	require.Len(t, origin.Environments[0].Prompts["analysis.md"], 64)
	require.Contains(t, origin.Environments[0].Toolchain["git"], "git version")
	for _, r := range b.requests() {
		require.Equal(t, isGrading(r), strings.Contains(r.text(), canary), r.text())
		require.Equal(t, 9000, r.MaxOutput)
	}

	require.Regexp(t, `(?s)^[^\[]*Cost: .*\[1/3\]`, eval.stderr.String(), "the estimate comes first")
	require.JSONEq(t, eval.stdout.String(), b.read("out/result.json"))
	require.Equal(t, canary+"\n", b.read("out/reproduced.txt"))
	require.FileExists(t, b.path("out/"+regexp.MustCompile(`href="([^"]*canary[^"]*)"`).FindStringSubmatch(b.read("out/report.html"))[1]))
	trees, err := filepath.Glob(b.path("state/trees/*/work"))
	require.NoError(t, err)
	require.Empty(t, trees)
	require.Regexp(t, `pass@2 +100\.0% \(21-100, n=1\) +100\.0%`, b.run("eval", "--report", "out").stdout.String())
	b.requireNoKey()
	b.saveHistory("evaluation", origin.ID)
}

func TestCancellingOneRunOfAnEvaluationSparesTheOthers(t *testing.T) {
	b := newBench(t)
	b.makeSuite()
	b.addCase("second", "4", "")
	b.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		if got.phase == runs.Synthesis && got.nth <= 2 {
			<-r.Context().Done()
			return
		}
		modeltest.Respond(w, goodModel(r.Context(), got))
	})
	args := []string{"suite", "-k", "1", "--parallel", "2", "--no-review", "--no-grade"}
	first := b.eval(args...)
	b.waitForRequests(runs.Synthesis, 2)
	first.interrupt()

	require.Contains(t, b.run("cancel", "second").stderr.String(), "will be wound up when you go on with eval-")
	report := decoded[score.Report](b.eval(args...).ends(statusOK))
	require.Equal(t, map[string]score.Status{canary + " ours": score.Resolved, "second ours": score.Fault}, statusesOf(report))
}

func TestEvalResumesAndRetries(t *testing.T) {
	b := newBench(t)
	b.makeSuite()
	b.addCase("second", "4", "")
	b.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		switch {
		case got.is(runs.Synthesis, 1):
			http.Error(w, "no", http.StatusUnauthorized)
		case got.is(runs.Synthesis, 2):
			<-r.Context().Done()
		default:
			modeltest.Respond(w, goodModel(r.Context(), got))
		}
	})
	args := []string{"suite", "-k", "1", "--parallel", "1", "--no-review", "--no-grade"}
	first := b.eval(args...)
	b.waitForRequests(runs.Synthesis, 2)
	require.NoError(t, first.Process.Signal(syscall.SIGINT))
	id := regexp.MustCompile("interrupted; go on with `code-researcher eval --resume (.*)`").FindStringSubmatch(first.ends(statusInterrupted).stderr.String())[1]

	report := decoded[score.Report](b.eval(args...).ends(statusOK))
	require.Equal(t, id, report.Evaluations[0].ID, "the same command goes on")
	require.Equal(t, map[string]score.Status{canary + " ours": score.BadSetup, "second ours": score.Resolved}, statusesOf(report))
	require.Len(t, b.requests(runs.Analysis), 4)
	require.Nil(t, report.Arms[0].Effort.CostPerResolved)
	require.Nil(t, report.Arms[0].Grades)

	require.NoError(t, os.RemoveAll(b.path("suite")), "the evaluation has its own copy")
	report = decoded[score.Report](b.run("eval", "--resume", id, "--retry", "--json"))
	require.Equal(t, 2, report.Resolved)
	require.Equal(t, report, decoded[score.Report](b.run("resume", id, "--json")))
	require.Len(t, b.requests(runs.Analysis), 6, "only the broken case was run again")
}

func TestEvalScoresPredictionsWithNoModel(t *testing.T) {
	b := newBench(t)
	b.makeSuite()
	b.addCase("untried", "4", "")
	good := b.read("case/fix.patch")
	var lines []string
	for _, patch := range []string{strings.Replace(good, "index >= SIZE", "index > 4", 1), "not a diff", "", good} {
		line, err := json.Marshal(map[string]string{"model_name_or_path": "agentless", "instance_id": canary, "model_patch": patch})
		require.NoError(t, err)
		lines = append(lines, string(line))
	}
	b.write("all_preds.jsonl", strings.Join(lines, "\n"))
	require.NoError(t, os.Remove(b.path("suite/untried/fix.patch")))
	require.NoError(t, report.WriteEvaluation(score.Report{Version: score.Version, Evaluations: []score.Origin{{ID: "eval-earlier"}}}, b.path("out")))

	eval := b.eval("suite", "--predictions", "all_preds.jsonl", "--out", "out").ends(statusOK)
	require.Contains(t, eval.stderr.String(), "untried: the case has no known fix")
	require.Contains(t, eval.stderr.String(), "the report of eval-earlier will be replaced")
	report := decoded[score.Report](eval)
	require.Equal(t, map[string]score.Status{canary + " agentless": score.Resolved, "untried agentless": score.Unresolved}, statusesOf(report))
	var verdicts []runs.Verdict
	for _, row := range report.Trajectories[:4] {
		verdicts = append(verdicts, row.Verdict)
	}
	require.Equal(t, []runs.Verdict{runs.StillCrashes, runs.DoesNotApply, "", runs.Accepted}, verdicts)
	require.Equal(t, score.Mean{Value: 0.125, Of: 2}, report.Arms[0].PassAt[0].Mean)
	require.Equal(t, score.Effort{}, report.Arms[0].Effort)
	require.Equal(t, score.Context{}, report.Arms[0].Context)
	b.saveHistory("evaluation-predictions", report.Evaluations[0].ID)
}

func TestEvalRefusesBeforeItSpends(t *testing.T) {
	b := newBench(t)
	b.makeSuite()
	b.write("record.json", `{"id": "00aa", "parent_of_fix_commit": "111111111111", "crashes": [{"kernel-config": "/c", "c-reproducer": "/r"}]}`)
	for args, want := range map[string]string{
		"suite": "OPENAI_API_KEY", "record.json": "add --repo", "case/src": "holds no case", "suite --compare papers": "no comparison",
		"suite --only canary": "has no case", "suite --prepare --compare paper": "scores nothing", "--resume x": "no evaluation",
		"--resume x -k 2": "keeps the suite and the settings", "--report case": "result.json",
	} {
		b.start(append([]string{"eval"}, strings.Fields(args)...)...).requireRefusal(want)
	}
	estimate := decoded[score.Estimate](b.eval("record.json", "--estimate", "--price-input", "2", "--price-output", "8").ends(statusOK))
	require.Less(t, *estimate.Low.Cost, *estimate.High.Cost)
	require.NoDirExists(t, b.path("state/temporal"))
}

func TestCombinedEvaluationsShareOneLineOnGrading(t *testing.T) {
	graded := score.Origin{Grader: "judge", Grading: &score.Spend{Calls: 1, Prompt: 900, Completion: 100}}
	require.Equal(t, "The grades are the opinion of judge, which took a further 2 calls and 2,000 tokens.",
		gradingLine(score.Report{Evaluations: []score.Origin{graded, {}, graded}}))
	require.Empty(t, gradingLine(score.Report{Evaluations: []score.Origin{{}}}))
}
