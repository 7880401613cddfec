package starter

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// A reply is paid for whether or not it can be used.
func TestUnusableRepliesCountAgainstTheBudget(t *testing.T) {
	b := newBench(t)
	b.script(func(context.Context, request) string { return "Let me think about it." })
	result := decoded[runs.Result](b.fix("--max-tokens", "2500").ends(statusNoPatch))
	require.Equal(t, runs.OutOfTokens, result.Trajectories[0].Ending)
	require.Equal(t, 3000, result.Usage.Tokens())

	fix := b.fix("--max-cost", "3.5", "--price-output", "10000", "--max-output-tokens", "100").ends(statusNoPatch)
	require.NotContains(t, fix.stderr.String(), "unusable reply: the model was not asked")
	result = decoded[runs.Result](fix)
	require.Equal(t, runs.OutOfMoney, result.Trajectories[0].Ending)
	require.InDelta(t, 3, result.Usage.Cost, 1e-9, "a call costs 1, and the fourth is not made")
	require.Contains(t, result.Summary, "could pass --max-cost 3.5")
}

// A model can repeat one search for ever. The draft in its thinking must not be run either.
func TestARepeatedActionIsNotRunAgainAndCallsAreBounded(t *testing.T) {
	b := newBench(t)
	b.script(func(ctx context.Context, r request) string {
		if r.phase == runs.Analysis {
			return `<think><actions>search_code("draft")</actions></think><actions>search_definition(lookup)</actions>`
		}
		return goodModel(ctx, r)
	})
	fix := b.fix().ends(statusOK)
	require.Len(t, b.requests(runs.Analysis), 15)
	require.Contains(t, b.requests(runs.Analysis)[14].text(), "is repeated")
	require.Equal(t, 1, strings.Count(fix.stderr.String(), "search_"))
}
