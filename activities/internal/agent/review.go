package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/activities/internal/prompts"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
)

// CandidateInput names a trajectory's candidate.
type CandidateInput struct {
	work.Task
	Round int `json:"round"`
}

// Reconsider returns the memory behind a rejected candidate, with the rejection added to it.
func (a *Agent) Reconsider(ctx context.Context, in CandidateInput) (store.Ref, error) {
	candidate, err := a.Ledger.Candidate(ctx, in.Trajectory, in.Round)
	if err != nil {
		return "", err
	}
	mem, err := a.memoryAfter(ctx, candidate, prompts.Render("rejection.md", candidate.Judgement))
	if err != nil {
		return "", err
	}
	return store.Save(ctx, a.Blobs, mem)
}

// memoryAfter returns the memory behind a candidate, with the candidate and an objection to it added.
func (a *Agent) memoryAfter(ctx context.Context, candidate runs.Candidate, objection string) (*memory.Memory, error) {
	mem, err := a.loadMemory(ctx, Knowledge{Memory: candidate.Memory})
	if err != nil {
		return nil, err
	}
	diff := prompts.Fence(text.Ends(candidate.Diff, MaxProse))
	mem.Learn(fmt.Sprintf("The hypothesis was: %s\n\nThe patch was:\n\n%s", candidate.Hypothesis, diff), objection)
	return mem, nil
}

// ReviewInput asks for an opinion of an accepted candidate.
type ReviewInput struct {
	CandidateInput
	Call int `json:"call"`
}

// ReviewResult holds the opinion, which is nil if the reply gave no grade.
type ReviewResult struct {
	Review *runs.Review `json:"review"`
	work.Spent
}

// Review shows a model the crash, the code and the patch, and none of the reasoning that led to it.
func (a *Agent) Review(ctx context.Context, in ReviewInput) (result ReviewResult, err error) {
	candidate, err := a.Ledger.Candidate(ctx, in.Trajectory, in.Round)
	if err != nil {
		return result, err
	}
	mem, err := a.loadMemory(ctx, Knowledge{Memory: candidate.Memory})
	if err != nil {
		return result, err
	}
	shown := runs.Candidate{Diff: text.Ends(candidate.Diff, a.Settings.ContextTokens/2), Judgement: candidate.Judgement}
	reply, err := a.ask(ctx, question{
		call: in.Call, kind: runs.Reviewing,
		system:  a.systemPrompt("review.md"),
		memory:  mem,
		render:  func() []model.Message { return userMessage(mem.Evidence()) },
		closing: prompts.Render("submission.md", shown),
	})
	if err != nil {
		return result, err
	}
	result.Review = ReadReview(reply.Text, a.synthesisModel())
	candidate.Review = result.Review
	if err := a.Ledger.Propose(ctx, candidate); err != nil {
		return result, err
	}
	reply.step.Summary = "the reply gave no grade"
	if result.Review != nil {
		reply.step.Summary = "in a model's opinion: " + string(result.Review.Grade)
		reply.step.Detail = result.Review.Opinion
	}
	result.Spent, err = a.recordCall(ctx, reply)
	return result, err
}

// ReadReview returns the grade and the opinion in a model's reply, or nil if it gave no grade.
func ReadReview(reply, modelName string) *runs.Review {
	word, _ := protocol.Tag(reply, "grade")
	word = strings.ToLower(strings.Trim(word, "*. "))
	grade := runs.Grade(strings.Replace(word, "specialized", "specialised", 1))
	if !slices.Contains([]runs.Grade{runs.Accurate, runs.Overspecialised, runs.Incomplete, runs.Incorrect}, grade) {
		return nil
	}
	opinion, _ := protocol.Tag(reply, "opinion")
	return &runs.Review{Model: modelName, Grade: grade, Opinion: text.Clip(opinion, work.MaxDetail)}
}
