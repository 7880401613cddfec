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
	m := newTestMachine(t)
	m.script(func(context.Context, request) string { return "Let me think about it." })
	result := decodeOutput[runs.Result](m.fix("--max-tokens", "2500").requireExit(statusNoPatch))
	require.Equal(t, runs.OutOfTokens, result.Trajectories[0].Ending)
	require.Equal(t, 3000, result.Usage.Tokens())
	shown := m.run("show", result.Run).stdout.String()
	require.Regexp(t, `(?s)ran out of tokens.*\| Let me think about it\..*resume \S+ --max-tokens 6000\n`, shown)
	require.NotContains(t, shown, "out-of-tokens")
	require.Contains(t, m.read("out/report.html"), "ran out of tokens")
	showReply := strings.Fields(result.Advice.Next[1].Command)[1:]
	require.Contains(t, m.run(showReply...).stdout.String(), "Trajectory 1, call 3")

	fix := m.fix("--max-cost", "3.5", "--price-output", "10000", "--max-output-tokens", "100")
	fix.requireExit(statusNoPatch)
	require.NotContains(t, fix.stderr.String(), "unusable reply: the model was not asked")
	result = decodeOutput[runs.Result](fix)
	require.Equal(t, runs.OutOfMoney, result.Trajectories[0].Ending)
	require.InDelta(t, 3, result.Usage.Cost, 1e-9, "a call costs 1, and the fourth is not made")
	require.Contains(t, result.Summary, "could pass --max-cost 3.5")
}

// A model can repeat one search for ever. The draft in its thinking must not be run either.
func TestARepeatedActionIsNotRunAgainAndCallsAreBounded(t *testing.T) {
	m := newTestMachine(t)
	m.script(func(ctx context.Context, r request) string {
		if r.phase == runs.Analysis {
			return `<think><actions>search_code("draft")</actions></think><actions>search_definition(lookup)</actions>`
		}
		return goodModel(ctx, r)
	})
	fix := m.fix().requireExit(statusOK)
	require.Len(t, m.requests(runs.Analysis), 15)
	require.Contains(t, m.requests(runs.Analysis)[14].text(), "is repeated")
	require.Equal(t, 1, strings.Count(fix.stderr.String(), "search_"))
}
