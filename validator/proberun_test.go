package validator

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/sandbox"
)

func outcomeOf(t *testing.T, status int, output string) outcome {
	t.Helper()
	run, err := classify(sandbox.Result{ExitCode: status, Output: []byte(output)}, func(string) speaker {
		return shellSpeaker
	})
	require.NoError(t, err)
	return newOutcome(run)
}

func TestOnlyACleanExitSucceeds(t *testing.T) {
	const missing = "sh: 1: ./app: not found"
	success := outcomeOf(t, 0, "")
	require.True(t, success.succeeded())
	for summary, failure := range map[string]outcome{
		`"" and exit status 3`:                                  outcomeOf(t, 3, ""),
		`"" and exit status 127, which means a missing program`: outcomeOf(t, 127, ""),
		`"` + missing + `" and ` + missing:                      outcomeOf(t, 0, missing),
		"fatal signal SIGSEGV":                                  outcomeOf(t, 0, "Segmentation fault\n"),
	} {
		require.Equal(t, summary, failure.summary())
		require.False(t, failure.succeeded(), summary)
		require.False(t, failure.equal(success), summary)
	}
}
