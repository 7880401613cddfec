package validator

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

func TestEachVerdict(t *testing.T) {
	p := newProject(t, share, shareCase+"test: test $(./share a b) = 30\n", nil).crashing()
	require.Equal(t, runs.Passed, p.baseline.Tests)

	accepted := p.expect(p.shareFix(), runs.Accepted, "The crash no longer reproduces")
	require.Equal(t, []runs.Concern{}, accepted.Concerns)
	requireCheck(t, accepted, "tests", runs.Passed, "")
	requireCheck(t, accepted, "neighbours", runs.NotRun, "no input")

	p.expect(p.shareNoFix(), runs.StillCrashes)
	p.expect(p.edit("share.c", division, "return *(volatile int *)0;"), runs.OtherCrash, "SIGSEGV")
	p.expect(p.edit("share.c", division, "return people ? 61 : 0;"), runs.TestsFail)
	unbuilt := p.expect(p.edit("share.c", division, "return nobody;"), runs.BuildFails, "nobody")
	requireCheck(t, unbuilt, "reproducer", runs.NotRun, "")
	p.expect([]byte("--- a/share.c\n+++ b/share.c\n@@ -1 +1 @@\n-not there\n+here\n"), runs.DoesNotApply)
	p.expect([]byte("--- /dev/null\n+++ b/../outside.c\n@@ -0,0 +1 @@\n+int x;\n"), runs.ForbiddenEdit, "outside")
	const link = "diff --git a/link b/link\nnew file mode 120000\n--- /dev/null\n+++ b/link\n" +
		"@@ -0,0 +1 @@\n+../elsewhere\n\\ No newline at end of file\n"
	p.expect([]byte(link), runs.ForbiddenEdit, "link")
	require.Empty(t, p.git.Git("status", "--porcelain", "--ignored"), "the user's checkout is left alone")
}

func TestAPatchThatHangs(t *testing.T) {
	p := newProject(t, share, shareCase, nil).crashing().open(config.Case{Timeout: time.Second})
	p.expect(p.edit("share.c", division, "extern int pause(void); return pause();"), runs.Hangs)
}

func TestAHangHasTheStackOfItsLoop(t *testing.T) {
	source := files{"spin.c": "void spin(void) { for (;;); }\nint main(void) { spin(); }\n"}
	const caseFile = "build: cc -g -fsanitize=address -o spin spin.c\nreproduce: ./spin | cat\ntimeout: 2s\n"
	p := newProject(t, source, caseFile, nil).crashing()
	report, err := store.Load[crash.Report](t.Context(), p.blobs, p.baseline.Report)
	require.NoError(t, err)
	require.True(t, report.IsHang())
	require.Equal(t, "timeout", report.Title)
	require.NotEmpty(t, report.Frames())
	require.Equal(t, crash.Frame{Function: "spin", File: "spin.c", Line: 1, InRepo: true}, report.Frames()[0])
}

// A mended program often refuses the bad input, and exits with an error.
func TestANonZeroExitIsNoCrash(t *testing.T) {
	p := newProject(t, share, shareBuild+"reproduce: ./share a; echo refused; exit 3\n", nil).measured()
	require.False(t, p.baseline.Reproduced())
	p.expect(p.shareFix(), runs.NotReproduced, "exit status 3", "refused")

	p.open(config.Case{Reproduce: "./share && exit 3"}).crashing().expect(p.shareFix(), runs.Accepted)
}

func TestAMissingProgramIsNeverAPass(t *testing.T) {
	p := newProject(t, share, "build: cc -o share share.c; true\nreproduce: ./share\n", nil)
	for _, reproduce := range []string{"./share", "./share || true", "./share | cat"} {
		p.open(config.Case{Reproduce: reproduce, Build: "rm -f share; cc -o share share.c; true"}).crashing()
		p.expect(p.edit("share.c", division, "return nobody;"), runs.Unverified, "did not run")
	}
	_, err := p.open(config.Case{Reproduce: "./misspelt"}).Reproduce(t.Context())
	require.True(t, fault.IsSetup(err), "%v", err)
}

func TestASandboxThatFailsIsNeverAPass(t *testing.T) {
	if unconfined(t) {
		t.Skip("this needs the sandbox")
	}
	mount := t.TempDir()
	p := newProject(t, share, shareCase+"mounts: "+mount+"\n", nil).crashing()
	_, err := p.BuildPatch(t.Context(), p.baseline, p.shareFix())
	require.NoError(t, err)
	require.NoError(t, os.Remove(mount))
	judgement, err := p.Judge(t.Context(), p.baseline, p.shareFix())
	require.ErrorContains(t, err, "did not start")
	require.Empty(t, judgement.Verdict)
}

// This also shows that LeakSanitizer works inside the sandbox.
func TestASmallerLeakStillCrashes(t *testing.T) {
	p := newProject(t, files{"leak.c": `#include <stdlib.h>
void *volatile held;
void large(void) { held = malloc(4000); held = 0; }
void small(void) { held = malloc(8); held = 0; }
void wipe(void) { volatile char stack[4096]; for (int i = 0; i < 4096; i++) stack[i] = 0; }
int main(void) { large(); small(); wipe(); }
`}, "build: cc -g -fsanitize=address -o leak leak.c\nreproduce: ./leak\n", nil).crashing()
	require.Contains(t, p.baseline.Title, "large")
	p.expect(p.edit("leak.c", "malloc(4000);", "malloc(4000); free(held);"), runs.StillCrashes, "small")
}

func TestACrashThatIsNotTheReportedOne(t *testing.T) {
	report := files{"report.txt": "share: share.c:4: share: Assertion `people < 9' failed.\n"}
	p := newProject(t, share, shareCase+"crash: report.txt\n", report).measured()
	require.False(t, p.baseline.Reproduced())
	p.expect(p.shareFix(), runs.NotReproduced, "not the reported", "SIGFPE")
}

func TestACaseWithOnlyAReportIsUnverified(t *testing.T) {
	report := files{"report.txt": "share: share.c:4: share: Assertion `people' failed.\n"}
	p := newProject(t, share, "crash: report.txt\n", report).measured()
	requireCheck(t, p.expect(p.shareFix(), runs.Unverified), "builds", runs.NotRun, "")
	emptied := p.expect(p.edit("share.c", division, "return 0;"), runs.Unverified)
	require.Equal(t, []string{"early-return"}, concernKinds(emptied))
}

func TestEveryInputMustStopCrashing(t *testing.T) {
	const caseFile = shareBuild + "input: [none, one]\nreproduce: ./share $(cat \"$INPUT\")\n"
	p := newProject(t, share, caseFile, files{"none": "", "one": "a"}).crashing()
	p.expect(p.edit("share.c", division, "return 60 / (people - 1);"), runs.StillCrashes)
}

func TestAPatchIsNeverJudgedOnAnothersBuild(t *testing.T) {
	p := newProject(t, share, shareCase, nil).crashing()
	for _, diff := range [][]byte{p.shareNoFix(), p.shareFix()} {
		built, err := p.BuildPatch(t.Context(), p.baseline, diff)
		require.NoError(t, err)
		require.Empty(t, built.Verdict)
	}
	p.expect(p.shareNoFix(), runs.StillCrashes)

	diffs := [][]byte{p.shareFix(), p.shareNoFix(), p.shareFix(), p.shareNoFix()}
	verdicts := make([]runs.Verdict, len(diffs))
	var group errgroup.Group
	for i, diff := range diffs {
		group.Go(func() error {
			judgement, err := p.Judge(t.Context(), p.baseline, diff)
			verdicts[i] = judgement.Verdict
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Equal(t, slices.Repeat([]runs.Verdict{runs.Accepted, runs.StillCrashes}, 2), verdicts)
	p.crashing()
}

func TestJudgeTakesOverTheBuildOfBuildPatch(t *testing.T) {
	log := filepath.Join(t.TempDir(), "builds")
	p := newProject(t, share, "build: cc -o share share.c && echo >>"+log+"\nreproduce: ./share\n", nil)
	p.checking.NoSandbox = true
	p.crashing()
	for _, diff := range [][]byte{p.shareFix(), p.shareNoFix()} {
		_, err := p.BuildPatch(t.Context(), p.baseline, diff)
		require.NoError(t, err)
	}
	p.open(config.Case{}).expect(p.shareFix(), runs.Accepted)
	p.expect(p.shareNoFix(), runs.StillCrashes)
	require.Equal(t, 3, countLines(t, log))
}

func countLines(t *testing.T, file string) int {
	t.Helper()
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	return strings.Count(string(content), "\n")
}

func TestTheSummaryPutsWhatPassedLast(t *testing.T) {
	require.Equal(t,
		"The crash no longer reproduces. Checks failed: checkpatch. Checks that are only partial: neighbours. "+
			"A reviewer must look at 1 concern. Checks passed: applies.",
		acceptanceSummary(runs.Judgement{Concerns: []runs.Concern{{}}, Checks: []runs.Check{
			{Name: "applies", Status: runs.Passed},
			{Name: "corpus", Status: runs.NotRun},
			{Name: "neighbours", Status: runs.Partial},
			{Name: "checkpatch", Status: runs.Failed},
		}}))
}

func TestALongCheckSaysWhatItIsDoing(t *testing.T) {
	p := newProject(t, share, shareCase+"test: '! grep -q !people share.c || sleep 2'\n", nil).crashing()
	var lines []string
	p.OnProgress(func(line string) { lines = append(lines, line) })
	p.expect(p.shareFix(), runs.Accepted)
	require.Regexp(t, `Still running the tests with the patch \(\d+s so far\)`, strings.Join(lines, "\n"))
}

func TestThePaperProfileRunsTheReproducerAlone(t *testing.T) {
	p := newProject(t, share, shareCase+"test: test $(./share a b) = 30\n", nil)
	p.checking.Profile = "paper"
	emptied := p.edit("share.c", division, "return 0;")
	judgement := p.crashing().expect(emptied, runs.Accepted, "Checks passed: applies, builds, reproducer.")
	require.Empty(t, judgement.Concerns)
}

func TestTheCrashRateBound(t *testing.T) {
	// When every run crashes, the bound is the runs-th root of boundChance.
	// With one crash, it is one minus that root of its complement.
	require.InDelta(t, 0.1710, crashRateBound(3, 3), 1e-4)
	require.InDelta(t, 0.5887, crashRateBound(10, 10), 1e-4)
	require.InDelta(t, 0.000501, crashRateBound(1, 10), 1e-6)
	require.InDelta(t, 0.1283, crashRateBound(5, 10), 1e-4)
	require.InDelta(t, 0, crashRateBound(0, 10), 1e-9)
	require.Greater(t, falsePassChance(crashRateBound(10, 10), 5), allowedChance)
	require.Less(t, falsePassChance(crashRateBound(10, 10), 6), allowedChance)
}

// The tree keeps a count of runs, and each build starts it afresh, so the fourth run is the first to crash.
const everyFourth = shareBuild + `reproduce: echo >>runs; if [ $(($(wc -l <runs) % 4)) = 0 ]; then ./share; fi` + "\n"

func TestAFlakyCrashGetsEnoughRuns(t *testing.T) {
	p := newProject(t, share, everyFourth, nil)
	p.checking.Runs = 3
	p.checking.ConfidenceTime = time.Hour
	p.crashing()
	require.Equal(t, 15, p.baseline.Crashes)
	require.Equal(t, 60, p.baseline.Runs)
	p.expect(p.shareNoFix(), runs.StillCrashes, "in run 4")

	needed := 1
	for falsePassChance(crashRateBound(15, 60), needed) >= allowedChance {
		needed++
	}
	require.Greater(t, needed, 30)
	accepted := p.expect(p.shareFix(), runs.Accepted)
	requireCheck(t, accepted, "reproducer", runs.Passed, fmt.Sprintf("no crash in %d runs", needed))
	require.Empty(t, accepted.Concerns)

	p.checking.ConfidenceTime = 0
	hurried := p.open(config.Case{}).expect(p.shareNoFix(), runs.Accepted, "1 concern")
	require.Equal(t, []string{"low-confidence"}, concernKinds(hurried))
	requireCheck(t, hurried, "reproducer", runs.Partial, "all that --confidence-time allowed")
}

func TestCommandsSeeOnlyTheSnapshot(t *testing.T) {
	if unconfined(t) {
		t.Skip("this needs the sandbox")
	}
	p := newProject(t, share, shareCase, files{"fix.patch": "the answer", "notes.txt": "seen"})
	home, err := os.UserHomeDir()
	require.NoError(t, err)
	p.open(config.Case{})
	look := fmt.Sprintf(`ls -A "$CASE_DIR"
		touch "$CASE_DIR/new" 2>/dev/null && echo writable
		for f in .git %s %s %s; do test -e $f && echo $f; done
		true`, p.git.Dir, filepath.Join(string(p.state), "store"), home)
	require.Equal(t, "notes.txt", p.open(config.Case{Reproduce: look}).measured().baseline.Output)
}
