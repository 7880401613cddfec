package agent

import (
	"context"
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

// maxCounterexamples bounds those of one reply, since every later patch is tried with each.
const maxCounterexamples = 4

// ChallengeInput asks for one step of an attempt to break an accepted candidate.
type ChallengeInput struct {
	Turn
	Round int `json:"round"`
	// CallsLeft counts the calls that may follow this one.
	CallsLeft int `json:"calls_left"`
}

// ChallengeResult is what the challenger wants done next.
type ChallengeResult struct {
	AnalyseResult
	// Claims refers to the reply's counterexamples, which have yet to be replayed.
	Claims store.Ref `json:"claims,omitempty"`
	// Review is set if the reply gave a grade.
	Review *runs.Review `json:"review,omitempty"`
}

// Challenge makes one model call of a challenge.
func (a *Agent) Challenge(ctx context.Context, in ChallengeInput) (result ChallengeResult, err error) {
	mem, err := a.loadMemory(ctx, in.Knowledge)
	if err != nil {
		return result, err
	}
	if in.CallsLeft == 0 {
		demandGrade(mem)
	}
	told := a.instructions()
	told.MaxCalls = max(1, a.Settings.ChallengeCalls)
	reply, err := a.ask(ctx, question{
		call: in.Call, kind: runs.Challenging, temperature: a.Settings.Temperature,
		system: prompts.Render("challenge.md", told), memory: mem, render: mem.Conversation,
	})
	if err != nil {
		return result, err
	}
	if !reply.declined {
		if result, err = a.followChallenger(ctx, in, mem, reply.Reply); err != nil {
			return result, err
		}
	}
	if result.Memory, err = store.Save(ctx, a.Blobs, mem); err != nil {
		return result, err
	}
	reply.describe(result.AnalyseResult)
	if result.Review != nil {
		reply.step.Summary = "in a model's opinion: " + string(result.Review.Grade)
		reply.step.Detail = result.Review.Opinion
	}
	result.Spent, err = a.recordCall(ctx, reply)
	return result, err
}

func demandGrade(mem *memory.Memory) {
	const demand = "This is your last reply. Give your opinion and the grade now."
	if len(mem.Steps) == 0 {
		mem.Opening = memory.Measure(mem.Opening.Value + demand)
		return
	}
	mem.Remark(demand)
}

// followChallenger notes a reply in the memory, records its grade, and stores what it wants run.
func (a *Agent) followChallenger(
	ctx context.Context, in ChallengeInput, mem *memory.Memory, reply model.Reply,
) (result ChallengeResult, err error) {
	result.AnalyseResult = a.act(mem, reply, "run", "counterexample", "grade")
	if reply.Defect != "" {
		return result, nil
	}
	candidate, err := a.Ledger.Candidate(ctx, in.Trajectory, in.Round)
	if err != nil {
		return result, err
	}
	if result.Claims, err = a.storeClaims(ctx, mem, reply); err != nil {
		return result, err
	}
	reviewer := a.synthesisModel()
	if a.Replay {
		reviewer = runs.RecordedModel
	}
	result.Review = ReadReview(reply.Text, reviewer)
	if result.Review == nil {
		if result.Done || has(reply, "grade") {
			result.Malformed = "it gave no grade"
			mem.Remark("The challenge ends only with an <opinion>, and a <grade> that is one of the four words.")
		}
		result.Done = false
		result.Experiments, err = a.planExperiments(ctx, mem, reply, experiment{Patch: candidate.Patch, Compare: true})
		return result, err
	}
	// A counterexample that could not be read gets another try.
	result.Done = result.Claims != "" || !has(reply, "counterexample") || !a.switches.Run
	result.Searches = nil
	result.Review.Runs = countRuns(mem)
	candidate.Review = result.Review
	return result, a.Ledger.Propose(ctx, candidate)
}

// storeClaims returns no reference if the reply has no counterexample that can be replayed.
func (a *Agent) storeClaims(ctx context.Context, mem *memory.Memory, reply model.Reply) (store.Ref, error) {
	claims, problems := protocol.Counterexamples(reply.Text)
	for _, problem := range problems[:min(len(problems), maxCounterexamples)] {
		mem.Remark("Not replayed: %v.", problem)
	}
	if len(claims) == 0 {
		return "", nil
	}
	if !a.switches.Run {
		mem.Remark("Not replayed: no script can be run here.")
		return "", nil
	}
	return store.Save(ctx, a.Blobs, claims[:min(len(claims), maxCounterexamples)])
}

func countRuns(mem *memory.Memory) int {
	count := 0
	for _, step := range mem.Steps {
		for _, entry := range step.Entries {
			if entry.Action.Value == runAction {
				count++
			}
		}
	}
	return count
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
