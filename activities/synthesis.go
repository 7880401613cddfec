package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
)

const (
	// Findings under filterFloor tokens cost less to keep than a call to filter them does.
	filterFloor = 2000
	// maxProse bounds a hypothesis or a commit message.
	maxProse = 6000
)

// FilterResult names the entries of the memory that bear on the crash.
type FilterResult struct {
	// Keep is nil when all are kept.
	Keep   []int     `json:"keep,omitempty"`
	Memory store.Ref `json:"memory"`
	Spent
}

// Filter asks the researcher which of its findings the patch's author needs.
func (a *Activities) Filter(ctx context.Context, in Turn) (FilterResult, error) {
	return attempt(ctx, a, in.Task, func(ctx context.Context, w *work) (result FilterResult, err error) {
		remembered, err := w.recall(ctx, in.Knowledge)
		if err != nil {
			return result, err
		}
		if size := remembered.Findings(); size >= filterFloor || size > 0 && w.Settings.Paper() {
			// The question extends the analysis, so that the provider's cache holds all the rest.
			said, err := w.ask(ctx, in.Call, question{
				kind: runs.Filter, model: w.Settings.Model, system: w.system("analysis.md"),
				memory: remembered, render: remembered.Conversation, closing: "\n" + render("filter.md", struct{}{}),
			})
			if err != nil {
				return result, err
			}
			result.Keep, said.step.Summary = protocol.Kept(said.Text), "kept every result"
			if result.Keep != nil {
				said.step.Summary = fmt.Sprintf("kept results %v of %d", result.Keep, remembered.Entries)
			}
			if result.Spent, err = w.log(ctx, said.step); err != nil {
				return result, err
			}
		}
		result.Memory, err = store.Save(ctx, w.blobs, remembered)
		return result, err
	})
}

// SynthesiseInput asks for one try at a patch.
type SynthesiseInput struct {
	Turn
	Round       int     `json:"round"`
	Keep        []int   `json:"keep,omitempty"`
	Temperature float32 `json:"temperature"`
	// Mistake is the try before this one, if there was one.
	Mistake *Mistake `json:"mistake,omitempty"`
}

// Mistake is a reply that gave no patch.
type Mistake struct {
	Problem string    `json:"problem"`
	Reply   store.Ref `json:"reply"`
}

// SynthesiseResult has either a diff, whose candidate is now in the ledger, or a mistake.
type SynthesiseResult struct {
	Hypothesis string   `json:"hypothesis"`
	Diff       string   `json:"diff,omitempty"`
	Mistake    *Mistake `json:"mistake,omitempty"`
	Spent
}

// Synthesise asks for a hypothesis and a patch.
func (a *Activities) Synthesise(ctx context.Context, in SynthesiseInput) (SynthesiseResult, error) {
	return attempt(ctx, a, in.Task, func(ctx context.Context, w *work) (result SynthesiseResult, err error) {
		remembered, err := w.recall(ctx, in.Knowledge)
		if err != nil {
			return result, err
		}
		q, err := w.synthesisQuestion(ctx, in, remembered)
		if err != nil {
			return result, err
		}
		said, err := w.ask(ctx, in.Call, q)
		if err != nil {
			return result, err
		}
		candidate, err := w.propose(ctx, in.Round, said.Reply, remembered)
		result.Hypothesis, result.Diff = text.Clip(candidate.Hypothesis, maxDetail), text.Clip(candidate.Diff, maxProse)
		said.step.Summary, said.step.Detail = text.Line(candidate.Hypothesis, maxSummary), candidate.Hypothesis
		if refusal, ok := errors.AsType[*patch.Refusal](err); ok {
			result.Mistake, said.step.Summary = &Mistake{Problem: text.Clip(refusal.Reason, maxDetail)}, "unusable reply: "+refusal.Reason
			result.Mistake.Reply, err = w.blobs.Put(ctx, []byte(said.Text))
		}
		if err != nil {
			return result, err
		}
		result.Spent, err = w.log(ctx, said.step)
		return result, err
	})
}

func (w *work) synthesisModel() string { return cmp.Or(w.Settings.SynthesisModel, w.Settings.Model) }

func (w *work) synthesisQuestion(ctx context.Context, in SynthesiseInput, remembered *memory.Memory) (question, error) {
	q := question{
		kind: runs.Synthesis, model: w.synthesisModel(), temperature: in.Temperature, system: w.system("synthesis.md"), memory: remembered,
		render: func() []model.Message {
			return []model.Message{{Role: model.User, Content: remembered.Digest(in.Keep)}}
		},
		closing: render("request.md", struct{ Subjects []string }{w.subjects(ctx, remembered.OpenFiles())}),
	}
	if in.Mistake == nil {
		return q, nil
	}
	earlier, err := w.blobs.Get(ctx, in.Mistake.Reply)
	q.after = []model.Message{
		// As many bytes as half the cap has tokens come to about a seventh of the cap.
		{Role: model.Assistant, Content: text.Ends(string(earlier), cmp.Or(remembered.Cap, w.Settings.ContextTokens)/2)},
		{Role: model.User, Content: fmt.Sprintf("That reply could not be used: %s.\n\nWrite the whole reply again, corrected.", in.Mistake.Problem)},
	}
	return q, err
}

// subjects shows the style of the project's commits. A patch is as good without them, so failure gives none.
func (w *work) subjects(ctx context.Context, files []string) []string {
	if w.Settings.Paper() || w.Settings.NoCommitSearch || len(files) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	repo, err := w.Case.Repository(ctx, w.state)
	if err != nil {
		return nil
	}
	subjects, _ := mail.Subjects(ctx, repo, w.Case.Commit, files)
	return subjects[:min(len(subjects), 8)]
}

// propose turns a reply into a candidate, and records it. The error is a *patch.Refusal when the reply is at fault.
func (w *work) propose(ctx context.Context, round int, reply model.Reply, remembered *memory.Memory) (runs.Candidate, error) {
	prose := func(tag string) string {
		content, _ := protocol.Tag(reply.Text, tag)
		return text.Clip(content, maxProse)
	}
	candidate := runs.Candidate{
		Trajectory: w.task.Trajectory, Round: round, Judgement: runs.Judgement{Checks: []runs.Check{}, Concerns: []runs.Concern{}},
		Hypothesis: prose("hypothesis"), Subject: prose("subject"), Message: prose("message"), Fixes: prose("fixes"),
	}
	edits, err := protocol.Edits(reply.Text)
	switch {
	case reply.Defect != "":
		return candidate, &patch.Refusal{Reason: reply.Defect}
	case err != nil:
		return candidate, &patch.Refusal{Reason: err.Error()}
	case candidate.Hypothesis == "":
		return candidate, &patch.Refusal{Reason: "the reply has no <hypothesis>…</hypothesis>"}
	}
	diff, err := w.diff(ctx, edits)
	if err != nil {
		return candidate, err
	}
	candidate.Diff = text.Decode(diff)
	if candidate.Patch, err = w.blobs.Put(ctx, diff); err != nil {
		return candidate, err
	}
	if candidate.Memory, err = store.Save(ctx, w.blobs, remembered); err != nil {
		return candidate, err
	}
	return candidate, w.ledger.Propose(ctx, candidate)
}

func (w *work) diff(ctx context.Context, edits []patch.Edit) ([]byte, error) {
	searcher, release, err := w.searcher(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	changes, err := patch.Source{
		Read: func(file string) ([]byte, error) { return searcher.ReadFile(ctx, file) },
		Extents: func(file string) ([]patch.Extent, error) {
			definitions, err := searcher.Definitions(ctx, file)
			extents := make([]patch.Extent, len(definitions))
			for i, d := range definitions {
				extents[i] = patch.Extent{Name: d.Name, Start: d.Start, End: d.End}
			}
			return extents, err
		},
	}.Changes(edits)
	if err != nil {
		return nil, err
	}
	return patch.Diff(ctx, changes)
}
