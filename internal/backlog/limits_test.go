package backlog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestLimitsThatCannotBeKeptAreRefused(t *testing.T) {
	runLimit := RunLimit{Budget: Amount{Tokens: 1000}, Round: Amount{Tokens: 100}}
	require.NoError(t, Limits{Amount: Amount{Tokens: 200}, Time: day, Parallel: 9}.Check(runLimit))
	for want, limits := range map[string]Limits{
		"at least 200":   {Amount: Amount{Tokens: 199}, Time: day, Parallel: 1},
		"without prices": {Amount: Amount{Cost: 5}, Time: day, Parallel: 1},
		"--parallel":     {Time: day},
		"--night-time":   {Parallel: 1},
	} {
		require.True(t, fault.IsSetup(limits.Check(runLimit)))
		require.ErrorContains(t, limits.Check(runLimit), want)
	}
}
