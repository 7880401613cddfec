package demo

import (
	"context"
	"embed"
	"fmt"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// replies are those of two models, unedited. One repaired this crash without having seen its fix, and the other
// challenged the patch.
//
//go:embed replies/*.md
var replies embed.FS

// Recording is the model that answers one trajectory with those replies.
// It goes by the phase and the number of the call within it, so it does not mind how prompts change.
type Recording struct {
	// Ledger tells how many calls the trajectory has made, which a restart of the process must not reset.
	Ledger     runs.Ledger
	Trajectory int
}

// Complete returns the next recorded reply of the request's phase.
func (r Recording) Complete(ctx context.Context, request model.Request) (model.Reply, error) {
	earlier, err := r.Ledger.Exchanges(ctx)
	if err != nil {
		return model.Reply{}, err
	}
	number := 1
	for _, exchange := range earlier {
		if exchange.Trajectory == r.Trajectory && string(exchange.Kind) == request.Phase {
			number++
		}
	}
	var reply model.Reply
	content, err := replies.ReadFile(fmt.Sprintf("replies/%s-%d.md", request.Phase, number))
	if err != nil {
		reply.Defect = "the recording has no more replies"
	}
	reply.Text = string(content)
	reply.Usage = model.Usage{Calls: 1, Prompt: model.Size(request.Messages), Completion: model.Tokens(reply.Text)}
	return reply, nil
}
