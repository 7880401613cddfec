package conclusion

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func withoutAPatch(trajectories ...runs.Trajectory) runs.Result {
	for i := range trajectories {
		trajectories[i].Number = i + 1
	}
	return runs.Result{Run: "k3x7", Outcome: runs.OutcomeNoPatch, Trajectories: trajectories}
}

func commands(advice *runs.Advice) []string {
	var all []string
	for _, next := range advice.Next {
		all = append(all, strings.TrimPrefix(next.Command, "code-researcher "))
	}
	return all
}

func TestEachBudgetThatRanOutIsNamedAndDoubled(t *testing.T) {
	result := withoutAPatch(
		runs.Trajectory{Ending: runs.OutOfTokens}, runs.Trajectory{Ending: runs.OutOfTime},
		runs.Trajectory{Ending: runs.OutOfTokens}, runs.Trajectory{Ending: runs.OutOfMoney, Detail: "no patch\nblock"})
	result.Usage.Prompt = 3000
	settings := config.Settings{Trajectories: 4, MaxTokens: 2500, MaxCost: 0.35, MaxTime: time.Minute}
	advice := advise(result, settings, nil)
	require.Equal(t, []string{
		"Trajectories 1 and 3 ran out of tokens: the budget was 2,500, shared among 4 trajectories.",
		"Trajectory 2 ran out of time: a trajectory may work for 1m0s.",
		"Trajectory 4 ran out of money: the budget was 0.35, shared among 4 trajectories. " +
			"The last problem: no patch block.",
	}, advice.Reasons)
	require.Nil(t, advice.Reply)
	require.Equal(t, []string{"resume k3x7 --max-tokens 6000 --max-cost 0.7 --max-time 2m0s"}, commands(advice))
}

func TestARejectionIsToldInTheValidatorsWords(t *testing.T) {
	result := withoutAPatch(runs.Trajectory{Ending: runs.PatchRejected, Detail: string(runs.BuildFails)})
	result.Candidates = []runs.Candidate{
		{Trajectory: 1, Round: 1, Judgement: runs.Judgement{Verdict: runs.TestsFail, Summary: "The tests fail."}},
		{Trajectory: 1, Round: 2, Judgement: runs.Judgement{Verdict: runs.BuildFails, Summary: "It does not build."}},
	}
	advice := advise(result, config.Defaults(), nil)
	require.Equal(t,
		[]string{"Trajectory 1 ended with a patch that the validator did not accept. It does not build."},
		advice.Reasons)
	require.Equal(t, []string{"revise k3x7 --comment TEXT", "fix CASE --hint TEXT"}, commands(advice))

	result.Outcome = runs.OutcomeAccepted
	require.Nil(t, advise(result, config.Defaults(), nil))
}

func TestTheLastReplyIsClippedAndCanBeShownWhole(t *testing.T) {
	long := "I begin. " + strings.Repeat("hm ", maxReply) + "I give up."
	exchanges := []runs.Exchange{
		{Trajectory: 1, Call: 1}, {Trajectory: 2, Call: 1}, {Trajectory: 2, Call: 2, Reply: model.Reply{Text: long}},
	}
	noPatch := runs.Trajectory{Ending: runs.NoPatch}
	advice := advise(withoutAPatch(noPatch, noPatch), config.Defaults(), exchanges)
	require.Regexp(t, `(?s)^I begin.*bytes left out.*I give up\.$`, advice.Reply.Text)
	require.Equal(t,
		[]string{"fix CASE --hint TEXT", "fix CASE --model NAME", "show k3x7 --trajectory 2 --step 2"},
		commands(advice))
}
