package activities

import (
	"context"
	"fmt"
	"slices"
	"strconv"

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
	Spent
}

// Analyse makes one model call of the reason-and-act loop.
func (a *Activities) Analyse(ctx context.Context, in AnalyseInput) (AnalyseResult, error) {
	return attempt(ctx, a, in.Task, func(ctx context.Context, w *work) (result AnalyseResult, err error) {
		remembered, err := w.recall(ctx, in.Knowledge)
		if err != nil {
			return result, err
		}
		said, err := w.ask(ctx, in.Call, question{
			kind: runs.Analysis, model: w.Settings.Model, temperature: w.Settings.Temperature,
			system: w.system("analysis.md"), memory: remembered, render: remembered.Conversation,
		})
		if err != nil {
			return result, err
		}
		if w.declined == "" {
			result = act(remembered, said)
		}
		if !result.Done && in.CallsLeft > 0 && in.CallsLeft <= fewCalls {
			remembered.Remark("Replies left: %d.", in.CallsLeft)
		}
		if result.Memory, err = store.Save(ctx, w.blobs, remembered); err != nil {
			return result, err
		}
		said.step.Summary, said.step.Detail = text.Line(result.Reasoning, maxSummary), result.Reasoning
		if result.Malformed != "" {
			said.step.Summary = "unusable reply: " + result.Malformed
		}
		result.Spent, err = w.log(ctx, said.step)
		return result, err
	})
}

// act notes a reply in the memory, and carries out those of its actions that need no search.
func act(remembered *memory.Memory, said answer) AnalyseResult {
	remembered.Note(text.Ends(said.Text, maxNotes))
	result := AnalyseResult{Reasoning: text.Clip(protocol.Reasoning(said.Text), maxDetail)}
	actions, problems := protocol.Actions(said.Text)
	if said.Defect != "" {
		actions, problems = nil, []error{fmt.Errorf("%s; reply more briefly", said.Defect)}
	}
	for _, problem := range problems[:min(len(problems), maxActions)] {
		remembered.Remark("Not run: %v.", problem)
	}
	if len(actions) == 0 {
		result.Malformed = problems[0].Error()
	}
	for i, action := range actions {
		if effect := tools.FindAction(action.Name).Effect; effect == tools.EndsResearch {
			result.Done = true
		} else if effect == tools.ClosesDefinition {
			closeDefinition(remembered, action)
		} else if number, shown := remembered.Recall(action.String()); shown {
			remembered.Remark("%s is repeated: its result is shown above, as [%d].", action, number)
		} else if len(result.Searches) == maxActions {
			remembered.Remark("Not run: %s and the %d after it, since a reply may hold %d actions.", action, len(actions)-i-1, maxActions)
			break
		} else if !slices.ContainsFunc(result.Searches, func(a protocol.Action) bool { return a.String() == action.String() }) {
			result.Searches = append(result.Searches, action)
		}
	}
	result.Open = remembered.OpenFiles()
	return result
}

// closeDefinition takes ([file,] symbol [, start line]).
func closeDefinition(remembered *memory.Memory, action protocol.Action) {
	var wanted memory.Definition
	for _, arg := range action.Args {
		if line, err := strconv.Atoi(arg); err == nil {
			wanted.Start = line
		} else {
			wanted.File, wanted.Name = wanted.Name, arg
		}
	}
	if remembered.Close(wanted) {
		remembered.Remark("%s: closed.", action)
	} else {
		remembered.Remark("%s: no such definition is open.", action)
	}
}
