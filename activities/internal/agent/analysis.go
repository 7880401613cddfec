package agent

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
	"github.com/code-researcher/code-researcher/tools"
)

const (
	// maxActions keeps one step's results from filling the whole memory.
	maxActions = 10
	// maxNotes bounds what is remembered of one reply.
	maxNotes = 12_000
	// The model is told how many replies it has left once they are this few.
	fewCalls = 3
)

// AnalyseInput asks for one step of research.
type AnalyseInput struct {
	Turn
	// CallsLeft counts the calls that may follow this one.
	CallsLeft int `json:"calls_left"`
}

// AnalyseResult is what the model wants done next.
type AnalyseResult struct {
	Reasoning string `json:"reasoning"`
	// Searches are the actions whose results are not in view already.
	Searches []protocol.Action `json:"searches,omitempty"`
	Done     bool              `json:"done,omitempty"`
	// Malformed says why nothing in the reply could be acted on.
	Malformed string    `json:"malformed,omitempty"`
	Memory    store.Ref `json:"memory"`
	// Open lists the files with an open definition, near which results come first.
	Open []string `json:"open,omitempty"`
	work.Spent
}

// Analyse makes one model call of the reason-and-act loop.
func (a *Agent) Analyse(ctx context.Context, in AnalyseInput) (result AnalyseResult, err error) {
	mem, err := a.loadMemory(ctx, in.Knowledge)
	if err != nil {
		return result, err
	}
	reply, err := a.ask(ctx, question{
		call: in.Call, kind: runs.Analysis, temperature: a.Settings.Temperature,
		system: a.systemPrompt("analysis.md"), memory: mem, render: mem.Conversation,
	})
	if err != nil {
		return result, err
	}
	if !reply.declined {
		result = act(mem, reply.Reply)
		if !result.Done && in.CallsLeft > 0 && in.CallsLeft <= fewCalls {
			mem.Remark("Replies left: %d.", in.CallsLeft)
		}
	}
	if result.Memory, err = store.Save(ctx, a.Blobs, mem); err != nil {
		return result, err
	}
	reply.step.Summary = text.Line(result.Reasoning, work.MaxSummary)
	reply.step.Detail = result.Reasoning
	if result.Malformed != "" {
		reply.step.Summary = "unusable reply: " + result.Malformed
	}
	result.Spent, err = a.recordCall(ctx, reply)
	return result, err
}

// act notes a reply in the memory, and carries out those of its actions that need no search.
func act(mem *memory.Memory, reply model.Reply) AnalyseResult {
	mem.Note(text.Ends(reply.Text, maxNotes))
	result := AnalyseResult{Reasoning: text.Clip(protocol.Reasoning(reply.Text), work.MaxDetail)}
	actions, problems := readActions(reply)
	for _, problem := range problems[:min(len(problems), maxActions)] {
		mem.Remark("Not run: %v.", problem)
	}
	if len(actions) == 0 {
		result.Malformed = problems[0].Error()
	}
	for i, action := range actions {
		switch tools.FindAction(action.Name).Effect {
		case tools.EndsResearch:
			result.Done = true
			continue
		case tools.ClosesDefinition:
			closeDefinition(mem, action)
			continue
		}
		if number, shown := mem.Recall(action.String()); shown {
			mem.Remark("%s is repeated: its result is shown above, as [%d].", action, number)
			continue
		}
		if len(result.Searches) == maxActions {
			mem.Remark("Not run: %s and the %d after it, since a reply may hold %d actions.",
				action, len(actions)-i-1, maxActions)
			break
		}
		same := func(earlier protocol.Action) bool { return earlier.String() == action.String() }
		if !slices.ContainsFunc(result.Searches, same) {
			result.Searches = append(result.Searches, action)
		}
	}
	result.Open = mem.OpenFiles()
	return result
}

// readActions finds none in a reply that was cut short or refused, since its last action may be only half there.
func readActions(reply model.Reply) ([]protocol.Action, []error) {
	if reply.Defect != "" {
		return nil, []error{fmt.Errorf("%s; reply more briefly", reply.Defect)}
	}
	return protocol.Actions(reply.Text)
}

// closeDefinition takes the arguments ([file,] symbol [, start line]).
func closeDefinition(mem *memory.Memory, action protocol.Action) {
	var wanted memory.Definition
	for _, arg := range action.Args {
		if line, err := strconv.Atoi(arg); err == nil {
			wanted.Start = line
			continue
		}
		// If there was a name before this one, it was the file's.
		wanted.File = wanted.Name
		wanted.Name = arg
	}
	if mem.Close(wanted) {
		mem.Remark("%s: closed.", action)
	} else {
		mem.Remark("%s: no such definition is open.", action)
	}
}
