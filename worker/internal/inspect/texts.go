package inspect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
)

var errNotMade = errors.New("the call has not been made")

// storedResult and storedScript are the parts for reading of what the agent stores.
type (
	storedResult struct {
		Action string `json:"action"`
		Result string `json:"result"`
	}
	storedScript struct {
		Script string    `json:"script"`
		Patch  store.Ref `json:"patch"`
	}
)

// modelCall shows the reply first, since a prompt repeats the whole conversation.
func modelCall(kind runs.Kind) func(*reader) {
	return func(r *reader) {
		turn := inputOf[activities.Turn](r)
		exchange, err := r.ledger.Call(r.ctx, turn.Trajectory, turn.Call, func() (runs.Exchange, error) {
			return runs.Exchange{}, errNotMade
		})
		if !errors.Is(err, errNotMade) {
			r.check(err)
		}
		switch {
		case resultOf[activities.Spent](r).Declined != "":
			r.addAs(report.Prose, "No call", "The call was not made, since it might have cost more than was left.")
		case exchange.Kind == kind: // A step that made no call leaves its number to the next.
			r.exchange(exchange)
		case r.step.result != nil:
			r.addAs(report.Prose, "No call", "The store has no model call of this step. A filter often needs none.")
		}
	}
}

func (r *reader) exchange(exchange runs.Exchange) {
	reply := exchange.Reply
	r.add("Reply", reply.Text)
	r.add("Why the reply was not used", reply.Defect)
	r.add("Warnings", strings.Join(reply.Warnings, "\n"))
	prompt := load[model.Request](r, exchange.Request)
	author := prompt.Model
	if load[activities.Job](r, inputOf[activities.Task](r).Job).Replay {
		author = runs.RecordedModel
	}
	r.addAs(report.Prose, "Prompt", fmt.Sprintf("Answered by %s at temperature %g.", author, prompt.Temperature))
	for i, message := range prompt.Messages {
		r.add(fmt.Sprintf("Message %d of %d: %s", i+1, len(prompt.Messages), message.Role), message.Content)
	}
}

func (r *reader) brief() {
	brief := resultOf[activities.BriefResult](r)
	r.add("The first message", load[memory.Memory](r, brief.Memory).Opening.Value)
	r.add("The crash's frames, with their source and history", r.text(brief.Dossier))
}

func (r *reader) objection() {
	if steps := load[memory.Memory](r, resultOf[store.Ref](r)).Steps; len(steps) > 0 {
		r.add("What the model is told", steps[len(steps)-1].Remark.Value)
	}
}

func (r *reader) search() {
	for _, found := range load[[]storedResult](r, resultOf[activities.SearchResult](r).Result) {
		r.add("Result of "+found.Action, found.Result)
	}
}

func (r *reader) experiment() {
	script := load[storedScript](r, inputOf[activities.ExperimentInput](r).Experiment)
	r.add("Script", script.Script)
	r.search()
	r.addAs(report.Diff, "The patch that it ran on", r.text(script.Patch))
}

func (r *reader) build() {
	if r.step.result != nil {
		r.addAs(report.Prose, "Built", "The commit builds. The log of a build that succeeds is not kept.")
	}
	r.add("The case's build command", load[activities.Job](r, inputOf[activities.Task](r).Job).Case.Build)
}

func (r *reader) baseline() {
	baseline := resultOf[runs.Baseline](r)
	r.addAs(report.Prose, "Summary", baseline.Summary)
	r.add("Warnings", strings.Join(baseline.Warnings, "\n"))
	r.add("Crash report", load[crash.Report](r, baseline.Report).Text)
	r.add("Output", baseline.Output)
	r.add("Output of the project's tests", r.text(baseline.TestLog))
}

func (r *reader) judgement() {
	judged := resultOf[activities.JudgeResult](r)
	if judged.Verdict == "" && r.step.result != nil {
		r.addAs(report.Prose, "Built", "The patch applies and builds. A later step gives the verdict.")
	}
	r.verdict(judged.Judgement)
	in := inputOf[activities.CandidateInput](r)
	candidate, err := r.ledger.Candidate(r.ctx, in.Trajectory, in.Round)
	r.check(err)
	// The history has no scripts or output of replays. The candidate has them first, and then any later ones.
	r.replays(candidate.Replays[:min(len(judged.Replays), len(candidate.Replays))])
	r.addAs(report.Diff, "Patch", candidate.Diff)
}

func (r *reader) replay() {
	for i, claim := range load[[]protocol.Counterexample](r, inputOf[activities.ReplayInput](r).Claims) {
		r.add(fmt.Sprint("Counterexample ", i+1), paragraphs(claim.Claim, claim.Rule, claim.Recipe, claim.Script))
	}
	r.search()
	r.verdict(resultOf[activities.ReplayResult](r).Judgement)
}

func (r *reader) crossExamination() {
	candidates, err := r.ledger.Candidates(r.ctx)
	r.check(err)
	for _, candidate := range candidates {
		title := fmt.Sprintf("Trajectory %d, patch %d: %s", candidate.Trajectory, candidate.Round, candidate.Verdict)
		r.addAs(report.Prose, title, candidate.Summary)
		r.replays(candidate.Replays)
	}
}

func (r *reader) conclusion() {
	result, err := r.ledger.Result(r.ctx)
	r.check(err)
	if result != nil {
		r.sections = append(r.sections, resultSections(*result)...)
	}
}

func (r *reader) verdict(judgement runs.Judgement) {
	var checks, concerns []string
	for _, check := range judgement.Checks {
		checks = append(checks, fmt.Sprintf("%-8s %s: %s", check.Status, check.Name, check.Evidence))
	}
	for _, concern := range judgement.Concerns {
		concerns = append(concerns, concern.Kind+": "+concern.Detail)
	}
	r.addAs(report.Prose, "Verdict: "+string(judgement.Verdict), judgement.Summary)
	r.add("Output", judgement.Output)
	r.add("Checks", strings.Join(checks, "\n"))
	r.add("Concerns", strings.Join(concerns, "\n"))
}

func (r *reader) replays(replays []runs.Replay) {
	for _, replay := range replays {
		account := paragraphs(replay.Claim, replay.Rule, replay.Recipe, replay.Script, replay.Evidence, replay.Output)
		r.add("Counterexample: "+string(replay.Effect), account)
	}
}

func (r *reader) text(ref store.Ref) string {
	content, err := r.ledger.Blobs.Get(r.ctx, ref)
	r.check(err)
	return text.Decode(content)
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
