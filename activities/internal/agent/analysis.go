package agent

import (
	"context"
	"errors"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
)

// AnalyseInput asks for one step of research.
type AnalyseInput struct {
	Turn
	// CallsLeft counts the calls that may follow this one.
	CallsLeft int `json:"calls_left"`
	// Round is that of the candidate which the research is for. If it is zero, a reply's patch is not taken.
	Round int `json:"round,omitempty"`
	// MayStand means that the round before has an accepted patch, which its author may stand by.
	MayStand bool `json:"may_stand,omitempty"`
	// Cause holds the answer of a bisection, which the model has yet to hear.
	Cause store.Ref `json:"cause,omitempty"`
}

// AnalyseResult is what the model wants done next.
type AnalyseResult struct {
	Reasoning string `json:"reasoning"`
	// Searches are the actions whose results are not in view already.
	Searches []protocol.Action `json:"searches,omitempty"`
	// Experiments refer to the reply's scripts.
	Experiments []store.Ref `json:"experiments,omitempty"`
	Done        bool        `json:"done,omitempty"`
	// Malformed says why nothing in the reply could be acted on.
	Malformed string    `json:"malformed,omitempty"`
	Memory    store.Ref `json:"memory"`
	// Open lists the files with an open definition, near which results come first.
	Open []string `json:"open,omitempty"`
	// Diff is set if the reply held the round's patch, whose candidate is now in the ledger.
	Diff       string `json:"diff,omitempty"`
	Hypothesis string `json:"hypothesis,omitempty"`
	// Stands means that the author will write no other patch than the last.
	Stands bool `json:"stands,omitempty"`
	work.Spent
}

// Analyse makes one model call of the reason-and-act loop.
func (a *Agent) Analyse(ctx context.Context, in AnalyseInput) (result AnalyseResult, err error) {
	mem, err := a.loadMemory(ctx, in.Knowledge)
	if err != nil {
		return result, err
	}
	if in.Cause != "" {
		cause, err := a.Blobs.Get(ctx, in.Cause)
		if err != nil {
			return result, err
		}
		mem.Tell("bisect", string(cause))
	}
	reply, err := a.ask(ctx, question{
		call: in.Call, kind: runs.Analysis, temperature: a.Settings.Temperature,
		system: a.researchPrompt(), memory: mem, render: mem.Conversation,
	})
	if err != nil {
		return result, err
	}
	if !reply.declined {
		if result, err = a.followResearcher(ctx, in, mem, reply.Reply); err != nil {
			return result, err
		}
		if !result.Done && in.CallsLeft > 0 && in.CallsLeft <= fewCalls {
			mem.Remark("Replies left: %d.", in.CallsLeft)
		}
	}
	if result.Memory, err = store.Save(ctx, a.Blobs, mem); err != nil {
		return result, err
	}
	reply.describe(result)
	result.Spent, err = a.recordCall(ctx, reply)
	return result, err
}

// followResearcher notes a reply in the memory, and does what it asks as far as that needs no other activity.
func (a *Agent) followResearcher(
	ctx context.Context, in AnalyseInput, mem *memory.Memory, reply model.Reply,
) (result AnalyseResult, err error) {
	if in.MayStand && has(reply, "stand") && !has(reply, "patch") {
		return a.stand(ctx, in.Round-1, reply)
	}
	if !a.switches.ExtraActions {
		return a.act(mem, reply), nil
	}
	result = a.act(mem, reply, "run")
	hasPatch := has(reply, "patch")
	if result.Done && hasPatch && a.switches.OneConversation && in.Round > 0 {
		return a.takePatch(ctx, in.Round, mem, reply)
	}
	var draft experiment
	if hasPatch && has(reply, "run") {
		draft.Patch, err = a.storeDraft(ctx, reply)
		if refusal, refused := errors.AsType[*patch.Refusal](err); refused {
			mem.Remark("Not run, since the draft could not be used: %s.", text.Clip(refusal.Reason, work.MaxDetail))
			return result, nil
		}
		if err != nil {
			return result, err
		}
	} else if hasPatch && !result.Done {
		mem.Remark("The patch was not taken, since the reply does not say done.")
	}
	result.Experiments, err = a.planExperiments(ctx, mem, reply, draft)
	return result, err
}

func (a *Agent) storeDraft(ctx context.Context, reply model.Reply) (store.Ref, error) {
	edits, err := editsOf(reply)
	if err != nil {
		return "", err
	}
	diff, err := a.diff(ctx, edits)
	if err != nil {
		return "", err
	}
	return a.Blobs.Put(ctx, diff)
}

// takePatch ends the research with the reply's patch. If that cannot be used, the research goes on.
func (a *Agent) takePatch(
	ctx context.Context, round int, mem *memory.Memory, reply model.Reply,
) (result AnalyseResult, err error) {
	mem.Propose()
	candidate, err := a.propose(ctx, round, reply, mem)
	result.Hypothesis = text.Clip(candidate.Hypothesis, work.MaxDetail)
	result.Reasoning = result.Hypothesis
	if refusal, refused := errors.AsType[*patch.Refusal](err); refused {
		result.Malformed = text.Clip(refusal.Reason, work.MaxDetail)
		mem.Remark("%s", complaint(result.Malformed))
		return result, nil
	}
	result.Done = true
	result.Diff = text.Clip(candidate.Diff, MaxProse)
	return result, err
}

// stand records why the author keeps the patch of a round.
func (a *Agent) stand(ctx context.Context, round int, reply model.Reply) (result AnalyseResult, err error) {
	candidate, err := a.Ledger.Candidate(ctx, a.Trajectory, round)
	if err != nil {
		return result, err
	}
	defence, _ := protocol.Tag(reply.Text, "stand")
	candidate.Defence = text.Clip(defence, work.MaxDetail)
	result.Reasoning = "The author stands by the patch. " + candidate.Defence
	result.Done = true
	result.Stands = true
	return result, a.Ledger.Propose(ctx, candidate)
}
