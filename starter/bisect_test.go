package starter

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/bisect"
)

func (m *testMachine) bisect(flags ...string) *process {
	return m.start(slices.Concat([]string{"bisect", "case/case.yaml", "--json", "--runs", "1"}, m.flags, flags)...)
}

func (m *testMachine) bisected(status int, flags ...string) bisect.Result {
	m.Helper()
	return decodeOutput[bisect.Result](m.bisect(flags...).requireExit(status))
}

func (m *testMachine) commitTable(message, condition string) string {
	return m.repo.Commit(message, map[string]string{"table.c": tableWith(condition)})
}

// mendTable rewrites the last commit, so that the history so far has never had the crash.
func (m *testMachine) mendTable() {
	m.repo.Git("reset", "--quiet", "HEAD^")
	m.commitTable("Add the table", goodCondition)
}

// commitFiller adds commits that have nothing to do with the crash.
func (m *testMachine) commitFiller(name string, count int) {
	for i := range count {
		m.repo.Commit("Add to "+name, map[string]string{name + ".c": fmt.Sprintf("int %s%d;\n", name, i)})
	}
}

func TestBisectFollowsACrashFromASideBranchToItsFix(t *testing.T) {
	m := newTestMachine(t)
	m.mendTable()
	m.repo.Git("checkout", "--quiet", "-b", "side")
	m.commitFiller("side", 2)
	culprit := m.commitTable("Simplify the check", "index > SIZE")
	m.commitFiller("more", 2)
	m.repo.Git("checkout", "--quiet", "main")
	m.commitFiller("trunk", 3)
	m.repo.Git("merge", "--quiet", "--no-edit", "side")
	m.repo.Git("checkout", "--quiet", "-b", "later")
	m.commitFiller("later", 2)
	fix := m.commitTable("Check the index", "index >= SIZE")
	m.commitFiller("last", 2)
	m.repo.Git("checkout", "--quiet", "main")

	p := m.bisect().requireExit(statusOK)
	began := decodeOutput[bisect.Result](p)
	require.Equal(t, culprit, began.Commit)
	require.Equal(t, bisect.Proved, began.Certainty)
	require.Regexp(t, `Trying \w{12} .* \(\d+ candidates left\)\n  (crashes|does not crash) in`, p.stderr.String())
	require.Empty(t, m.glob("state/trees/*bisect*"))
	require.Empty(t, m.glob("state/store/bisections/*/graph*"))
	require.Empty(t, m.repo.Git("status", "--porcelain"))

	ended := m.bisected(statusOK, "--fixed-in", "later")
	require.Equal(t, fix, ended.Commit)
	require.LessOrEqual(t, ended.Builds, 3, "the tip, the suspect and its parent")
	m.bisect("--good", "later").requireRefusal("not older")
	m.bisect("--fixed-in", "nowhere").requireRefusal(`"nowhere" is not in the repository`)
}

// longBisections turns on the tests that start many commands.
const longBisections = "BISECT_TEST_LONG"

func needLongBisections(t *testing.T) {
	if os.Getenv(longBisections) == "" {
		t.Skip("this starts many commands; run it by `make test-bisect`")
	}
}

func TestBisectSaysWhyThereIsNoSingleAnswer(t *testing.T) {
	needLongBisections(t)
	m := newTestMachine(t)
	first := m.repo.Git("rev-parse", "HEAD") // its parent has no table.c, and it leaves the branch now
	m.mendTable()
	require.Equal(t, bisect.NotReproduced, m.bisected(statusNotReproduced).Outcome)
	broken := m.commitTable("Break the build", "nonsense")
	last := m.commitTable("Mend the build", "SIZE < index")

	open := m.bisected(statusNoPatch)
	require.Equal(t, bisect.Range, open.Outcome)
	require.Empty(t, open.Commit)
	require.Equal(t, []string{last, broken}, open.Candidates)
	require.Contains(t, open.Summary, "nonsense")

	require.Equal(t, bisect.OlderThanReproducer, m.bisected(statusNoPatch, "--commit", first).Outcome)

	require.Equal(t, bisect.NotFixed, m.bisected(statusNoPatch, "--commit", first, "--fixed-in", last).Outcome)
	require.Equal(t, bisect.Untestable, m.bisected(statusBadSetup, "--commit", first, "--fixed-in", broken).Outcome)

	late := m.bisected(statusNoPatch, "--max-time", "1ns")
	require.Equal(t, bisect.OutOfTime, late.Outcome)
	require.Equal(t, 4, late.CandidateCount)

	m.repo.Git("clone", "--quiet", "--depth", "1", "--no-local", ".", m.path("shallow"))
	cut := m.bisected(statusNoPatch, "--repo", "shallow")
	require.Equal(t, bisect.Shallow, cut.Outcome)
	require.Contains(t, cut.Summary, "--unshallow")
}

func TestAnInterruptedBisectionRepeatsNoBuild(t *testing.T) {
	bisectWithBreak(t, func(_ *testMachine, p *process) {
		p.interrupt()
		require.Contains(t, p.stderr.String(), "the same command goes on")
	})
}

func TestAKilledBisectionRepeatsNoBuild(t *testing.T) {
	needLongBisections(t)
	bisectWithBreak(t, func(_ *testMachine, p *process) {
		require.NoError(t, p.Process.Kill())
		p.requireExit(statusKilled)
	})
}

func TestABisectionPausesWhileItsRepositoryIsGone(t *testing.T) {
	needLongBisections(t)
	bisectWithBreak(t, func(m *testMachine, p *process) {
		require.NoError(t, os.Rename(m.repo.Dir, m.path("away")))
		require.NoError(t, os.Remove(m.path("gate")))
		p.requireRefusal("the same command goes on")
		require.NoError(t, os.Rename(m.path("away"), m.repo.Dir))
	})
}

// bisectWithBreak calls stop during the second trial's build, and then gives the same command again.
func bisectWithBreak(t *testing.T, stop func(*testMachine, *process)) {
	m := newTestMachine(t)
	m.mendTable()
	m.commitFiller("early", 3)
	culprit := m.commitTable("Simplify the check", "index > SIZE")
	m.commitFiller("late", 3)
	// Each build that ends adds a line to a log. The third waits at a gate.
	m.write("builds", "")
	m.write("gate", "")
	build := fmt.Sprintf(`%s || exit; while [ -e '%s' ] && [ $(wc -l < '%s') = 2 ]; do touch '%s'; sleep 0.1; done; `+
		`cat *.c | cksum >> '%[3]s'`, buildCommand, m.path("gate"), m.path("builds"), m.path("waiting"))
	flags := []string{"--no-sandbox", "--build", build}

	p := m.bisect(flags...)
	require.Eventually(t, func() bool { return len(m.glob("waiting")) > 0 }, waitLimit, 50*time.Millisecond)
	stop(m, p)
	require.NoError(t, os.RemoveAll(m.path("gate")))

	result := m.bisected(statusOK, flags...)
	require.Equal(t, culprit, result.Commit)
	require.Equal(t, 1, result.Trials[0].Builds, "the trial from before the interruption is part of the result")
	require.Equal(t, 1+result.Builds, strings.Count(m.read("builds"), "\n"))
}
