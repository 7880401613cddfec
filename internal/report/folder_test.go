package report

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestAUsersOwnFileIsNotOverwritten(t *testing.T) {
	for kind, prepare := range map[string]func(string) error{"run": PrepareRun, "evaluation": PrepareEvaluation} {
		dir := filepath.Join(t.TempDir(), "out")
		require.NoError(t, prepare(dir))
		require.NoError(t, os.WriteFile(filepath.Join(dir, PageFile), []byte("mine"), 0o644))
		err := prepare(dir)
		require.True(t, fault.IsSetup(err))
		require.ErrorContains(t, err, "report.html is not from an earlier "+kind+", and would be overwritten; move it")
	}
}

func TestAnEvaluationReplacesAnEarlierOne(t *testing.T) {
	dir := t.TempDir()
	result := sampleEvaluation()
	require.NoError(t, WriteEvaluation(result, dir))
	result.Trials = result.Trials[:3]
	require.NoError(t, WriteEvaluation(result, dir))

	written, err := ReadEvaluation(dir)
	require.NoError(t, err)
	require.Equal(t, result.Trials, written.Trials)
	names, err := os.ReadFile(filepath.Join(dir, ReproducedFile))
	require.NoError(t, err)
	require.Equal(t, "case-0\ncase-1\n", string(names))
}
