package score

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/model"
)

// The estimate rests on these assumptions. docs/evaluation.md lists them.
const (
	// A trajectory that finds the cause soon makes fewCalls with prompts of shortPrompt tokens.
	fewCalls, shortPrompt = 5, 10_000
	replyTokens           = 700
	callTime              = 20 * time.Second
)

// Target is a kind of case, by what it takes to build and run.
type Target struct {
	// build is the time of a first build on one processor. quick and slow are those of one judgement.
	build, quick, slow time.Duration
}

// The targets. A FullKernel has a whole configuration, such as syzbot's.
var (
	Program     = Target{2 * time.Minute, 5 * time.Second, 3 * time.Minute}
	SmallKernel = Target{10 * time.Minute, 30 * time.Second, 12 * time.Minute}
	FullKernel  = Target{4 * time.Hour, 3 * time.Minute, 15 * time.Minute}
)

// Workload is what one arm may do for each case.
type Workload struct {
	Trajectories int
	// Calls, Patches, Reviews and Tokens are the most that one trajectory has. Context caps a prompt.
	Calls, Patches, Reviews, Tokens, Context int
	// SynthesisPrices are those of the calls that write or review a patch, and Prices those of all others.
	// Without Prices, the cost is not known.
	Prices, SynthesisPrices model.Prices
}

// Bound is one end of an estimate.
type Bound struct {
	Hours  float64  `json:"hours"`
	Calls  int      `json:"calls"`
	Tokens int      `json:"tokens"`
	Cost   *float64 `json:"cost"`
}

// Estimate is what an evaluation may take. Low has every trajectory end soon, and High has it use all that it may.
type Estimate struct {
	Cases int   `json:"cases"`
	Arms  int   `json:"arms"`
	Low   Bound `json:"low"`
	High  Bound `json:"high"`
}

// Forecast estimates an evaluation. Builds share the processors, and all else goes on side by side.
func Forecast(targets []Target, arms []Workload, cpus, parallel int) Estimate {
	e := Estimate{Cases: len(targets), Arms: len(arms)}
	lanes := float64(max(1, min(parallel, len(targets))))
	for _, target := range targets {
		build := target.build.Hours() / float64(cpus)
		e.Low.Hours, e.High.Hours = e.Low.Hours+build, e.High.Hours+build
		for _, arm := range arms {
			e.Low.add(arm, min(fewCalls, arm.Calls), min(shortPrompt, arm.Context), min(1, arm.Patches), target.quick, lanes)
			e.High.add(arm, arm.Calls, arm.Context, arm.Patches, target.slow, lanes)
		}
	}
	return e
}

// add counts one case in one arm. Its trajectories ask at once, but take turns at the build tree.
func (b *Bound) add(arm Workload, calls, prompt, patches int, judging time.Duration, lanes float64) {
	calls = min(calls, arm.Tokens/(prompt+replyTokens)+1)
	took := time.Duration(calls)*callTime + time.Duration(1+arm.Trajectories*patches)*judging
	synthesisCalls := arm.Trajectories * min(calls, patches+arm.Reviews)
	calls *= arm.Trajectories
	b.Hours, b.Calls, b.Tokens = b.Hours+took.Hours()/lanes, b.Calls+calls, b.Tokens+calls*(prompt+replyTokens)
	if arm.Prices.Input+arm.Prices.Output > 0 {
		if b.Cost == nil {
			b.Cost = new(float64)
		}
		call := model.Usage{Prompt: prompt, Completion: replyTokens}
		*b.Cost += float64(calls-synthesisCalls) * arm.Prices.Cost(call)
		*b.Cost += float64(synthesisCalls) * arm.SynthesisPrices.Cost(call)
	}
}

func (e Estimate) String() string {
	span := func(hours float64) string {
		switch {
		case hours < 2:
			return fmt.Sprintf("%.0f min", max(1, hours*60))
		case hours < 72:
			return fmt.Sprintf("%.0f hours", hours)
		}
		return fmt.Sprintf("%.0f days", hours/24)
	}
	said := "Time:   " + strings.Join(slices.Compact([]string{span(e.Low.Hours), span(e.High.Hours)}), " to ")
	if e.High.Calls == 0 {
		return said
	}
	said += fmt.Sprintf("\nTokens: %s to %s, in %s to %s model calls",
		Whole(float64(e.Low.Tokens)), Whole(float64(e.High.Tokens)), Whole(float64(e.Low.Calls)), Whole(float64(e.High.Calls)))
	if e.Low.Cost == nil {
		return said + "\nCost:   not known without --price-input and --price-output"
	}
	return said + fmt.Sprintf("\nCost:   %s to %s, before the provider's cache and without grading", Money(*e.Low.Cost), Money(*e.High.Cost))
}
