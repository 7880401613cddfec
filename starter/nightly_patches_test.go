package starter

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// twoTables has one wrong bound, which gives two crashes.
const twoTables = `#include "table.h"

static int valid(int index)
{
	/* An index is a place in a table. */
	index %= 10;
	return index <= SIZE;
}

static int squares[SIZE], cubes[SIZE];
static int cube(int index) { return valid(index) ? cubes[index] : -1; }
int lookup(int index) { return index >= 10 ? cube(index - 10) : valid(index) ? squares[index] : -1; }
`

// newTwoTablesMachine has an input for each crash, and a model whose patch has a bound.
func newTwoTablesMachine(t *testing.T, bound func(request) string) *testMachine {
	m := newFuzzedMachine(t, map[string]string{"crash-1": "4", "crash-2": ">", "crash-3": "4 again"})
	m.write("case/harness.c", harnessSource)
	m.commitTables("table: add cubes")
	m.script(func(ctx context.Context, r request) string {
		if r.phase != runs.Synthesis {
			return goodModel(ctx, r)
		}
		return fmt.Sprintf(`<hypothesis>Off by one.</hypothesis><patch><symbol file="table.c" name="valid">
static int valid(int index)
{
	/* An index is a place in a table. */
	index %%= 10;
	return %s;
}
</symbol></patch>`, bound(r))
	})
	return m
}

// commitTables commits twoTables with replacements, given as pairs of the old and the new.
func (m *testMachine) commitTables(subject string, pairs ...string) string {
	return m.repo.Commit(subject, map[string]string{"table.c": strings.NewReplacer(pairs...).Replace(twoTables)})
}

func changesOf(digest backlog.Digest) []backlog.State {
	var states []backlog.State
	for _, change := range digest.Changes {
		states = append(states, change.State)
	}
	return states
}

func TestNightsFollowAPatchUntilItIsMergedAndItsCrashComesBack(t *testing.T) {
	m := newTwoTablesMachine(t, func(request) string { return "index < SIZE" })
	first := m.runNight("--night-crashes", "1")
	crash := first.Repairs[0].ID
	require.True(t, first.Open[0].New)
	calls := len(m.requests())

	const oldComment, newComment = "An index is a place", "This is an index"
	m.commitTables("table: reword a comment", oldComment, newComment)
	second := m.runNight()
	require.Equal(t, "No crash was due.", second.Summary)
	require.Len(t, second.Open, 1)
	require.Equal(t, []string{first.Waiting[0].ID}, second.Open[0].AlsoEnds)
	require.Contains(t, m.read("nights/latest/digest.html"), `href="`+crash+`/rebased.patch"`)

	m.repo.Git("am", m.path("nights/latest/"+crash+"/rebased.patch"))
	merge := m.repo.Git("rev-parse", "HEAD")
	m.repo.Commit("docs: add a note", map[string]string{"NOTES": "A note.\n"})
	third := m.runNight()
	require.Equal(t, "2 patches were merged. No crash was due.", third.Summary)
	require.Equal(t, merge, third.Changes[0].By.ID)
	require.Empty(t, third.Open)
	require.Empty(t, m.runNight().Changes, "a change is told once")
	require.Len(t, m.requests(), calls, "none of that has needed a model")

	m.commitTables("Revert the fix")
	fifth := m.runNight("--night-crashes", "1")
	require.Equal(t, []backlog.State{backlog.CameBack, backlog.CameBack}, changesOf(fifth))
	require.Equal(t, crash, fifth.Repairs[0].ID)
	require.Contains(t, m.requests()[calls].text(), "and is back at")

	other := m.commitTables("table: mend the bound", "index <= SIZE", "SIZE > index")
	m.commitFiller("later", 2)
	m.flags = append(m.flags, "--profile", "full") // It bisects for the commit that ended a crash.
	sixth := m.runNight()
	require.Equal(t, "2 crashes were fixed otherwise. No crash was due.", sixth.Summary)
	require.Equal(t, other, sixth.Changes[0].By.ID)
	m.saveHistory("nightly-followed", sixth.Night)
}

func TestADismissedOrStalePatchIsWrittenAgain(t *testing.T) {
	const reason = "Keep the constant on the left."
	m := newTwoTablesMachine(t, func(r request) string {
		if strings.Contains(r.text(), reason) {
			return "SIZE > index"
		}
		return "index < SIZE"
	})
	byHand := append(inputFlags("found/crash-3"), "--profile", "paper", "--runs", "1")
	fixed := decodeOutput[runs.Result](m.fix(byHand...).requireExit(statusOK))
	first := m.runNight()
	require.Len(t, first.Repairs, 1, "the night does not repeat the work of `fix`")
	require.Len(t, first.Open, 2)
	require.Empty(t, first.Open[0].Conflicts, "equal patches merge")

	crash := first.Repairs[0].ID
	m.start("nightly", "dismiss", crash).requireRefusal("--reason")
	m.run("nightly", "dismiss", crash, "--reason", reason)
	m.run("nightly", "retry", crash) // or the other patch would be found to end this crash too
	second := m.runNight()
	require.Contains(t, m.read("nights/latest/"+crash+"/fix.patch"), "SIZE > index")
	require.Equal(t, []string{second.Open[1].Crash}, second.Open[0].Conflicts)
	require.Contains(t, second.Today[1], "conflicts with")
	require.Contains(t, []string{second.Open[0].Run, second.Open[1].Run}, fixed.Run)

	m.commitTables("table: turn the bound round", "index <= SIZE", "!(index > SIZE)")
	third := m.runNight("--night-crashes", "1")
	require.Equal(t, []backlog.State{backlog.Stale, backlog.Stale}, changesOf(third))
	require.Equal(t, backlog.Stale, third.Repairs[0].Why)
	require.Equal(t, runs.OutcomeAccepted, third.Repairs[0].Outcome)
	require.Contains(t, m.requests(runs.Synthesis)[3].text(), "table.c has been changed in the same place")
}

func TestACrashWhosePatchCuresOnlySomeInputsIsSplit(t *testing.T) {
	m := newTwoTablesMachine(t, func(request) string { return "index != 4" })
	m.commitTables("table: take every index", "index <= SIZE", "1")
	m.write("found/crash-2", "5")
	first := m.runNight()
	require.Equal(t, 3, first.Repairs[0].Hits)
	require.Equal(t, runs.OutcomeNoPatch, first.Repairs[0].Outcome)

	second := m.runNight()
	require.Equal(t, []backlog.State{backlog.Split}, changesOf(second))
	require.Len(t, second.Repairs, 2)
	require.Equal(t, 2, second.WithOutcome(runs.OutcomeAccepted)[0].Hits)
	require.Equal(t, 1, second.WithOutcome(runs.OutcomeNoPatch)[0].Hits)
}
