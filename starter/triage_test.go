package starter

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/input"
	"github.com/code-researcher/code-researcher/tools"
)

const triageSample = "../internal/crash/testdata/user/clang-asan-use-after-free.txt"

func runTriage(t *testing.T, args ...string) (string, error) {
	t.Helper()
	t.Setenv("CODE_RESEARCHER_STATE", t.TempDir())
	stdout, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	require.NoError(t, err)
	defer stdout.Close()
	command := root(&app{stdout: stdout, stderr: os.Stderr})
	command.SetArgs(append([]string{"triage"}, args...))
	failed := command.ExecuteContext(t.Context())
	printed, err := os.ReadFile(stdout.Name())
	require.NoError(t, err)
	return string(printed), failed
}

func TestTriageShowsTheRepositorysSource(t *testing.T) {
	source, err := os.ReadFile("../internal/crash/testdata/programs/bugs.c")
	require.NoError(t, err)
	repo := gittest.New(t, t.TempDir())
	repo.Commit("Add the bugs", map[string]string{"src/bugs.c": string(source)})

	printed, err := runTriage(t, triageSample, "--repo", repo.Dir)
	require.NoError(t, err)
	require.Contains(t, printed, "Stack (crash):\n  use_after_free src/bugs.c:20\n")
	require.Contains(t, printed, "drop_buffer at src/bugs.c:13 (stack: freed; whole)\n13| static void drop_buffer")

	printed, err = runTriage(t, triageSample, "--repo", repo.Dir, "--json")
	require.NoError(t, err)
	var result tools.TriageResult
	require.NoError(t, json.Unmarshal([]byte(printed), &result))
	require.Equal(t, "ASan: heap-use-after-free Read in use_after_free", result.Title)
	require.Equal(t, "src/bugs.c", result.Frames[0].File)
	require.Equal(t, "Add the bugs", result.Suspects[0].Commits[0].Subject)
}

func TestTriageOfAReportWithNoStack(t *testing.T) {
	printed, err := runTriage(t, "../internal/crash/testdata/user/plain-null-write.txt", "--json")
	require.NoError(t, err)
	require.JSONEq(t, `{"title": "fatal signal SIGSEGV", "kind": "SEGV", "frames": [], "stacks": []}`, printed)
}

func TestTriageRefusesBadInput(t *testing.T) {
	huge := filepath.Join(t.TempDir(), "huge.log")
	require.NoError(t, os.WriteFile(huge, nil, 0o600))
	require.NoError(t, os.Truncate(huge, input.Log.Limit+1))
	for want, args := range map[string][]string{
		"holds no crash report": {os.DevNull},
		"no such file":          {"absent.log"},
		"is a directory":        {t.TempDir()},
		"is over 256 MiB":       {huge},
		"add --repo":            {triageSample, "--commit", "HEAD"},
		"repository":            {triageSample, "--repo", t.TempDir()},
	} {
		_, err := runTriage(t, args...)
		require.ErrorContains(t, err, want)
		require.True(t, fault.IsSetup(err), want)
	}
}
