package starter

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/validator"
)

func TestValidate(t *testing.T) {
	m := newTestMachine(t)
	for _, test := range []struct {
		condition string
		status    int
		verdict   runs.Verdict
	}{
		{goodCondition, statusOK, runs.Accepted},
		{"SIZE < index", statusNoPatch, runs.StillCrashes},
	} {
		m.write("case/src/table.c", tableWith(test.condition))
		m.write("my.patch", m.repo.Git("diff"))
		result := decodeOutput[validator.Result](m.validate("case").requireExit(test.status))
		require.Equal(t, test.verdict, result.Verdict)
		require.NotNil(t, result.Concerns)
	}
}
