package activities

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// CandidateInput names a trajectory's candidate.
type CandidateInput struct {
	Task
	Round int `json:"round"`
}

// Reconsider returns the memory behind a rejected candidate, with the rejection added to it.
func (a *Activities) Reconsider(ctx context.Context, in CandidateInput) (store.Ref, error) {
	return attempt(ctx, a, in.Task, func(ctx context.Context, w *work) (store.Ref, error) {
		candidate, err := w.ledger.Candidate(ctx, in.Trajectory, in.Round)
		if err != nil {
			return "", err
		}
		remembered, err := w.recall(ctx, Knowledge{Memory: candidate.Memory})
		if err != nil {
			return "", err
		}
		remembered.Learn(proposal(candidate), render("rejection.md", candidate.Judgement))
		return store.Save(ctx, w.blobs, remembered)
	})
}

func proposal(candidate runs.Candidate) string {
	return fmt.Sprintf("The hypothesis was: %s\n\nThe patch was:\n\n%s", candidate.Hypothesis, fence(text.Ends(candidate.Diff, maxProse)))
}

// ReviewInput asks for an opinion of an accepted candidate.
type ReviewInput struct {
	CandidateInput
	Call int `json:"call"`
}

// ReviewResult holds the opinion. It is nil if the reply gave no grade.
type ReviewResult struct {
	Review *runs.Review `json:"review"`
	Spent
}

// Review shows a model the crash, the code and the patch, and none of the reasoning that led to it.
func (a *Activities) Review(ctx context.Context, in ReviewInput) (ReviewResult, error) {
	return attempt(ctx, a, in.Task, func(ctx context.Context, w *work) (result ReviewResult, err error) {
		candidate, err := w.ledger.Candidate(ctx, in.Trajectory, in.Round)
		if err != nil {
			return result, err
		}
		remembered, err := w.recall(ctx, Knowledge{Memory: candidate.Memory})
		if err != nil {
			return result, err
		}
		said, err := w.ask(ctx, in.Call, question{
			kind: runs.Reviewing, model: w.synthesisModel(), system: w.system("review.md"), memory: remembered,
			render:  func() []model.Message { return []model.Message{{Role: model.User, Content: remembered.Evidence()}} },
			closing: render("submission.md", runs.Candidate{Diff: text.Ends(candidate.Diff, w.Settings.ContextTokens/2), Judgement: candidate.Judgement}),
		})
		if err != nil {
			return result, err
		}
		said.step.Summary = "the reply gave no grade"
		if candidate.Review = readReview(said.Reply); candidate.Review != nil {
			candidate.Review.Model, result.Review = w.synthesisModel(), candidate.Review
			said.step.Summary, said.step.Detail = "in a model's opinion: "+string(candidate.Review.Grade), candidate.Review.Opinion
		}
		if err := w.ledger.Propose(ctx, candidate); err != nil {
			return result, err
		}
		result.Spent, err = w.log(ctx, said.step)
		return result, err
	})
}

func readReview(reply model.Reply) *runs.Review {
	word, _ := protocol.Tag(reply.Text, "grade")
	opinion, _ := protocol.Tag(reply.Text, "opinion")
	grade := runs.Grade(strings.Replace(strings.ToLower(strings.Trim(word, "*. ")), "specialized", "specialised", 1))
	if !slices.Contains([]runs.Grade{runs.Accurate, runs.Overspecialised, runs.Incomplete, runs.Incorrect}, grade) {
		return nil
	}
	return &runs.Review{Grade: grade, Opinion: text.Clip(opinion, maxDetail)}
}
