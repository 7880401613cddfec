package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/demo"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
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
	kind        runs.Kind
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
	step runs.Step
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
	purse, err := w.purse(ctx, call, q.kind)
	if err != nil {
		return answer{}, err
	}
	_, covered := purse.Fit(request)
	if most := purse.MostPrompt(); !covered && q.kind == runs.Synthesis && most >= minCap {
		shorter, more := q.fit(most) // a patch from less is worth more than research with no patch
		request, covered = purse.Fit(shorter)
		dropped = append(dropped, more...)
	}
	if !covered {
		return w.decline(q.kind), nil
	}
	exchange, err := w.ledger.Call(ctx, w.task.Trajectory, call, func() (runs.Exchange, error) {
		exchange, err := w.cutUntilTaken(ctx, q, request, limit, purse)
		exchange.Call = call
		return exchange, err
	})
	if err != nil {
		return answer{}, err
	}
	step := runs.Step{Kind: q.kind, Call: call, Usage: exchange.Reply.Usage, Warnings: append(exchange.Reply.Warnings, w.priceWarnings(call)...)}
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

// cutUntilTaken sends a request, and a shorter one each time that the model finds it too long.
func (w *work) cutUntilTaken(ctx context.Context, q question, request model.Request, limit int, purse model.CallBudget) (runs.Exchange, error) {
	for {
		request, _ = purse.Fit(request)
		request.ReasoningEffort = w.Settings.ReasoningEffort
		exchange, err := w.exchange(ctx, q.kind, request)
		if !errors.Is(err, model.ErrTooLong) {
			exchange.Cap = limit
			return exchange, err
		}
		if limit = min(limit, model.Size(request.Messages)) * 2 / 3; limit < minCap {
			return exchange, fault.Setup("%v, even when cut to a few thousand tokens; choose a --model with a longer context", err)
		}
		request, _ = q.fit(limit)
	}
}

// client returns the client that the run's calls go to: that of its profile, as this worker's settings file has it, or else the worker's own.
// A run names no address and no variable, so it cannot send a worker's key anywhere.
func (w *work) client() (*model.Client, error) {
	name := w.Settings.ModelProfile
	if w.model == nil {
		return nil, fault.Setup("the worker has no key for a model; start it with OPENAI_API_KEY or OPENAI_BASE_URL set, or with --model-profile")
	} else if name == "" {
		return w.model, nil
	}
	return w.model.Named(name, func() (model.Endpoint, error) {
		file, err := config.ModelProfiles()
		if err != nil {
			return model.Endpoint{}, err
		}
		return file.Endpoint(name)
	})
}

func (w *work) exchange(ctx context.Context, kind runs.Kind, request model.Request) (runs.Exchange, error) {
	exchange := runs.Exchange{Trajectory: w.task.Trajectory, Kind: kind}
	var err error
	if exchange.Request, err = store.Save(ctx, w.blobs, request); err != nil {
		return exchange, err
	}
	if w.Replay {
		request.Phase = string(kind)
		exchange.Reply, err = demo.Recording{Ledger: w.ledger, Trajectory: w.task.Trajectory}.Complete(ctx, request)
		return exchange, err
	}
	client, err := w.client()
	if err != nil {
		return exchange, err
	}
	ctx, cancel := context.WithTimeout(ctx, w.Settings.ModelTimeout)
	defer cancel()
	exchange.Reply, err = client.Complete(ctx, request)
	exchange.Reply.Usage.Cost = w.prices(kind).Cost(exchange.Reply.Usage)
	return exchange, err
}
