package backlog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestANightFailsOnlyIfItDidNoWork(t *testing.T) {
	broken := Repair{Outcome: runs.OutcomeBadSetup, Summary: "bad key", Run: "a"}
	patched := Repair{Outcome: runs.OutcomeAccepted, Run: "b"}
	digest := func(backlog Summary, work ...Repair) Digest {
		d := Digest{Ending: Done}
		d.Fill(backlog, work)
		return d
	}
	require.Nil(t, digest(Summary{}).Failure())
	require.Equal(t, "No crash was due.", digest(Summary{}).Summary)
	require.Nil(t, digest(Summary{}, broken, patched).Failure())
	require.Equal(t, "Patched 1 of 2 crashes. 1 problem to look at.", digest(Summary{}, broken, patched).Summary)
	require.Equal(t, &Problem{Detail: "bad key", Setup: true}, digest(Summary{}, broken).Failure())
	unreadSource := Summary{Problems: []Problem{{About: "syzbot"}}}
	require.Equal(t, "No run was started. 1 problem to look at.", digest(unreadSource).Summary)
}
