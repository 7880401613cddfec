package agent

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/memory"
)

// bothProfiles returns two agents that differ in nothing else.
func bothProfiles(run work.Run) (full, paper *Agent) {
	published := run
	published.Settings.Profile = "paper"
	return New(&run), New(&published)
}

func TestThePaperRemembersLessOfAReply(t *testing.T) {
	full, paper := bothProfiles(work.Run{})
	remembered := func(a *Agent) int {
		var mem memory.Memory
		a.act(&mem, model.Reply{Text: strings.Repeat("word\n", 4000)})
		return len(mem.Steps[0].Notes.Value)
	}
	require.InDelta(t, 12_000, remembered(paper), 100)
	require.InDelta(t, 16_000, remembered(full), 100)
}

func TestThePaperMissesAHypothesisBeforeItTriesTheEdits(t *testing.T) {
	t.Parallel()
	full, paper := bothProfiles(*ringAgent(t).Run)
	propose := func(a *Agent, reply string) error {
		_, err := a.propose(t.Context(), 1, model.Reply{Text: reply}, &memory.Memory{})
		return err
	}
	wrongFile := strings.Replace(ringPatch, "ring.c", "other.c", 1)
	require.ErrorContains(t, propose(paper, "Nothing."), "<patch>")
	require.ErrorContains(t, propose(paper, wrongFile), "no <hypothesis>")
	require.ErrorContains(t, propose(paper, "<hypothesis>A bound.</hypothesis>"+wrongFile), "no file other.c")
	require.ErrorContains(t, propose(full, wrongFile), "no file other.c")
	require.ErrorContains(t, propose(full, ringPatch), "no <hypothesis>")
}

func TestThePaperTakesRunForText(t *testing.T) {
	full, paper := bothProfiles(work.Run{})
	const before = "The <actions> come last."
	const after = "\n<run>ls</run>\nThe bound is off."
	reply := model.Reply{Text: before + after + "\n<actions>done</actions>"}
	for a, want := range map[*Agent]string{paper: before + after, full: before} {
		var mem memory.Memory
		require.Equal(t, want, a.act(&mem, reply).Reasoning)
		require.Equal(t, "\n# The researcher's notes\n\n"+want+"\n\n", a.digest(&mem, nil))
		require.Equal(t, reply.Text, mem.Steps[0].Notes.Value)
	}
}

func TestOnlyThePaperAsksForBrevityAfterAnyDefect(t *testing.T) {
	full, paper := bothProfiles(work.Run{})
	told := func(a *Agent, defect string) string {
		return a.act(&memory.Memory{}, model.Reply{Defect: defect}).Malformed
	}
	const empty = "the reply was empty"
	const cut = "the reply was cut off at the model's output limit"
	require.Equal(t, empty+"; reply more briefly", told(paper, empty))
	require.Equal(t, empty, told(full, empty))
	require.Equal(t, cut+"; reply more briefly", told(full, cut))
}
