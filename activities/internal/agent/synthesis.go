package agent

import (
	"context"
	"errors"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/prompts"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
)

// MaxProse bounds a hypothesis or a commit message.
const MaxProse = 6000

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
	work.Spent
}

// Synthesise asks for a hypothesis and a patch.
func (a *Agent) Synthesise(ctx context.Context, in SynthesiseInput) (result SynthesiseResult, err error) {
	q, err := a.synthesisQuestion(ctx, in)
	if err != nil {
		return result, err
	}
	reply, err := a.ask(ctx, q)
	if err != nil {
		return result, err
	}
	candidate, err := a.propose(ctx, in.Round, reply.Reply, q.memory)
	result.Hypothesis = text.Clip(candidate.Hypothesis, work.MaxDetail)
	result.Diff = text.Clip(candidate.Diff, MaxProse)
	reply.step.Summary = text.Line(candidate.Hypothesis, work.MaxSummary)
	reply.step.Detail = candidate.Hypothesis
	if refusal, refused := errors.AsType[*patch.Refusal](err); refused {
		reply.step.Summary = "unusable reply: " + refusal.Reason
		result.Mistake = &Mistake{Problem: text.Clip(refusal.Reason, work.MaxDetail)}
		result.Mistake.Reply, err = a.Blobs.Put(ctx, []byte(reply.Text))
	}
	if err != nil {
		return result, err
	}
	result.Spent, err = a.recordCall(ctx, reply)
	return result, err
}

func (a *Agent) synthesisQuestion(ctx context.Context, in SynthesiseInput) (question, error) {
	mem, err := a.loadMemory(ctx, in.Knowledge)
	if err != nil {
		return question{}, err
	}
	q := question{
		call: in.Call, kind: runs.Synthesis, temperature: in.Temperature,
		system:  a.systemPrompt("synthesis.md"),
		memory:  mem,
		render:  func() []model.Message { return userMessage(mem.Digest(in.Keep)) },
		closing: prompts.Render("request.md", struct{ Subjects []string }{a.recentSubjects(ctx, mem.OpenFiles())}),
	}
	if in.Mistake == nil {
		return q, nil
	}
	earlier, err := a.Blobs.Get(ctx, in.Mistake.Reply)
	if err != nil {
		return q, err
	}
	// A token is several bytes, so the earlier reply takes about a seventh of the cap at most.
	maxBytes := a.promptCap(mem) / 2
	complaint := "That reply could not be used: " + in.Mistake.Problem + ".\n\nWrite the whole reply again, corrected."
	q.followUp = []model.Message{
		{Role: model.Assistant, Content: text.Ends(string(earlier), maxBytes)},
		{Role: model.User, Content: complaint},
	}
	return q, nil
}

// recentSubjects shows the style of the project's commits. A patch is as good without them, so a failure gives none.
func (a *Agent) recentSubjects(ctx context.Context, files []string) []string {
	const maxSubjects = 8
	if !a.switches.CommitMessage || !a.switches.History || len(files) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	repo, err := a.Repository(ctx, a.Case)
	if err != nil {
		return nil
	}
	subjects, _ := mail.Subjects(ctx, repo, a.Case.Commit, files)
	return subjects[:min(len(subjects), maxSubjects)]
}

// propose turns a reply into a candidate, and records it. The error is a *patch.Refusal when the reply is at fault.
func (a *Agent) propose(ctx context.Context, round int, reply model.Reply, mem *memory.Memory) (runs.Candidate, error) {
	prose := func(tag string) string {
		content, _ := protocol.Tag(reply.Text, tag)
		return text.Clip(content, MaxProse)
	}
	candidate := runs.Candidate{
		Trajectory: a.Trajectory, Round: round,
		Hypothesis: prose("hypothesis"), Subject: prose("subject"), Message: prose("message"), Fixes: prose("fixes"),
		Judgement: runs.Judgement{Checks: []runs.Check{}, Concerns: []runs.Concern{}},
	}
	if reply.Defect != "" {
		return candidate, &patch.Refusal{Reason: reply.Defect}
	}
	edits, err := protocol.Edits(reply.Text)
	if err != nil {
		return candidate, &patch.Refusal{Reason: err.Error()}
	}
	if candidate.Hypothesis == "" {
		return candidate, &patch.Refusal{Reason: "the reply has no <hypothesis>…</hypothesis>"}
	}
	diff, err := a.diff(ctx, edits)
	if err != nil {
		return candidate, err
	}
	candidate.Diff = text.Decode(diff)
	if candidate.Patch, err = a.Blobs.Put(ctx, diff); err != nil {
		return candidate, err
	}
	if candidate.Memory, err = store.Save(ctx, a.Blobs, mem); err != nil {
		return candidate, err
	}
	return candidate, a.Ledger.Propose(ctx, candidate)
}

func (a *Agent) diff(ctx context.Context, edits []patch.Edit) ([]byte, error) {
	searcher, release, err := a.searcher(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	source := patch.Source{
		Read: func(file string) ([]byte, error) { return searcher.ReadFile(ctx, file) },
		Extents: func(file string) ([]patch.Extent, error) {
			definitions, err := searcher.Definitions(ctx, file)
			extents := make([]patch.Extent, len(definitions))
			for i, d := range definitions {
				extents[i] = patch.Extent{Name: d.Name, Start: d.Start, End: d.End}
			}
			return extents, err
		},
	}
	changes, err := source.Changes(edits)
	if err != nil {
		return nil, err
	}
	return patch.Diff(ctx, changes)
}
