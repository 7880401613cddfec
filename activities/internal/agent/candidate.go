package agent

import (
	"context"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
)

// propose turns a reply into a candidate, and records it. The error is a *patch.Refusal when the reply is at fault.
func (a *Agent) propose(ctx context.Context, round int, reply model.Reply, mem *memory.Memory) (runs.Candidate, error) {
	prose := func(tag string) string {
		content, _ := protocol.Tag(reply.Text, tag)
		return text.Clip(content, MaxProse)
	}
	candidate := runs.Candidate{
		Round:      round,
		Hypothesis: prose("hypothesis"), Subject: prose("subject"), Message: prose("message"), Fixes: prose("fixes"),
	}
	if reply.Defect != "" {
		return candidate, &patch.Refusal{Reason: reply.Defect}
	}
	edits, err := editsOf(reply)
	if err != nil {
		return candidate, err
	}
	noHypothesis := &patch.Refusal{Reason: "the reply has no <hypothesis>…</hypothesis>"}
	// The published method asks for the hypothesis before it tries the edits.
	if candidate.Hypothesis == "" && !a.switches.ExtraActions {
		return candidate, noHypothesis
	}
	diff, err := a.diff(ctx, edits)
	if err != nil {
		return candidate, err
	}
	if candidate.Hypothesis == "" {
		return candidate, noHypothesis
	}
	return a.enter(ctx, candidate, diff, mem)
}

// enter records a candidate that has yet to be judged.
func (a *Agent) enter(
	ctx context.Context, candidate runs.Candidate, diff []byte, mem *memory.Memory,
) (_ runs.Candidate, err error) {
	candidate.Trajectory = max(1, a.Trajectory)
	candidate.Judgement = runs.Judgement{Checks: []runs.Check{}, Concerns: []runs.Concern{}}
	candidate.Diff = text.Decode(diff)
	if candidate.Patch, err = a.Blobs.Put(ctx, diff); err != nil {
		return candidate, err
	}
	if candidate.Memory, err = store.Save(ctx, a.Blobs, mem); err != nil {
		return candidate, err
	}
	return candidate, a.Ledger.Propose(ctx, candidate)
}

// editsOf reads a reply's <patch>. The error is a *patch.Refusal.
func editsOf(reply model.Reply) ([]patch.Edit, error) {
	edits, err := protocol.Edits(reply.Text)
	if err != nil {
		return nil, &patch.Refusal{Reason: err.Error()}
	}
	return edits, nil
}

// diff turns edits into a unified diff. The error is a *patch.Refusal when they are at fault.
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

// adoptPatch makes the patch that a run was given, if any, the first candidate of its first trajectory.
func (a *Agent) adoptPatch(ctx context.Context, mem *memory.Memory) error {
	if a.Patch == "" {
		return nil
	}
	diff, err := a.Blobs.Get(ctx, a.Patch)
	if err != nil {
		return err
	}
	_, err = a.enter(ctx, runs.Candidate{Round: 1}, diff, mem)
	return err
}
