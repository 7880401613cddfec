package memory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/protocol"
)

// Conversation renders the memory for analysis. It ends with a message of the user's.
func (m *Memory) Conversation() []model.Message {
	messages := []model.Message{{Role: model.User, Content: m.opening()}}
	for _, step := range m.Steps {
		var answer strings.Builder
		for _, entry := range step.Entries {
			answer.WriteString(entry.render())
		}
		messages = append(messages,
			model.Message{Role: model.Assistant, Content: step.Notes.Value},
			model.Message{Role: model.User, Content: answer.String() + step.Remark.Value})
	}
	return messages
}

func (m *Memory) opening() string {
	if m.Forgotten == 0 {
		return m.Opening.Value
	}
	return fmt.Sprintf("%s\nYour first %d steps were dropped to make room.\n", m.Opening.Value, m.Forgotten)
}

// Digest renders the memory for synthesis: the crash, the kept entries, the notes, and every lesson.
// With a nil keep, it keeps all the entries that are neither closed nor dropped.
func (m *Memory) Digest(keep []int) string {
	var findings, notes, lessons strings.Builder
	for _, step := range m.Steps {
		if step.Lesson {
			fmt.Fprintf(&lessons, "%s\n\n%s\n", step.Notes.Value, step.Remark.Value)
		} else {
			fmt.Fprintf(&notes, "%s\n\n", protocol.Reasoning(step.Notes.Value))
		}
		for _, entry := range step.Entries {
			if entry.keptBy(keep) {
				findings.WriteString(entry.render())
			}
		}
	}
	return m.Opening.Value +
		section("What the research found", findings.String()) +
		section("The researcher's notes", notes.String()) +
		section("Earlier patches, and what was wrong with them", lessons.String())
}

func (e Entry) keptBy(keep []int) bool {
	if keep == nil {
		return e.live()
	}
	return !e.Dropped && slices.Contains(keep, e.Number)
}

// Evidence renders the crash and every result still held, without any of the model's own words.
func (m *Memory) Evidence() string {
	var findings strings.Builder
	for entry := range entriesOf(m.Steps) {
		if entry.live() {
			findings.WriteString(entry.render())
		}
	}
	return m.Opening.Value + section("What the research found", findings.String())
}

func (e Entry) render() string {
	return fmt.Sprintf("[%d] %s\n%s\n\n", e.Number, e.Action.Value, e.Result.Value)
}

func section(title, body string) string {
	if body == "" {
		return ""
	}
	return fmt.Sprintf("\n# %s\n\n%s", title, body)
}
