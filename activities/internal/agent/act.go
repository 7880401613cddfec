package agent

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/memory"
	"github.com/code-researcher/code-researcher/tools"
)

const (
	// maxActions keeps one step's results from filling the whole memory.
	maxActions = 10
	// maxNotes bounds what is remembered of one reply.
	// The published method's replies have no scripts or patches, and get less room.
	maxNotes      = 16_000
	maxPaperNotes = 12_000
	// The model is told how many replies it has left once they are this few.
	fewCalls = 3
)

// act notes a reply in the memory, and carries out those of its actions that need no search.
// A reply needs no actions if it has one of the other elements, which the caller acts on.
func (a *Agent) act(mem *memory.Memory, reply model.Reply, others ...string) AnalyseResult {
	room := maxPaperNotes
	if a.switches.ExtraActions {
		room = maxNotes
	}
	mem.Note(text.Ends(reply.Text, room))
	result := AnalyseResult{Reasoning: text.Clip(protocol.Reasoning(a.withoutRuns(reply.Text)), work.MaxDetail)}
	actions, problems := a.readActions(reply, others)
	for _, problem := range problems[:min(len(problems), maxActions)] {
		mem.Remark("Not run: %v.", problem)
	}
	if len(actions) == 0 && len(problems) > 0 {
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

// withoutRuns takes the scripts out of a reply. In the published method <run> is no action, but text like any other.
func (a *Agent) withoutRuns(reply string) string {
	if !a.switches.ExtraActions {
		return reply
	}
	return protocol.WithoutRuns(reply)
}

// defectOf tells the model what is wrong with its reply. The published method asks for less whatever that is.
func (a *Agent) defectOf(reply model.Reply) error {
	wasCutShort := strings.Contains(reply.Defect, "output limit")
	if wasCutShort || !a.switches.ExtraActions {
		return fmt.Errorf("%s; reply more briefly", reply.Defect)
	}
	return errors.New(reply.Defect)
}

// readActions finds none in a reply that was cut short or refused, since its last action may be only half there.
func (a *Agent) readActions(reply model.Reply, others []string) ([]protocol.Action, []error) {
	if reply.Defect != "" {
		return nil, []error{a.defectOf(reply)}
	}
	block, _ := protocol.Tag(reply.Text, "actions")
	if block == "" && slices.ContainsFunc(others, func(name string) bool { return has(reply, name) }) {
		return nil, nil
	}
	return protocol.Actions(reply.Text)
}

// has reports whether a whole reply has an element.
func has(reply model.Reply, name string) bool {
	_, found := protocol.Tag(reply.Text, name)
	if name == runAction {
		found = len(protocol.Runs(reply.Text)) > 0
	}
	return found && reply.Defect == ""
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
