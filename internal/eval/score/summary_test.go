package score

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

func reportOf(id string) Report {
	arm := Arm{Name: "ours", Kind: Research, Settings: json.RawMessage(`{"k": 3}`)}
	return Report{Evaluations: []Origin{{ID: id, Arms: []Arm{arm}}}}
}

func (r *Report) add(name string, status Status, spent *Spend, rows ...Row) {
	trial := Trial{Case: name, Arm: "ours", Evaluation: r.Evaluations[0].ID, Run: name, Status: status, Spent: spent}
	r.Trials = append(r.Trials, trial)
	for _, row := range rows {
		row.Case = name
		row.Arm = "ours"
		r.Trajectories = append(r.Trajectories, row)
	}
}

func workedExample() Report {
	r := reportOf("e")
	r.add("a", Resolved, &Spend{Calls: 4, Prompt: 900, Completion: 100, Cost: new(1.0), Seconds: 10},
		Row{
			Resolved: true, RankedFirst: true, Rounds: 2, Grade: &runs.Review{Grade: runs.Incomplete},
			Recall: new(1.0), FunctionOverlap: new(0.5), Read: []string{"x", "y"}, SymbolsSeen: new(1.0 / 3),
		},
		Row{
			Resolved: true, Rounds: 1,
			Recall: new(0.5), FunctionOverlap: new(0.0), Read: []string{"y", "z"}, SymbolsSeen: new(0.25),
		},
		Row{Rounds: 3, Recall: new(1.0), FunctionOverlap: new(1.0), Read: []string{}, SymbolsSeen: new(0.0)})
	r.add("b", Unresolved, &Spend{Calls: 9, Prompt: 2900, Completion: 100, Cost: new(2.0), Seconds: 50},
		Row{RankedFirst: true, Rounds: 1, Recall: new(0.0), Read: []string{"x"}},
		Row{Read: []string{}},
		Row{Fault: true, Read: []string{"w"}})
	r.add("c", NotReproduced, nil)
	r.add("d", Fault, &Spend{Calls: 1, Prompt: 500, Cost: new(0.5)}, Row{Fault: true})
	r.add("e", BadSetup, nil)
	r.add("f", Pending, nil)
	return r
}

func TestSummaryOfAWorkedExample(t *testing.T) {
	whole := Combine(workedExample())
	s := whole.Arms[0]
	require.Equal(t, []int{1, 2, 6}, []int{whole.Resolved, whole.Scored, whole.Total})
	require.Equal(t, []int{1, 1, 1, 1, 1, 5, 1},
		[]int{s.Unresolved, s.NotReproduced, s.Faults, s.BadSetup, s.Pending, s.Samples, s.Lost})
	require.Len(t, s.PassAt, 3)
	for _, c := range []struct {
		name string
		want Mean
		got  *Mean
	}{
		{"pass@1", Mean{1.0 / 3, 2}, &s.PassAt[0].Mean},
		{"pass@2", Mean{0.5, 2}, &s.PassAt[1].Mean},
		{"pass@3, for which b lacks a sample", Mean{1, 1}, &s.PassAt[2].Mean},
		{"first patches", Mean{1.0 / 6, 2}, &s.FirstPatch.Mean},
		{"ranked first", Mean{0.5, 2}, &s.RankedFirst.Mean},
		{"recall", Mean{0.625, 4}, s.Files.Recall},
		{"all", Mean{0.5, 4}, s.Files.All},
		{"any", Mean{0.25, 4}, s.Files.Any},
		{"none", Mean{0.25, 4}, s.Files.None},
		{"functions", Mean{0.5, 3}, s.Files.FunctionOverlap},
		{"resolved with all", Mean{0.5, 2}, s.Files.ResolvedWithAll},
		{"read per trajectory", Mean{1, 5}, s.Context.ReadPerTrajectory},
		{"read per crash", Mean{2, 2}, s.Context.ReadPerCrash},
		{"symbols", Mean{1.0 / 3, 3}, s.Context.SymbolOverlap},
		{"ranked first and accurate", Mean{0, 2}, &s.Grades.RankedAccurate.Mean},
		{"tokens", Mean{4000, 1}, s.Effort.TokensPerResolved},
		{"cost", Mean{3, 1}, s.Effort.CostPerResolved},
		{"time", Mean{60, 1}, s.Effort.SecondsPerResolved},
		{"median calls", Mean{6.5, 2}, s.Effort.MedianCalls},
	} {
		require.InDelta(t, c.want.Value, c.got.Value, 1e-12, c.name)
		require.Equal(t, c.want.Of, c.got.Of, c.name)
	}
	require.Nil(t, s.Context.CommitOverlap, "no fix cites a commit")
	require.Equal(t, []int{1, 1}, []int{s.Grades.Graded, s.Grades.Ungraded})
	require.InDelta(t, 3.5, *s.Effort.Total.Cost, 1e-12, "the fault was paid for too")
}

func TestWhatDoesNotApplyIsNeverZero(t *testing.T) {
	r := reportOf("e")
	r.add("a", NotReproduced, nil)
	for _, section := range Combine(r).Table()[1:] {
		for _, line := range section.Lines {
			if line.Label != "Trajectories scored" && line.Label != "Trajectories lost to faults" {
				require.Equal(t, []Cell{{Figure: "n/a"}}, line.Cells, line.Label)
			}
		}
	}
	require.Nil(t, Sum([]*Spend{{Cost: new(1.0)}, {}, {Cost: new(1.0)}}).Cost,
		"a part without prices leaves the sum unknown")
}

func TestALenientArmIsMarked(t *testing.T) {
	r := reportOf("e")
	r.add("a", Resolved, nil, Row{Resolved: true, RankedFirst: true})
	r.Evaluations[0].Arms = []Arm{{Name: "ours", Lenient: true}, {Name: "strict"}}
	whole := Combine(r)
	require.Nil(t, whole.Arms[0].RankedClean, "nothing looked for a concern")
	require.Contains(t, whole.Warnings[0], "the arm ours has only the published method's checks")
}

func TestCombineSaysWhatItReplaces(t *testing.T) {
	first := reportOf("first")
	second := reportOf("second")
	first.add("a", Unresolved, nil, Row{})
	first.add("b", Fault, nil)
	first.add("c", Resolved, nil, Row{Resolved: true})
	second.add("a", Resolved, nil, Row{Resolved: true})
	second.add("b", Unresolved, nil, Row{})
	second.add("c", Pending, nil)
	second.Evaluations[0].Arms[0].Settings = json.RawMessage("{\n\"k\":3}")

	whole := Combine(first, second)
	require.Equal(t, []int{2, 3, 3}, []int{whole.Resolved, whole.Total, len(whole.Trajectories)})
	const triedAgain = "a was tried again in the arm ours: it was unresolved in first, and counts as resolved"
	require.Equal(t, []string{triedAgain}, whole.Warnings)
	require.Equal(t, whole.Warnings, Combine(whole).Warnings, "scoring a report again hides nothing")
	require.Equal(t, Combine(first), Combine(first, first))

	second.Evaluations[0].Arms[0].Settings = json.RawMessage(`{"k": 5}`)
	first.Evaluations[0].Environments = []Environment{{Prompts: map[string]string{"p": "1"}}}
	second.Evaluations[0].Environments = []Environment{{Prompts: map[string]string{"p": "2"}}}
	require.Subset(t, Combine(first, second).Warnings, []string{
		"the arm ours did not have the same settings in every evaluation",
		"the cases were not all run with the same prompts",
	})
}
