package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/activities/internal/prompts"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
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
type Mistake = runs.Mistake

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
	if a.continues(in, q.memory) {
		q.memory.Note(text.Ends(reply.Text, maxNotes))
		q.memory.Propose()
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

// continues reports whether the patch is asked for at the end of the research's own conversation.
func (a *Agent) continues(in SynthesiseInput, mem *memory.Memory) bool {
	return a.switches.OneConversation && in.Keep == nil && len(mem.Steps) > 0
}

func (a *Agent) synthesisQuestion(ctx context.Context, in SynthesiseInput) (question, error) {
	mem, err := a.loadMemory(ctx, in.Knowledge)
	if err != nil {
		return question{}, err
	}
	q := question{call: in.Call, kind: runs.Synthesis, temperature: in.Temperature, memory: mem}
	subjects, err := a.recentSubjects(ctx, mem.OpenFiles())
	if err != nil {
		return q, err
	}
	request := prompts.Render("request.md", struct{ Subjects []string }{subjects})
	if a.continues(in, mem) {
		q.system = a.researchPrompt()
		q.render = mem.Conversation
		mem.Remark("%s", strings.TrimSpace(request))
	} else {
		q.system = prompts.Render("synthesis.md", a.instructions())
		q.render = func() []model.Message { return userMessage(a.digest(mem, in.Keep)) }
		q.closing = request
	}
	if in.Mistake == nil {
		return q, nil
	}
	earlier, err := a.Blobs.Get(ctx, in.Mistake.Reply)
	if err != nil {
		return q, err
	}
	// A token is several bytes, so the earlier reply takes about a seventh of the cap at most.
	shown := text.Ends(string(earlier), a.promptCap(mem)/2)
	if a.continues(in, mem) {
		mem.Note(shown)
		mem.Remark("%s", complaint(in.Mistake.Problem))
		return q, nil
	}
	q.followUp = []model.Message{
		{Role: model.Assistant, Content: shown},
		{Role: model.User, Content: complaint(in.Mistake.Problem)},
	}
	return q, nil
}

// digest renders a memory for the patch's author, who needs the researcher's notes and not the scripts among them.
func (a *Agent) digest(mem *memory.Memory, keep []int) string {
	shown := *mem
	shown.Steps = slices.Clone(mem.Steps)
	for i, step := range shown.Steps {
		if !step.Lesson {
			shown.Steps[i].Notes.Value = a.withoutRuns(step.Notes.Value)
		}
	}
	return shown.Digest(keep)
}

func complaint(problem string) string {
	return "That reply could not be used: " + problem + ".\n\nWrite the whole reply again, corrected."
}

// recentSubjects shows the style of the project's commits. A patch is as good without them, so a failure gives none,
// unless it is for want of the repository.
func (a *Agent) recentSubjects(ctx context.Context, files []string) ([]string, error) {
	const maxSubjects = 8
	if !a.switches.CommitMessage || !a.switches.History || len(files) == 0 {
		return nil, nil
	}
	repo, err := a.Repository(ctx, a.Case)
	if err != nil {
		return nil, err
	}
	subjects, err := mail.Subjects(ctx, repo, a.Case.Commit, files)
	if fault.IsPause(err) {
		return nil, err
	}
	return subjects[:min(len(subjects), maxSubjects)], nil
}
