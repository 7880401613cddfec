package memory

import (
	"slices"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// entryOverhead is the tokens of an entry's number and line ends.
	entryOverhead = 8
	// frameOverhead is the tokens of a rendering's headings and notices.
	frameOverhead = 50
)

const droppedNotice = "Dropped to make room. Ask again if you need it."

// size is an upper bound on the tokens of either rendering.
func (m *Memory) size() int {
	total := m.Opening.Tokens + frameOverhead
	for _, step := range m.Steps {
		total += 2*model.MessageOverhead + step.Notes.Tokens + step.Remark.Tokens
		for _, entry := range step.Entries {
			total += entryOverhead + entry.Action.Tokens + entry.Result.Tokens
		}
	}
	return total
}

// Compact makes the memory fit a number of tokens, and returns the actions whose results it dropped.
//
// It does nothing while the memory fits. When it must act it frees a quarter of the room, so that
// the next several steps only append again. Closed definitions go first, then the earlier steps'
// search results, their definitions, and those steps themselves. The last step is cut last.
func (m *Memory) Compact(room int) (dropped []string) {
	if m.size() <= room {
		return nil
	}
	drop := func(steps []Step, target int, chosen func(Entry) bool) {
		dropped = append(dropped, m.dropResults(steps, target, chosen)...)
	}
	every := func(Entry) bool { return true }
	target := room * 3 / 4
	earlier := m.Steps[:max(0, len(m.Steps)-1)]

	drop(m.Steps, 0, func(e Entry) bool { return e.Closed })
	drop(earlier, target, func(e Entry) bool { return e.Definition == nil })
	drop(earlier, target, every)
	if m.size() > room {
		m.Opening = shorten(m.Opening, room/2)
		m.forget(target, room)
	}
	drop(m.Steps, room, func(e Entry) bool { return e.Result.Tokens > room/4 })
	drop(m.Steps, room, every)
	if m.size() > room && len(m.Steps) > 0 {
		last := &m.Steps[len(m.Steps)-1]
		last.Entries = nil
		last.Notes = shorten(last.Notes, room/5)
		last.Remark = shorten(last.Remark, room/5)
	}
	return slices.Compact(dropped)
}

// dropResults drops the chosen results, oldest first, until the memory's size is down to target.
// It returns their actions.
func (m *Memory) dropResults(steps []Step, target int, chosen func(Entry) bool) (actions []string) {
	for entry := range entriesOf(steps) {
		if !entry.Dropped && chosen(*entry) && m.size() > target {
			entry.Result = Measure(droppedNotice)
			entry.Dropped = true
			actions = append(actions, entry.Action.Value)
		}
	}
	return actions
}

// forget removes the earliest steps, but never the last, until the memory's size is down to target.
// Lessons go only if the memory would otherwise be larger than room.
func (m *Memory) forget(target, room int) {
	for len(m.Steps) > 1 && m.size() > target {
		first := slices.IndexFunc(m.Steps[:len(m.Steps)-1], func(s Step) bool { return !s.Lesson })
		if first < 0 && m.size() <= room {
			return
		}
		first = max(first, 0)
		m.Steps = slices.Delete(m.Steps, first, first+1)
		m.Forgotten++
	}
}

// shorten cuts out the middle of a text until it has at most so many tokens.
func shorten(t Text, tokens int) Text {
	whole := t.Value
	for limit := len(whole); t.Tokens > tokens && limit > 0; {
		limit = limit * tokens / t.Tokens * 9 / 10
		t = Measure(text.Ends(whole, limit))
	}
	return t
}
