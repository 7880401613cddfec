// Package memory holds what a trajectory has learnt, and renders it as a conversation.
//
// The conversation only grows at its end, so that providers can cache it. Only Compact rewrites it.
package memory

import (
	"fmt"
	"iter"
	"slices"

	"github.com/code-researcher/code-researcher/internal/model"
)

// Memory is one trajectory's whole context. It is stored as JSON between steps.
type Memory struct {
	// Opening describes the crash.
	Opening Text   `json:"opening"`
	Steps   []Step `json:"steps,omitempty"`
	// Entries counts the entries ever added.
	Entries int `json:"entries"`
	// Forgotten counts the earliest steps, which compaction has removed whole.
	Forgotten int `json:"forgotten,omitempty"`
	// Cap, if set, replaces the run's cap on tokens, which the model turned out not to take.
	Cap int `json:"cap,omitempty"`
}

// Text is a string with its size in tokens, so that nothing is counted twice.
type Text struct {
	Value  string `json:"value,omitempty"`
	Tokens int    `json:"tokens,omitempty"`
}

// Measure counts a string's tokens.
func Measure(s string) Text { return Text{s, model.Tokens(s)} }

// Step is one reply of the model and our answer to it.
type Step struct {
	Notes   Text    `json:"notes"`
	Entries []Entry `json:"entries,omitempty"`
	// Remark follows the entries: what was wrong with the reply, or why a patch was rejected.
	Remark Text `json:"remark,omitzero"`
	// Lesson marks a rejected or reviewed patch. Synthesis always sees it, and compaction keeps it longest.
	Lesson bool `json:"lesson,omitempty"`
}

// Entry is an action and its result. A search that opens several definitions makes one entry for each.
type Entry struct {
	Number     int         `json:"number"`
	Action     Text        `json:"action"`
	Result     Text        `json:"result"`
	Definition *Definition `json:"definition,omitempty"`
	// Closed means that the model is done with the definition. It stays in view until a compaction.
	Closed bool `json:"closed,omitempty"`
	// Dropped means that a compaction has removed the result.
	Dropped bool `json:"dropped,omitempty"`
}

// Definition identifies an opened definition.
type Definition struct {
	File  string `json:"file"`
	Name  string `json:"name"`
	Start int    `json:"start"`
}

// entriesOf yields the entries of some steps in order, so that they can be changed.
func entriesOf(steps []Step) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, step := range steps {
			for i := range step.Entries {
				if !yield(&step.Entries[i]) {
					return
				}
			}
		}
	}
}

// Note begins a step with the model's reply.
func (m *Memory) Note(reply string) { m.Steps = append(m.Steps, Step{Notes: Measure(reply)}) }

// lastStep returns the step that is being answered. If there is none, it begins one with an empty reply.
func (m *Memory) lastStep() *Step {
	if len(m.Steps) == 0 {
		m.Note("")
	}
	return &m.Steps[len(m.Steps)-1]
}

// Remark adds a line to our answer in the last step. It begins a step if there is none.
func (m *Memory) Remark(format string, args ...any) {
	last := m.lastStep()
	last.Remark = Measure(last.Remark.Value + fmt.Sprintf(format, args...) + "\n")
}

// Propose marks the last reply as one that holds a patch, which Learn may later answer.
func (m *Memory) Propose() { m.lastStep().Lesson = true }

// Learn adds a lesson: a patch and the objection to it. A patch that is the last reply is not repeated.
func (m *Memory) Learn(proposal, objection string) {
	if n := len(m.Steps); n == 0 || !m.Steps[n-1].Lesson || m.Steps[n-1].Remark.Value != "" {
		m.Note(proposal)
		m.Propose()
	}
	m.Remark("%s", objection)
}

// Add puts a result in the last step, and begins a step if there is none.
// A definition that is in view already is only pointed to.
func (m *Memory) Add(action, result string, definition *Definition) {
	for entry := range entriesOf(m.Steps) {
		if definition != nil && entry.Definition != nil && *entry.Definition == *definition && !entry.Dropped {
			entry.Closed = false
			m.Remark("%s: %s of %s is shown above, as [%d].", action, definition.Name, definition.File, entry.Number)
			return
		}
	}
	m.Entries++
	last := m.lastStep()
	last.Entries = append(last.Entries, Entry{
		Number:     m.Entries,
		Action:     Measure(action),
		Result:     Measure(result),
		Definition: definition,
	})
}

// Tell adds a result that the model has not asked for. Before the first reply, it goes into the opening.
func (m *Memory) Tell(action, result string) {
	if len(m.Steps) == 0 {
		m.Opening = Measure(m.Opening.Value + "\n" + result + "\n")
		return
	}
	m.Add(action, result, nil)
}

// Recall returns the number under which an action's whole result is still shown, and reopens its definitions.
func (m *Memory) Recall(action string) (number int, shown bool) {
	for _, step := range slices.Backward(m.Steps) {
		for i, entry := range step.Entries {
			switch {
			case entry.Action.Value != action:
				continue
			case entry.Dropped:
				return 0, false
			case !shown:
				number = entry.Number
				shown = true
			}
			step.Entries[i].Closed = false
		}
		if shown {
			break
		}
	}
	return number, shown
}

// Close closes the open definitions that match. An empty file or a zero start matches any.
func (m *Memory) Close(wanted Definition) (found bool) {
	for entry := range entriesOf(m.Steps) {
		if entry.Definition != nil && entry.Definition.matches(wanted) {
			entry.Closed = true
			found = true
		}
	}
	return found
}

func (d Definition) matches(wanted Definition) bool {
	return d.Name == wanted.Name &&
		(wanted.File == "" || d.File == wanted.File) &&
		(wanted.Start == 0 || d.Start == wanted.Start)
}

// OpenFiles lists the files with an open definition.
func (m *Memory) OpenFiles() []string {
	var files []string
	for entry := range entriesOf(m.Steps) {
		if entry.Definition != nil && entry.live() && !slices.Contains(files, entry.Definition.File) {
			files = append(files, entry.Definition.File)
		}
	}
	return files
}

func (e Entry) live() bool { return !e.Closed && !e.Dropped }

// Findings returns the size in tokens of all that filtering could remove.
func (m *Memory) Findings() int {
	total := 0
	for entry := range entriesOf(m.Steps) {
		if entry.live() {
			total += entry.Result.Tokens
		}
	}
	return total
}
