package starter

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestFixShowsTheModelWhereTheCrashBeganAndTellsTheUserOfALaterFix(t *testing.T) {
	m := newTestMachine(t)
	m.mendTable()
	innocent := m.repo.Git("rev-parse", "HEAD")
	m.commitFiller("early", 2)
	culprit := m.commitTable("Simplify the check", "index > SIZE")
	m.commitFiller("late", 2)
	crashing := m.repo.Git("rev-parse", "HEAD")
	later := m.commitTable("Mind the last index", "index >= SIZE")
	m.script(func(ctx context.Context, r request) string {
		if r.opensResearch() {
			m.waitFor(func() bool { return len(m.glob("state/store/runs/*/steps/*bisect*")) > 0 })
		}
		if r.phase == runs.Synthesis {
			return patchReply(goodCondition) + "<fixes>" + innocent + "</fixes>"
		}
		return goodModel(ctx, r)
	})

	p := m.fix("--commit", crashing, "--bisect-time", "5m", "--runs", "1", "--no-review").requireExit(statusOK)
	result := decodeOutput[runs.Result](p)
	told := "first crashes at commit " + culprit[:12]
	require.Equal(t, 1, strings.Count(m.requests(runs.Analysis)[1].text(), told))
	blamed := runs.Commit{ID: culprit, Subject: "Simplify the check"}
	require.Equal(t, &runs.Culprit{Commit: blamed, Proved: true, Suspected: innocent}, result.Fixes)
	require.Contains(t, m.read("out/fix.patch"), "Fixes: "+culprit[:12])
	require.Contains(t, m.read("out/report.html"), "A bisection proved")

	require.Contains(t, p.stderr.String(), "main has since changed the crashing code, in "+later[:12])
	for _, r := range m.requests() {
		require.NotContains(t, r.text(), later[:7], "research reads no later commit")
	}
	m.saveHistories("bisected")
}

// newFixedMachine has the branch stable, which crashes, and main, where a commit has ended the crash.
func newFixedMachine(t *testing.T) (m *testMachine, fix string) {
	m = newTestMachine(t)
	m.script(goodModel)
	m.repo.Commit("Begin the news", map[string]string{"NEWS": "Nothing yet.\n"})
	m.repo.Git("branch", "stable")
	m.repo.Commit("Add to the news", map[string]string{"NEWS": "A release is near.\n"})
	fix = m.repo.Commit("Mind the last index\n\nIt is one too many.", map[string]string{
		"table.c": tableWith("index >= SIZE"), "NEWS": "A crash is fixed.\n",
	})
	m.commitFiller("later", 2)
	m.repo.Git("checkout", "--quiet", "stable")
	m.flags = append(m.flags, "--runs", "1")
	return m, fix
}

func TestOntoNamesTheFixAndBackportsItWithNoModel(t *testing.T) {
	m, fix := newFixedMachine(t)
	result := decodeOutput[runs.Result](m.fix("--onto", "main").requireExit(statusNotReproduced))
	require.Equal(t, runs.OutcomeAlreadyFixed, result.Outcome)
	require.Equal(t, fix, result.FixedBy)
	require.Equal(t, m.repo.Git("rev-parse", "main"), result.Commit)
	require.Equal(t, []string{"NEWS"}, result.Backport.LeftOut)
	require.Contains(t, m.read("out/report.html"), `href="backport.patch"`)
	require.NotContains(t, m.read("out/report.html"), "Check the commit")
	require.NoFileExists(t, m.path("out/fix.patch"))
	m.saveHistories("already-fixed")

	picked := decodeOutput[runs.Result](m.fix("--backport", fix, "--branch", "picked").requireExit(statusOK))
	require.True(t, picked.Picked())
	require.NoFileExists(t, m.path("out/backport.patch"), "an earlier run's patch does not stay beside a new result")
	require.Equal(t, "Mind the last index\n\nIt is one too many.\n\n(cherry picked from commit "+fix+")",
		m.repo.Git("log", "-1", "--format=%B", "picked"))
	require.Contains(t, m.repo.Git("show", "picked:table.c"), "index >= SIZE")
	require.Empty(t, m.received)
}

func TestABackportThatConflictsGoesToTheModelOnlyWhenAsked(t *testing.T) {
	m, fix := newFixedMachine(t)
	m.commitTable("Turn the check round", "SIZE < index")
	shown := m.start(append([]string{"fix", "case/case.yaml", "--onto", "main"}, m.flags...)...)
	printed := shown.requireExit(statusNotReproduced).stdout.String()
	require.Contains(t, printed, "conflicts in table.c")
	require.Contains(t, printed, "fix CASE --backport "+fix[:12])
	require.Empty(t, m.received)

	m.fix("--backport", fix[:12], "--no-review").requireExit(statusOK)
	require.Contains(t, m.requests()[0].text(), "It is one too many.")
	require.Contains(t, m.requests()[0].text(), "+\tif (index >= SIZE)")
	require.Contains(t, m.read("out/fix.patch"), "(backported from commit "+fix+")")

	m.fix("--backport", "nowhere").requireRefusal(`"nowhere" is not in the repository`)
	m.fix("--backport", fix, "--onto", "main").requireRefusal("give one")
}

func TestOntoWorksAtTheFetchedTipIfTheCrashIsStillThere(t *testing.T) {
	m := newTestMachine(t)
	m.script(goodModel)
	m.repo.Git("clone", "--quiet", ".", m.path("clone"))
	m.commitFiller("upstream", 1)
	p := m.fix("--repo", "clone", "--onto", "origin/main", "--profile", "paper", "--runs", "1")
	result := decodeOutput[runs.Result](p.requireExit(statusOK))
	require.Equal(t, m.repo.Git("rev-parse", "HEAD"), result.Commit)
	require.Equal(t, m.repo.Git("rev-parse", "HEAD^"), m.repo.Git("-C", m.path("clone"), "rev-parse", "origin/main"))
}
