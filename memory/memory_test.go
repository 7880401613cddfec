package memory

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/code-researcher/code-researcher/internal/model"
)

func listing(lines int) string {
	return strings.Repeat("12| \tif (ring->head == ring->tail) return -1;\n", lines)
}

func TestPromptsFitTheCapAndOnlyGrowBetweenCompactions(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	require.NoError(t, flag.Set("rapid.checks", "20"))
	rapid.Check(t, func(t *rapid.T) {
		room := rapid.IntRange(800, 5000).Draw(t, "room")
		m := &Memory{Opening: Measure(listing(rapid.IntRange(1, 100).Draw(t, "opening")))}
		var before []model.Message
		for step := range rapid.IntRange(1, 12).Draw(t, "steps") {
			m.Note(listing(rapid.IntRange(0, 30).Draw(t, "notes")))
			for i := range rapid.IntRange(0, 3).Draw(t, "actions") {
				name := fmt.Sprint("f", step, i)
				m.Add(name, listing(rapid.IntRange(1, 90).Draw(t, "lines")), &Definition{Name: name})
			}
			m.Close(Definition{Name: fmt.Sprint("f", step-1, 0)})
			fitted := m.size() <= room
			m.Compact(room)
			now := m.Conversation()
			require.LessOrEqual(t, model.Size(now), room)
			require.LessOrEqual(t, model.Tokens(m.Digest(nil)), room)
			if fitted && before != nil {
				require.Equal(t, before, now[:len(before)])
			}
			before = now
		}
	})
}

func TestCompactionDropsWhatIsCheapestAndNamesIt(t *testing.T) {
	m := &Memory{}
	m.Note("first")
	m.Add("open", listing(100), &Definition{File: "a.c", Name: "open"})
	m.Add("grep", listing(100), nil)
	m.Add("closed", listing(100), &Definition{File: "b.c", Name: "closed"})
	require.True(t, m.Close(Definition{Name: "closed"}))
	m.Note("second")
	m.Add("newest", listing(100), nil)
	require.Equal(t, []string{"a.c"}, m.OpenFiles())

	require.Equal(t, []string{"closed", "grep"}, m.Compact(m.size()*9/10))
	require.Contains(t, m.Conversation()[2].Content, "[2] grep\n"+droppedNotice)
	_, shown := m.Recall("grep")
	require.False(t, shown, "a dropped result may be asked for again")
	number, shown := m.Recall("open")
	require.True(t, shown)
	require.Equal(t, 1, number)
}

func TestRemarkAndAddBeginAStepIfThereIsNone(t *testing.T) {
	for want, write := range map[string]func(*Memory){
		"2 calls are left.\n": func(m *Memory) { m.Remark("%d calls are left.", 2) },
		"[1] grep\nfound\n\n": func(m *Memory) { m.Add("grep", "found", nil) },
	} {
		m := &Memory{Opening: Measure("the crash")}
		write(m)
		require.Equal(t, []model.Message{
			{Role: model.User, Content: "the crash"},
			{Role: model.Assistant},
			{Role: model.User, Content: want},
		}, m.Conversation())
	}
}

func TestADefinitionIsShownOnce(t *testing.T) {
	m := &Memory{}
	m.Note("")
	m.Add(`search_definition("f")`, "the body", &Definition{File: "a.c", Name: "f", Start: 3})
	m.Close(Definition{File: "a.c", Name: "f", Start: 3})
	require.NotContains(t, m.Digest(nil), "the body")
	m.Note("")
	m.Add(`search_definition("a.c", "f")`, "the body", &Definition{File: "a.c", Name: "f", Start: 3})
	require.Contains(t, m.Conversation()[4].Content, "shown above, as [1]")
	require.Equal(t, 1, strings.Count(m.Digest(nil), "the body"))
}
