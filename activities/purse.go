package activities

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

func researches(kind runs.Kind) bool { return kind == runs.Analysis || kind == runs.Filter }

func (w *work) prices(kind runs.Kind) model.Prices {
	s := w.Settings
	if !researches(kind) && s.SynthesisPriceInput > 0 && w.synthesisModel() != s.Model {
		return model.Prices{Input: s.SynthesisPriceInput, Cached: s.SynthesisPriceCached, Output: s.SynthesisPriceOutput}
	}
	return model.Prices{Input: s.PriceInput, Cached: s.PriceCached, Output: s.PriceOutput}
}

// priceWarnings speaks once in a run.
func (w *work) priceWarnings(call int) []string {
	s := w.Settings
	if call > 1 || w.task.Trajectory > 1 || w.synthesisModel() == s.Model || s.PriceInput+s.PriceOutput == 0 || s.SynthesisPriceInput > 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s is counted at the prices of %s; if its own differ, give --synthesis-price-input and --synthesis-price-output",
		s.SynthesisModel, s.Model)}
}

// purse returns what a trajectory's numbered call may spend. Only earlier calls count, so a rerun gets the same answer.
func (w *work) purse(ctx context.Context, call int, kind runs.Kind) (model.CallBudget, error) {
	purse := model.CallBudget{Prices: w.prices(kind), Money: math.Inf(1), MaxOutput: w.Settings.MaxOutputTokens}
	if w.Settings.MaxCost == 0 || w.Replay {
		return purse, nil
	}
	if purse.Money = w.Settings.MaxCost / float64(w.Settings.Trajectories); researches(kind) {
		purse.Money *= 1 - synthesisReserve
	}
	for earlier := 1; earlier < call; earlier++ {
		paid, err := w.ledger.Call(ctx, w.task.Trajectory, earlier, func() (runs.Exchange, error) { return runs.Exchange{}, errNotAsked })
		if err != nil && !errors.Is(err, errNotAsked) {
			return purse, err
		}
		purse.Money -= paid.Reply.Usage.Cost
	}
	return purse, nil
}

// decline answers in the model's place, for a call that the money left might not cover.
func (w *work) decline(kind runs.Kind) answer {
	w.declined = kind
	return answer{model.Reply{Defect: w.whyDeclined()}, runs.Step{Kind: kind}}
}

func (w *work) whyDeclined() string {
	why := fmt.Sprintf("the model was not asked, since one more call could pass --max-cost %g", w.Settings.MaxCost)
	if k := w.Settings.Trajectories; k > 1 {
		why += fmt.Sprintf(", which %d trajectories share", k)
	}
	return why
}
