package starter

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/validator"
)

func TestValidate(t *testing.T) {
	b := newBench(t)
	for _, test := range []struct {
		condition string
		status    int
		verdict   runs.Verdict
	}{
		{goodCondition, statusOK, runs.Accepted},
		{"SIZE < index", statusNoPatch, runs.StillCrashes},
	} {
		b.write("case/src/table.c", tableWith(test.condition))
		b.write("my.patch", b.repo.Git("diff"))
		result := decoded[validator.Result](b.validate("case").ends(test.status))
		require.Equal(t, test.verdict, result.Verdict)
		require.NotNil(t, result.Concerns)
	}
}
