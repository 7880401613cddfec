package starter

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// toolPage is the answer of a tool that lists.
type toolPage[Item any] struct {
	Items      []Item `json:"items"`
	Total      int    `json:"total"`
	NextOffset int    `json:"next_offset"`
}

func TestAnAgentExperimentsOnThrowawayCopies(t *testing.T) {
	m := newTestMachine(t)
	if !m.hasSandbox() {
		t.Skip("scripts run only in the sandbox")
	}
	a := m.agent("case")
	run := func(args toolArguments) string {
		output, refused := a.text("run_experiment", args)
		require.False(t, refused, output)
		return output
	}
	const reproduce = `./harness "$CASE_DIR/input.txt"`
	require.Less(t, len(run(toolArguments{"script": "rm harness table.c; seq 1000000"})), 10_000)
	require.Contains(t, run(toolArguments{"script": reproduce}), "index 4 out of bounds")
	require.Contains(t, run(toolArguments{"script": "cat table.h", "patch": idlePatch}), "int lookup(int);")
	m.write("case/src/table.c", tableWith(goodCondition))
	require.Equal(t, "[exit status 1]", run(toolArguments{"script": reproduce, "edits": true}))

	a.refuses("the script is empty", "run_experiment", toolArguments{"script": " "})
	a.refuses("give one of them", "run_experiment", toolArguments{"script": "ls", "edits": true, "patch": idlePatch})
	m.agent("case", "--no-sandbox").refuses("only in the sandbox", "run_experiment", toolArguments{"script": "ls"})
}

func TestARunMinimisesItsInputAndAnAgentReadsTheRun(t *testing.T) {
	m := newTestMachine(t)
	m.write("case/long.txt", "4"+strings.Repeat("padding\n", 100))
	m.script(goodModel)
	// The harness would take the end of an empty file for an index.
	const reproduce = `test -s "$INPUT" && ./harness "$INPUT"`
	fix := m.fix("--input", "case/long.txt", "--reproduce", reproduce, "--no-review").requireExit(statusOK)

	const summary = "Minimised long.txt from 801 bytes to 1, in "
	result := report.ReadRun(m.path("out"))
	small := report.MinimisedFile(result)
	require.Equal(t, "4", m.read(filepath.Join("out", small)))
	require.Contains(t, fix.stdout.String()+fix.stderr.String(), summary)
	require.Contains(t, m.read("out/report.html"), summary)
	require.Contains(t, m.read("out/report.html"), `href="`+small+`"`)
	require.Contains(t, m.read("out/report.html"), "Severity: <b>medium</b> (an access out of bounds)")
	opening := m.requests()[0].text()
	require.Contains(t, opening, "The input long.txt has 801 bytes.")
	require.Contains(t, opening, "long.txt after minimising, 1 byte")
	require.NotContains(t, opening, "padding")

	type shownRun struct {
		Run, State, Patch string
		Severity          crash.Rating
		Result            runs.Result
	}
	a := m.agent("--repo", "case/src")
	listed := toolResult[toolPage[shownRun]](a, "list_runs", toolArguments{"state": "accepted"}).Items
	require.Len(t, listed, 1)
	require.Equal(t, crash.Medium, listed[0].Severity.Severity)
	require.Empty(t, toolResult[toolPage[shownRun]](a, "list_runs", toolArguments{"project": "another"}).Items)
	shown := toolResult[shownRun](a, "show_run", toolArguments{"run": listed[0].Run})
	require.Equal(t, m.read("out/fix.patch"), shown.Patch)
	require.Equal(t, result.Candidates[0].Checks, shown.Result.Candidates[0].Checks)
	steps := toolResult[toolPage[runs.Step]](a, "list_steps", toolArguments{"run": shown.Run, "offset": 2, "limit": 1})
	require.Equal(t, runs.Minimising, steps.Items[0].Kind)
	require.Equal(t, 3, steps.NextOffset)
	a.refuses("there is no run", "show_run", toolArguments{"run": "no such run"})
	a.refuses("from 1 to 100", "list_steps", toolArguments{"run": shown.Run, "limit": 101})
}

func TestAnAgentReadsEveryBacklog(t *testing.T) {
	m := newTestMachine(t)
	a := m.agent("--repo", "case/src")
	list := func(args toolArguments) []backlog.Entry {
		return toolResult[toolPage[backlog.Entry]](a, "list_backlog", args).Items
	}
	require.Empty(t, list(toolArguments{}))

	dir := state.Dir(m.path("state"))
	blobs, err := store.Open(dir.Join(state.Store))
	require.NoError(t, err)
	defer blobs.Close()
	add := func(key, id, title string, day int) backlog.Entry {
		crashes := backlog.Backlog{State: dir, Blobs: blobs, Key: key}
		entry, err := crashes.Update(t.Context(), id, func(entry *backlog.Entry) {
			entry.Title = title
			entry.FirstSeen = time.Date(2026, time.May, day, 0, 0, 0, 0, time.UTC)
			entry.Record(backlog.Try{Night: "first", Run: "run-" + id, Outcome: runs.OutcomeAccepted})
		})
		require.NoError(t, err)
		return entry
	}
	older := add("one", "1111", "LSan: memory leak in parse", 1)
	newer := add("two", "2222", "ASan: SEGV Read in lookup", 2)
	require.Equal(t, []backlog.Entry{newer, older}, list(toolArguments{}))
	require.Equal(t, []backlog.Entry{older}, list(toolArguments{"crash": "leak"}))
	require.Equal(t, []backlog.Entry{newer}, list(toolArguments{"crash": "22"}))
	a.refuses("from 0 to 2", "list_backlog", toolArguments{"offset": 3})
}
