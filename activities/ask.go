package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/code-researcher/code-researcher/internal/demo"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/ledger"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/record"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
)

// minCap is the smallest prompt that still holds the instructions and something of the crash.
const minCap = 2000

// Turn is one model call of a trajectory.
type Turn struct {
	Task
	// Call counts the trajectory's model calls from 1.
	Call      int       `json:"call"`
	Knowledge Knowledge `json:"knowledge"`
}

// Knowledge is a memory, and the results of searches that have yet to be added to it.
type Knowledge struct {
	Memory  store.Ref   `json:"memory"`
	Results []store.Ref `json:"results,omitempty"`
}

// question is a model call whose prompt is still to be fitted to the cap.
type question struct {
	kind        record.Kind
	model       string
	temperature float32
	system      string
	memory      *memory.Memory
	// render shows the memory, ending with a message of the user's. closing is added to that message, and after follows it.
	render  func() []model.Message
	closing string
	after   []model.Message
}

// answer is a model's reply, and the start of its step's record.
type answer struct {
	model.Reply
	step record.Step
}

// recall loads a memory and adds the waiting results to it.
func (w *work) recall(ctx context.Context, known Knowledge) (*memory.Memory, error) {
	remembered, err := store.Load[memory.Memory](ctx, w.blobs, known.Memory)
	if err != nil {
		return nil, err
	}
	for _, ref := range known.Results {
		found, err := store.Load[[]finding](ctx, w.blobs, ref)
		if err != nil {
			return nil, err
		}
		for _, f := range found {
			remembered.Add(f.Action, f.Result, f.Definition)
		}
	}
	return &remembered, nil
}

// fit compacts the memory as far as a cap needs, and returns the request and the actions that were dropped for it.
func (q question) fit(limit int) (model.Request, []string) {
	system := model.Message{Role: model.System, Content: q.system}
	dropped := q.memory.Compact(limit - model.Size(append([]model.Message{system, {Content: q.closing}}, q.after...)))
	body := q.render()
	body[len(body)-1].Content += q.closing
	return model.Request{Model: q.model, Temperature: q.temperature, Messages: slices.Concat([]model.Message{system}, body, q.after)}, dropped
}

// ask makes a trajectory's numbered model call, or returns the reply that it had before.
func (w *work) ask(ctx context.Context, call int, q question) (answer, error) {
	limit := cmp.Or(q.memory.Cap, w.Settings.ContextTokens)
	request, dropped := q.fit(limit)
	exchange, err := w.ledger.Call(ctx, w.task.Trajectory, call, func() (ledger.Exchange, error) {
		for {
			exchange, err := w.exchange(ctx, q.kind, request)
			if !errors.Is(err, model.ErrTooLong) {
				exchange.Call, exchange.Cap = call, limit
				return exchange, err
			}
			if limit = min(limit, model.Size(request.Messages)) * 2 / 3; limit < minCap {
				return exchange, fault.Setup("%v, even when cut to a few thousand tokens; choose a --model with a longer context", err)
			}
			request, _ = q.fit(limit)
		}
	})
	if err != nil {
		return answer{}, err
	}
	step := record.Step{Kind: q.kind, Call: call, Usage: exchange.Reply.Usage, Warnings: exchange.Reply.Warnings}
	if len(dropped) > 0 {
		step.Warnings = append(step.Warnings, text.Line(fmt.Sprint("dropped from memory to make room: ", dropped), maxDetail))
	}
	if exchange.Cap < cmp.Or(q.memory.Cap, w.Settings.ContextTokens) {
		q.memory.Cap = exchange.Cap
		q.fit(exchange.Cap)
		step.Warnings = append(step.Warnings, fmt.Sprintf("the model refused a longer prompt, so prompts are now cut to %d tokens", exchange.Cap))
	}
	return answer{exchange.Reply, step}, nil
}

func (w *work) exchange(ctx context.Context, kind record.Kind, request model.Request) (ledger.Exchange, error) {
	exchange := ledger.Exchange{Trajectory: w.task.Trajectory, Kind: kind}
	var err error
	if exchange.Request, err = store.Save(ctx, w.blobs, request); err != nil {
		return exchange, err
	}
	if w.Replay {
		exchange.Reply, err = w.replay(ctx, kind, request)
		return exchange, err
	} else if w.model == nil {
		return exchange, fault.Setup("the worker has no key for a model; start it with OPENAI_API_KEY or OPENAI_BASE_URL set")
	}
	ctx, cancel := context.WithTimeout(ctx, w.Settings.ModelTimeout)
	defer cancel()
	exchange.Reply, err = w.model.Complete(ctx, request)
	exchange.Reply.Usage.Cost = w.Settings.Cost(exchange.Reply.Usage)
	return exchange, err
}

// replay goes by the phase and the number of the call within it, so it does not mind how prompts change.
func (w *work) replay(ctx context.Context, kind record.Kind, request model.Request) (model.Reply, error) {
	earlier, err := w.ledger.Exchanges(ctx)
	earlier = slices.DeleteFunc(earlier, func(e ledger.Exchange) bool { return e.Trajectory != w.task.Trajectory || e.Kind != kind })
	said, recorded := demo.Reply(kind, len(earlier)+1)
	reply := model.Reply{Text: said, Usage: record.Usage{Calls: 1, Prompt: model.Size(request.Messages), Completion: model.Tokens(said)}}
	if !recorded {
		reply.Defect = "the recording has no more replies"
	}
	return reply, err
}
