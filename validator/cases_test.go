package validator

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

func TestRealCases(t *testing.T) {
	if os.Getenv("CASES_PROGRAM") == "" {
		t.Skip("this builds the real cases; run it by `make test-cases` or `make test-suite`")
	}
	names := strings.Fields(os.Getenv("CASES_NAMES"))
	require.NotEmpty(t, names, "CASES_NAMES lists the folders of CASES_DIR to judge")
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder := filepath.Join(os.Getenv("CASES_DIR"), name)
			judgement, status := validateCommand(t, folder, filepath.Join(folder, "fix.patch"))
			require.Equal(t, runs.Accepted, judgement.Verdict, "%+v", judgement)
			require.Zero(t, status)

			// One crash is enough to reject a patch, so the unpatched crash rate need not be measured again.
			judgement, status = validateCommand(t, folder, harmlessEdit(t, folder), "--confidence-time=0s")
			require.Equal(t, runs.StillCrashes, judgement.Verdict, "%+v", judgement)
			require.Equal(t, 1, status)
		})
	}
}

func validateCommand(t *testing.T, folder, diff string, flags ...string) (judgement runs.Judgement, status int) {
	t.Helper()
	if unconfined(t) {
		flags = append(flags, "--no-sandbox")
	}
	args := append([]string{"validate", folder, "--patch", diff, "--json"}, flags...)
	command := exec.CommandContext(t.Context(), os.Getenv("CASES_PROGRAM"), args...)
	var progress bytes.Buffer
	command.Stderr = &progress
	command.Env = append(os.Environ(), state.Variable+"="+os.Getenv("CASES_STATE"))
	output, err := command.Output() // a rejection has an exit status too, so only the output is checked
	require.NoError(t, json.Unmarshal(output, &judgement), "%v\n%s", err, &progress)
	t.Log(judgement.Verdict, judgement.Summary)
	return judgement, command.ProcessState.ExitCode()
}

// harmlessEdit writes a patch that adds a comment to the first C or C++ file that the maintainers' fix changes.
func harmlessEdit(t *testing.T, folder string) string {
	t.Helper()
	fix, err := os.ReadFile(filepath.Join(folder, "fix.patch"))
	require.NoError(t, err)
	match := regexp.MustCompile(`(?m)^\+\+\+ b/(\S+\.(?:c|cpp))\s`).FindSubmatch(fix)
	require.NotNil(t, match)
	name := string(match[1])
	before, err := os.ReadFile(filepath.Join(folder, "src", name))
	require.NoError(t, err)
	change := patch.Change{Path: name, Before: before, After: append([]byte("/* Nothing changes. */\n"), before...)}
	file := filepath.Join(t.TempDir(), "harmless.patch")
	require.NoError(t, os.WriteFile(file, bareDiff([]patch.Change{change}), 0o600))
	return file
}
