package agent

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// synthesisReserve is the part of a trajectory's money that no call of research can touch, however long its reply.
const synthesisReserve = 0.25

var errNotAsked = errors.New("the call was never made")

// callBudget returns what a call may spend. Only earlier calls count, so a second attempt gets the same answer.
func (a *Agent) callBudget(ctx context.Context, q question) (model.CallBudget, error) {
	budget := model.CallBudget{Money: math.Inf(1), MaxOutput: a.Settings.MaxOutputTokens}
	if a.Replay {
		return budget, nil
	}
	budget.Prices = a.Settings.SynthesisPrices()
	if isResearch(q.kind) {
		budget.Prices = a.Settings.ResearchPrices()
	}
	if a.Settings.MaxCost == 0 {
		return budget, nil
	}
	budget.Money = a.Settings.MaxCost / float64(a.Settings.Trajectories)
	if isResearch(q.kind) {
		budget.Money *= 1 - synthesisReserve
	}
	neverAsk := func() (runs.Exchange, error) { return runs.Exchange{}, errNotAsked }
	for earlier := 1; earlier < q.call; earlier++ {
		paid, err := a.Ledger.Call(ctx, a.Trajectory, earlier, neverAsk)
		if err != nil && !errors.Is(err, errNotAsked) {
			return budget, err
		}
		budget.Money -= paid.Reply.Usage.Cost
	}
	return budget, nil
}

// decline answers in the model's place, for a call that the money left might not cover.
func (a *Agent) decline(kind runs.Kind) answer {
	why := fmt.Sprintf("the model was not asked, since one more call could pass --max-cost %g", a.Settings.MaxCost)
	if a.Settings.Trajectories > 1 {
		why += fmt.Sprintf(", which %d trajectories share", a.Settings.Trajectories)
	}
	return answer{Reply: model.Reply{Defect: why}, step: runs.Step{Kind: kind}, declined: true}
}

// priceWarnings says, at the first call of a run, that the synthesis model has no prices of its own.
func (a *Agent) priceWarnings(call int) []string {
	s := a.Settings
	first := call == 1 && a.Trajectory <= 1
	unpriced := a.synthesisModel() != s.Model && s.PriceInput+s.PriceOutput > 0 && s.SynthesisPriceInput == 0
	if !first || !unpriced {
		return nil
	}
	return []string{fmt.Sprintf("%s is counted at the prices of %s; if its own differ, "+
		"give --synthesis-price-input and --synthesis-price-output", s.SynthesisModel, s.Model)}
}
