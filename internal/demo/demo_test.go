package demo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestOnlyTheRightRepairWorks(t *testing.T) {
	dir := t.TempDir()
	caseFile, err := LayOut(t.Context(), dir)
	require.NoError(t, err)
	content, err := os.ReadFile(caseFile)
	require.NoError(t, err)
	var c struct{ Repo, Input, Build, Reproduce, Test string }
	require.NoError(t, yaml.UnmarshalWithOptions(content, &c, yaml.Strict()))
	patches, err := filepath.Abs("testdata")
	require.NoError(t, err)
	run := func(script string, wantOK bool) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
		cmd.Dir = filepath.Join(dir, c.Repo)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "INPUT=" + filepath.Join(dir, c.Input), "PATCHES=" + patches}
		out, err := cmd.CombinedOutput()
		require.Equal(t, wantOK, err == nil, "%s: %s", script, out)
		return string(out)
	}

	require.NotContains(t, run(c.Build, true), "warning")
	run(c.Test, true)
	report, err := crash.Parse(strings.NewReader(run(c.Reproduce, false)))
	require.NoError(t, err)
	require.Equal(t, "heap-use-after-free", report.Kind)
	require.Equal(t, "put_variable", report.Frames()[0].Function)
	require.NotContains(t, report.Text, "do_alias", "the faulty function must be on no stack")

	for _, wrong := range []string{"never-free", "always-copy"} {
		run(`git checkout . && git apply "$PATCHES/`+wrong+`.patch" && `+c.Build, true)
		require.Contains(t, run(c.Test, false), "LeakSanitizer", wrong)
	}

	run(`git checkout . && git apply "$PATCHES/fix.patch" && `+c.Build, true)
	require.Contains(t, run(c.Reproduce, true), "The invoice goes to 12 Mill Lane, Leeds.")
	run(c.Test, true)
}

// LayOut itself fails unless the history ends in head.
func TestIdsIgnoreTheUsersSettings(t *testing.T) {
	home := t.TempDir()
	settings := "[commit]\ngpgSign = true\n[core]\nautocrlf = true\n" +
		"[am]\nmessageId = true\n[i18n]\ncommitEncoding = latin1\n"
	require.NoError(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(settings), 0o644))
	t.Setenv("HOME", home)
	t.Setenv("TZ", "Asia/Tokyo")
	t.Setenv("GIT_DEFAULT_HASH", "sha256")
	t.Setenv("GIT_COMMITTER_NAME", "Somebody Else")
	dir := t.TempDir()
	for range 2 {
		_, err := LayOut(t.Context(), dir)
		require.NoError(t, err)
	}
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 3)
}

func TestAnotherSourceFolderIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	mine := filepath.Join(dir, "src", "mine")
	require.NoError(t, os.MkdirAll(mine, 0o755))
	_, err := LayOut(t.Context(), dir)
	require.True(t, fault.IsSetup(err), err)
	require.DirExists(t, mine)
	require.NoFileExists(t, filepath.Join(dir, "case.yaml"))
}

func TestAMissingGitIsASetupError(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := LayOut(t.Context(), t.TempDir())
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, "apt install git")
}
