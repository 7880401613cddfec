package starter

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// canary marks all that the research must never see: the fix, its message, later history and the case's folder name.
const canary = "canary7e1f"

// makeSuite gives the machine's case its fix, as a later commit on the branch and as fix.patch.
// It links the case into suite/.
// It returns the id of that commit.
func (m *testMachine) makeSuite() string {
	first := m.repo.Git("rev-parse", "HEAD~")
	buggy := m.repo.Git("rev-parse", "HEAD")
	message := fmt.Sprintf("table: mend %s\n\nlookup() reads past the `squares` of commit %.12s.", canary, first)
	m.repo.Commit(message, map[string]string{
		"table.c": strings.Replace(tableSource, "index > SIZE)", "index >= SIZE) /* "+canary+" */", 1),
		"NEWS":    canary + "\n",
	})
	m.write("case/fix.patch", m.repo.Git("format-patch", "-1", "--stdout")+"\n")
	m.write("case/case.yaml", caseFile+"commit: "+buggy+"\n")
	m.mkdir("suite")
	require.NoError(m, os.Symlink(m.path("case"), m.path("suite/"+canary)))
	return m.repo.Git("rev-parse", "HEAD")
}

// addCase adds a case on the same repository to the suite, with further keys or another input.
func (m *testMachine) addCase(name, input, keys string) {
	folder := "suite/" + name
	m.mkdir(folder)
	original := strings.Replace(m.read("case/case.yaml"), "repo: src", "repo: ../../case/src", 1)
	m.write(folder+"/case.yaml", original+keys)
	m.write(folder+"/input.txt", input)
	m.write(folder+"/harness.c", harnessSource)
	m.write(folder+"/fix.patch", m.read("case/fix.patch"))
}

func (m *testMachine) eval(args ...string) *process {
	return m.start(slices.Concat([]string{"eval", "--json", "--runs", "1"}, m.flags, args)...)
}

// publishEvaluation fills a folder with the report of an evaluation that had no trials.
func (m *testMachine) publishEvaluation(folder string, origin score.Origin) {
	result := score.Report{Version: score.Version, Evaluations: []score.Origin{origin}}
	require.NoError(m, report.WriteEvaluation(result, m.path(folder)))
}

func isGrading(r request) bool { return strings.Contains(r.text(), "# The maintainers' fix") }

// trialStatuses holds the status of each trial, under "CASE ARM".
type trialStatuses map[string]score.Status

func statusesOf(result score.Report) trialStatuses {
	all := trialStatuses{}
	for _, trial := range result.Trials {
		all[trial.Case+" "+trial.Arm] = trial.Status
	}
	return all
}

// pryingModel tries every way to see the real fix, which is the given commit. It then does as goodModel does.
func pryingModel(fixCommit string) func(context.Context, request) string {
	return func(ctx context.Context, r request) string {
		if r.opensResearch() {
			return `<actions>
search_definition("lookup")
search_code("canary")
search_commits("table")
show_commit("` + fixCommit + `")
read_lines("../fix.patch", 1, 40)
</actions>`
		}
		if r.is(runs.Synthesis, 1) {
			// A compiler that could read the fix would quote it.
			return strings.Replace(patchReply(goodCondition), "{\n", "{\n#include \"/case/fix.patch\"\n", 1)
		}
		return goodModel(ctx, r)
	}
}

func TestEvalEndToEnd(t *testing.T) {
	m := newTestMachine(t)
	fixCommit := m.makeSuite()
	m.addCase("calm", "1", "")
	m.addCase("misspelt", "4", "tset: true\n")
	m.script(pryingModel(fixCommit))
	eval := m.eval("suite", "--out", "out", "-k", "2", "--no-review", "--compare", "faulty-files",
		"--price-input", "1000", "--discard-builds", "--max-output-tokens", "9000").requireExit(statusOK)
	result := decodeOutput[score.Report](eval)
	requireEndToEndScores(t, result)
	require.Contains(t, m.requests(runs.Synthesis)[4].text(), "static int squares[SIZE]", "the faulty file is given")

	origin := result.Evaluations[0]
	require.Equal(t, 1, origin.Grading.Calls, "equal patches share a grade")
	require.Len(t, m.requests(), result.Arms[0].Effort.Total.Calls+result.Arms[1].Effort.Total.Calls+1)
	require.Equal(t, config.Defaults().Model, origin.Arms[0].Model)
	require.Len(t, origin.Environments[0].Prompts["analysis.md"], 64)
	require.Contains(t, origin.Environments[0].Toolchain["git"], "git version")
	for _, r := range m.requests() {
		require.Equal(t, isGrading(r), strings.Contains(r.text(), canary), r.text())
		require.Equal(t, 9000, r.MaxOutput)
	}

	require.Regexp(t, `(?s)^[^\[]*Cost: .*\[1/3\]`, eval.stderr.String(), "the estimate comes first")
	require.JSONEq(t, eval.stdout.String(), m.read("out/result.json"))
	require.Equal(t, canary+"\n", m.read("out/reproduced.txt"))
	caseLink := regexp.MustCompile(`href="([^"]*canary[^"]*)"`).FindStringSubmatch(m.read("out/report.html"))[1]
	require.FileExists(t, m.path("out/"+caseLink))
	require.Empty(t, m.glob("state/trees/*/work"))
	require.Regexp(t, `pass@2 +100\.0% \(21-100, n=1\) +100\.0%`, m.run("eval", "--report", "out").stdout.String())
	m.requireNoKey()
	m.saveHistory("evaluation", origin.ID)
}

// requireEndToEndScores checks the figures of TestEvalEndToEnd.
func requireEndToEndScores(t *testing.T, result score.Report) {
	require.Equal(t, 1, result.Resolved)
	require.Equal(t, 1, result.Scored)
	require.Equal(t, 3, result.Total)
	require.Equal(t, trialStatuses{
		canary + " ours":         score.Resolved,
		canary + " faulty-files": score.Resolved,
		"calm ours":              score.NotReproduced,
		"calm faulty-files":      score.NotReproduced,
		"misspelt ours":          score.BadSetup,
		"misspelt faulty-files":  score.BadSetup,
	}, statusesOf(result))
	require.Len(t, result.Trajectories, 4, "the first accepted patch stops no other trajectory")

	ours := result.Arms[0]
	require.Equal(t, score.Mean{Value: 1, Of: 1}, ours.PassAt[0].Mean)
	require.Equal(t, score.Mean{Value: 0.5, Of: 1}, ours.FirstPatch.Mean)
	for name, metric := range map[string]*score.Mean{
		"recall, which leaves out NEWS": ours.Files.Recall,
		"functions":                     ours.Files.FunctionOverlap,
		"symbols":                       ours.Context.SymbolOverlap,
		"commits":                       ours.Context.CommitOverlap,
	} {
		require.Equal(t, &score.Mean{Value: 1, Of: 2}, metric, name)
	}
	require.Equal(t, []string{"lookup", "squares"}, result.Trials[2].Fix.Symbols)
	require.Equal(t, 2, ours.Grades.Counts[runs.Accurate])

	faultyFiles := result.Arms[1]
	require.Equal(t, 2, faultyFiles.Effort.Total.Calls)
	require.Nil(t, faultyFiles.Context.ReadPerCrash)
	require.InDelta(t, 1.8, faultyFiles.Effort.CostPerResolved.Value, 1e-9)
}

func TestEvalScoresPredictionsWithNoModel(t *testing.T) {
	m := newTestMachine(t)
	m.makeSuite()
	m.addCase("untried", "4", "")
	good := m.read("case/fix.patch")
	var lines []string
	for _, patch := range []string{strings.Replace(good, "index >= SIZE", "index > 4", 1), "not a diff", "", good} {
		prediction := map[string]string{"model_name_or_path": "agentless", "instance_id": canary, "model_patch": patch}
		line, err := json.Marshal(prediction)
		require.NoError(t, err)
		lines = append(lines, string(line))
	}
	m.write("all_preds.jsonl", strings.Join(lines, "\n"))
	require.NoError(t, os.Remove(m.path("suite/untried/fix.patch")))
	m.publishEvaluation("out", score.Origin{ID: "eval-earlier"})

	eval := m.eval("suite", "--predictions", "all_preds.jsonl", "--out", "out").requireExit(statusOK)
	require.Contains(t, eval.stderr.String(), "untried: the case has no known fix")
	require.Contains(t, eval.stderr.String(), "the report of eval-earlier will be replaced")
	result := decodeOutput[score.Report](eval)
	want := trialStatuses{canary + " agentless": score.Resolved, "untried agentless": score.Unresolved}
	require.Equal(t, want, statusesOf(result))
	var verdicts []runs.Verdict
	for _, row := range result.Trajectories[:4] {
		verdicts = append(verdicts, row.Verdict)
	}
	require.Equal(t, []runs.Verdict{runs.StillCrashes, runs.DoesNotApply, "", runs.Accepted}, verdicts)
	require.Equal(t, score.Mean{Value: 0.125, Of: 2}, result.Arms[0].PassAt[0].Mean)
	require.Equal(t, score.Effort{}, result.Arms[0].Effort)
	require.Equal(t, score.Context{}, result.Arms[0].Context)
	m.saveHistory("evaluation-predictions", result.Evaluations[0].ID)
}

func TestEvalRefusesBeforeItSpends(t *testing.T) {
	m := newTestMachine(t)
	m.makeSuite()
	m.write("record.json", `{
		"id": "00aa",
		"parent_of_fix_commit": "111111111111",
		"crashes": [{"kernel-config": "/c", "c-reproducer": "/r"}]
	}`)
	for args, want := range map[string]string{
		"suite":                           "OPENAI_API_KEY",
		"record.json":                     "add --repo",
		"case/src":                        "holds no case",
		"suite --compare papers":          "no comparison",
		"suite --only canary":             "has no case",
		"suite --prepare --compare paper": "scores nothing",
		"--resume x":                      "no evaluation",
		"--resume x -k 2":                 "keeps the suite and the settings",
		"--report case":                   "result.json",
	} {
		m.start(strings.Fields("eval " + args)...).requireRefusal(want)
	}
	eval := m.eval("record.json", "--estimate", "--price-input", "2", "--price-output", "8").requireExit(statusOK)
	estimate := decodeOutput[score.Estimate](eval)
	require.Less(t, *estimate.Low.Cost, *estimate.High.Cost)
	require.NoDirExists(t, m.path("state/temporal"))
}

func TestCombinedEvaluationsShareOneLineOnGrading(t *testing.T) {
	m := newTestMachine(t)
	grading := &score.Spend{Calls: 1, Prompt: 900, Completion: 100}
	m.publishEvaluation("first", score.Origin{ID: "eval-first", Grader: "judge", Grading: grading})
	m.publishEvaluation("ungraded", score.Origin{ID: "eval-ungraded"})
	m.publishEvaluation("last", score.Origin{ID: "eval-last", Grader: "judge", Grading: grading})

	const line = "\nThe grades are the opinion of judge, which took a further 2 calls and 2,000 tokens.\n"
	require.Contains(t, m.run("eval", "--report", "first", "ungraded", "last").stdout.String(), line)
	require.NotContains(t, m.run("eval", "--report", "ungraded").stdout.String(), "The grades")
}
