package memory

import (
	"slices"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// entryOverhead covers an entry's number and line ends; frameOverhead the headings and notices of a rendering.
	entryOverhead = 8
	frameOverhead = 50
)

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
// the next several steps only append again. What goes first is what is cheapest to do without.
func (m *Memory) Compact(room int) (dropped []string) {
	if m.size() <= room {
		return nil
	}
	comfortable := room * 3 / 4
	old := m.Steps[:max(0, len(m.Steps)-1)]
	drop := func(steps []Step, target int, wanted func(Entry) bool) {
		for _, step := range steps {
			for i, entry := range step.Entries {
				if !entry.Dropped && wanted(entry) && m.size() > target {
					step.Entries[i].Result, step.Entries[i].Dropped = Measure(droppedNotice), true
					dropped = append(dropped, entry.Action.Value)
				}
			}
		}
	}
	drop(m.Steps, 0, func(e Entry) bool { return e.Closed })
	drop(old, comfortable, func(e Entry) bool { return e.Definition == nil })
	drop(old, comfortable, func(Entry) bool { return true })
	if m.size() > room {
		m.Opening = shorten(m.Opening, room/2)
		m.forget(comfortable, room)
	}
	drop(m.Steps, room, func(e Entry) bool { return e.Result.Tokens > room/4 })
	drop(m.Steps, room, func(Entry) bool { return true })
	if m.size() > room && len(m.Steps) > 0 {
		last := &m.Steps[len(m.Steps)-1]
		last.Entries, last.Notes, last.Remark = nil, shorten(last.Notes, room/5), shorten(last.Remark, room/5)
	}
	return slices.Compact(dropped)
}

// forget removes the earliest steps but the last. Lessons go only if nothing else will do.
func (m *Memory) forget(comfortable, room int) {
	for len(m.Steps) > 1 && m.size() > comfortable {
		first := slices.IndexFunc(m.Steps[:len(m.Steps)-1], func(s Step) bool { return !s.Lesson })
		if first < 0 && m.size() <= room {
			return
		}
		first = max(first, 0)
		m.Steps = slices.Delete(m.Steps, first, first+1)
		m.Forgotten++
	}
}

func shorten(t Text, tokens int) Text {
	whole := t.Value
	for limit := len(whole); t.Tokens > tokens && limit > 0; {
		limit = limit * tokens / t.Tokens * 9 / 10
		t = Measure(text.Ends(whole, limit))
	}
	return t
}
