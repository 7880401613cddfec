package starter

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/input"
	"github.com/code-researcher/code-researcher/tools"
)

const useAfterFreeReport = "user/clang-asan-use-after-free.txt"

// crashSample returns the absolute path of a file among the crash parser's test data.
func crashSample(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("../internal/crash/testdata", name))
	require.NoError(t, err)
	return path
}

func TestTriageShowsTheRepositorysSource(t *testing.T) {
	m := newTestMachine(t)
	source, err := os.ReadFile(crashSample(t, "programs/bugs.c"))
	require.NoError(t, err)
	repo := gittest.New(t, t.TempDir())
	repo.Commit("Add the bugs", map[string]string{"src/bugs.c": string(source)})
	report := crashSample(t, useAfterFreeReport)

	printed := m.run("triage", report, "--repo", repo.Dir).stdout.String()
	require.Contains(t, printed, "Severity: high (a use of memory whose life has ended)\n")
	require.Contains(t, printed, "Stack (crash):\n  use_after_free src/bugs.c:20\n")
	require.Contains(t, printed, "drop_buffer at src/bugs.c:13 (stack: freed; whole)\n13| static void drop_buffer")

	result := decodeOutput[tools.TriageResult](m.run("triage", report, "--repo", repo.Dir, "--json"))
	require.Equal(t, "ASan: heap-use-after-free Read in use_after_free", result.Title)
	require.Equal(t, "src/bugs.c", result.Frames[0].File)
	require.Equal(t, "Add the bugs", result.Suspects[0].Commits[0].Subject)
}

func TestTriageOfAReportWithNoStack(t *testing.T) {
	m := newTestMachine(t)
	printed := m.run("triage", crashSample(t, "user/plain-null-write.txt"), "--json").stdout.String()
	require.JSONEq(t, `{"title": "fatal signal SIGSEGV", "kind": "SEGV", "frames": [], "stacks": [], "severity": {
		"level": "medium", "reason": "an access through a pointer that is not known to be null", "memory_safety": true
	}}`, printed)
}

func TestTriageRefusesBadInput(t *testing.T) {
	m := newTestMachine(t)
	report := crashSample(t, useAfterFreeReport)
	m.write("huge.log", "")
	require.NoError(t, os.Truncate(m.path("huge.log"), input.Log.Limit+1))
	for want, args := range map[string][]string{
		"holds no crash report": {os.DevNull},
		"no such file":          {"absent.log"},
		"is a directory":        {t.TempDir()},
		"is over 256 MiB":       {"huge.log"},
		"add --repo":            {report, "--commit", "HEAD"},
		"repository":            {report, "--repo", t.TempDir()},
	} {
		m.start(append([]string{"triage"}, args...)...).requireRefusal(want)
	}
}

func TestTriageSaysWhenNoThreadCanBeBlamed(t *testing.T) {
	m := newTestMachine(t)
	printed := m.run("triage", crashSample(t, "user/written-gdb-no-sign.txt")).stdout.String()
	require.Contains(t, printed, "Stack (crash):\n  The report does not show which thread crashed.\n")
	require.Contains(t, printed, "Stack (other thread):\n  platen_lower platen.c:14\n")
	require.NotContains(t, printed, "Likely file")
}
