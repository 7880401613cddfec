package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/demo"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
)

// minCap is the smallest prompt that still holds the instructions and something of the crash.
const minCap = 2000

// question is a model call whose prompt is still to be fitted to the cap.
type question struct {
	// call is the number of the call within its trajectory.
	call        int
	kind        runs.Kind
	temperature float32
	system      string
	memory      *memory.Memory
	// render shows the memory, ending with a message of the user's.
	render func() []model.Message
	// closing is added to that last message, and followUp comes after it.
	closing  string
	followUp []model.Message
}

// answer is a model's reply, and the start of its step's record.
type answer struct {
	model.Reply
	step runs.Step
	// declined means that the call was not made, for lack of money. The reply's defect says so.
	declined bool
}

// describe words the step of a reply that is part of a conversation.
func (reply *answer) describe(plan AnalyseResult) {
	reply.step.Summary = text.Line(plan.Reasoning, work.MaxSummary)
	reply.step.Detail = plan.Reasoning
	if plan.Malformed != "" {
		reply.step.Summary = "unusable reply: " + plan.Malformed
	}
}

// userMessage returns a conversation of one message.
func userMessage(content string) []model.Message {
	return []model.Message{{Role: model.User, Content: content}}
}

// fit compacts the memory as far as a cap needs. It returns the request, and the actions that were dropped for it.
func (a *Agent) fit(q question, limit int) (model.Request, []string) {
	system := []model.Message{{Role: model.System, Content: q.system}}
	fixed := slices.Concat(system, userMessage(q.closing), q.followUp)
	dropped := q.memory.Compact(limit - model.Size(fixed))
	body := q.render()
	body[len(body)-1].Content += q.closing
	request := model.Request{
		Model: a.Settings.Model, Temperature: q.temperature, Phase: string(q.kind),
		Messages: slices.Concat(system, body, q.followUp),
		CacheKey: fmt.Sprintf("%s/%d", a.Ledger.ID, a.Trajectory),
	}
	if !isResearch(q.kind) {
		request.Model = a.synthesisModel()
	}
	return request, dropped
}

// isResearch reports whether a kind of call goes to the model that researches.
func isResearch(kind runs.Kind) bool { return kind == runs.Analysis || kind == runs.Filter }

// synthesisModel names the model that writes and challenges patches.
func (a *Agent) synthesisModel() string { return cmp.Or(a.Settings.SynthesisModel, a.Settings.Model) }

// promptCap returns the most tokens that a prompt may have.
func (a *Agent) promptCap(mem *memory.Memory) int { return cmp.Or(mem.Cap, a.Settings.ContextTokens) }

// ask makes a trajectory's numbered model call, or returns the reply that the call had before.
func (a *Agent) ask(ctx context.Context, q question) (answer, error) {
	budget, err := a.callBudget(ctx, q)
	if err != nil {
		return answer{}, err
	}
	limit := a.promptCap(q.memory)
	request, dropped := a.fit(q, limit)
	_, affordable := budget.Fit(request)
	if !affordable && q.kind == runs.Synthesis && budget.MaxPrompt() >= minCap {
		// A patch from a shorter prompt is worth more than research with no patch.
		var more []string
		request, more = a.fit(q, budget.MaxPrompt())
		dropped = append(dropped, more...)
		_, affordable = budget.Fit(request)
	}
	if !affordable {
		return a.decline(q.kind), nil
	}
	exchange, err := a.Ledger.Call(ctx, a.Trajectory, q.call, func() (runs.Exchange, error) {
		return a.send(ctx, q, request, budget)
	})
	if err != nil {
		return answer{}, err
	}

	warnings := slices.Concat(exchange.Reply.Warnings, a.priceWarnings(q.call))
	if len(dropped) > 0 {
		warning := fmt.Sprint("dropped from memory to make room: ", dropped)
		warnings = append(warnings, text.Line(warning, work.MaxDetail))
	}
	if exchange.Cap < limit {
		q.memory.Cap = exchange.Cap
		// A stored reply did not go through send, so the memory may not have been cut yet.
		a.fit(q, exchange.Cap)
		warnings = append(warnings,
			fmt.Sprintf("the model refused a longer prompt, so prompts are now cut to %d tokens", exchange.Cap))
	}
	step := runs.Step{Kind: q.kind, Call: q.call, Usage: exchange.Reply.Usage, Warnings: warnings}
	return answer{Reply: exchange.Reply, step: step}, nil
}

// send makes the call, and makes it again with a shorter prompt each time that the model finds it too long.
func (a *Agent) send(
	ctx context.Context, q question, request model.Request, budget model.CallBudget,
) (runs.Exchange, error) {
	to, err := a.model()
	if err != nil {
		return runs.Exchange{}, err
	}
	limit := a.promptCap(q.memory)
	for {
		request, _ = budget.Fit(request)
		exchange, err := a.Exchange(ctx, to, a.Settings, request)
		if !errors.Is(err, model.ErrTooLong) {
			exchange.Trajectory = a.Trajectory
			exchange.Call = q.call
			exchange.Kind = q.kind
			exchange.Cap = limit
			exchange.Reply.Usage.Cost = budget.Cost(exchange.Reply.Usage)
			return exchange, a.DoubtAddress(ctx, err)
		}
		limit = min(limit, model.Size(request.Messages)) * 2 / 3
		if limit < minCap {
			return exchange, fault.Pause(fault.Setup(
				"%v, even when cut to a few thousand tokens; choose a --model with a longer context", err))
		}
		request, _ = a.fit(q, limit)
	}
}

func (a *Agent) model() (model.Model, error) {
	if a.Replay {
		return demo.Recording{Ledger: a.Ledger, Trajectory: a.Trajectory}, nil
	}
	return a.Model(a.Settings)
}

// recordCall records the step of a model call, and returns what it spent.
func (a *Agent) recordCall(ctx context.Context, reply answer) (work.Spent, error) {
	if !reply.declined {
		return a.Record(ctx, reply.step)
	}
	reply.step.Summary = reply.Defect
	spent, err := a.Record(ctx, reply.step)
	spent.Declined = reply.step.Kind
	return spent, err
}
