package score

import (
	"slices"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// A trajectory that saw symbolShare of the cited symbols counts as an overlap, as in the published method.
const symbolShare = 0.33

// scoredCase is a trial that counts towards the rates. Its rows leave out those that a fault cut short.
type scoredCase struct {
	Trial
	rows []Row
}

// rankedFirst returns the row of the patch that the run would hand back, or a zero Row.
func (c scoredCase) rankedFirst() Row {
	if i := slices.IndexFunc(c.rows, func(r Row) bool { return r.RankedFirst }); i >= 0 {
		return c.rows[i]
	}
	return Row{}
}

func summarise(arm Arm, trials []Trial, rows map[TrialKey][]Row) Summary {
	s := Summary{Name: arm.Name, Kind: arm.Kind}
	var cases []scoredCase
	var samples []Row
	var spent []*Spend
	for _, trial := range trials {
		if trial.Arm != arm.Name {
			continue
		}
		s.countStatus(trial.Status)
		spent = append(spent, trial.Spent)
		if !trial.Status.Scored() {
			continue
		}
		all := rows[trial.Key()]
		kept := slices.DeleteFunc(slices.Clone(all), func(r Row) bool { return r.Fault })
		s.Lost += len(all) - len(kept)
		cases = append(cases, scoredCase{trial, kept})
		samples = append(samples, kept...)
	}
	s.Samples = len(samples)
	s.PassAt = passRates(cases)
	s.FirstPatch = firstPatchRate(cases)
	s.RankedFirst = rankedFirstRate(cases, func(r Row) bool { return r.Resolved })
	if !arm.Lenient {
		s.RankedClean = rankedFirstRate(cases, func(r Row) bool { return r.Resolved && r.Concerns == 0 })
	}
	s.Files = localisationOf(samples)
	s.Context = contextOf(cases)
	s.Grades = gradesOf(cases, samples)
	s.Effort = effortOf(cases, s.Resolved)
	s.Effort.Total = Sum(spent)
	return s
}

func (s *Summary) countStatus(status Status) {
	s.Total++
	switch status {
	case Resolved:
		s.Resolved++
	case Unresolved:
		s.Unresolved++
	case NotReproduced:
		s.NotReproduced++
	case BadSetup:
		s.BadSetup++
	case Fault:
		s.Faults++
	case Reproduced:
		s.Reproduced++
	default:
		s.Pending++
	}
}

// passRates has pass@k for every k that some case has enough samples for.
func passRates(cases []scoredCase) []PassAt {
	rates := []PassAt{}
	for k := 1; ; k++ {
		var chances []float64
		for _, c := range cases {
			if len(c.rows) >= k {
				resolved := count(c.rows, func(r Row) bool { return r.Resolved })
				chances = append(chances, passAt(len(c.rows), resolved, k))
			}
		}
		if len(chances) == 0 {
			return rates
		}
		rates = append(rates, PassAt{k, *rate(chances)})
	}
}

func firstPatchRate(cases []scoredCase) *Rate {
	var shares []float64
	for _, c := range cases {
		if len(c.rows) > 0 {
			resolved := count(c.rows, func(r Row) bool { return r.Resolved && r.Rounds == 1 })
			shares = append(shares, float64(resolved)/float64(len(c.rows)))
		}
	}
	return rate(shares)
}

func rankedFirstRate(cases []scoredCase, passes func(Row) bool) *Rate {
	var passed []float64
	for _, c := range cases {
		passed = append(passed, oneIf(passes(c.rankedFirst())))
	}
	return rate(passed)
}

func localisationOf(rows []Row) Localisation {
	var recalls, all, some, none, overlaps, resolvedWithAll []float64
	for _, row := range rows {
		if row.FunctionOverlap != nil {
			overlaps = append(overlaps, *row.FunctionOverlap)
		}
		if row.Recall == nil {
			continue
		}
		recall := *row.Recall
		recalls = append(recalls, recall)
		all = append(all, oneIf(recall == 1))
		some = append(some, oneIf(recall > 0 && recall < 1))
		none = append(none, oneIf(recall == 0))
		if recall == 1 {
			resolvedWithAll = append(resolvedWithAll, oneIf(row.Resolved))
		}
	}
	return Localisation{
		Recall:          mean(recalls),
		All:             mean(all),
		Any:             mean(some),
		None:            mean(none),
		FunctionOverlap: mean(overlaps),
		ResolvedWithAll: mean(resolvedWithAll),
	}
}

func contextOf(cases []scoredCase) Context {
	var perTrajectory, perCrash, sawSymbols, sawCommits []float64
	for _, c := range cases {
		var files []string
		for _, row := range c.rows {
			if row.Read != nil {
				perTrajectory = append(perTrajectory, float64(len(row.Read)))
				files = append(files, row.Read...)
			}
			if row.SymbolsSeen != nil {
				sawSymbols = append(sawSymbols, oneIf(*row.SymbolsSeen >= symbolShare))
			}
			if row.CommitsSeen != nil {
				sawCommits = append(sawCommits, oneIf(*row.CommitsSeen == 1))
			}
		}
		if slices.ContainsFunc(c.rows, func(r Row) bool { return r.Read != nil }) {
			perCrash = append(perCrash, float64(len(distinct(files))))
		}
	}
	return Context{
		ReadPerTrajectory: mean(perTrajectory),
		ReadPerCrash:      mean(perCrash),
		SymbolOverlap:     mean(sawSymbols),
		CommitOverlap:     mean(sawCommits),
	}
}

// gradesOf returns nil if no patch has a grade.
func gradesOf(cases []scoredCase, rows []Row) *Grades {
	g := &Grades{Counts: map[runs.Grade]int{}}
	for _, grade := range GradeOrder {
		g.Counts[grade] = 0 // so that the JSON lists every grade
	}
	for _, row := range rows {
		if row.Grade != nil {
			g.Counts[row.Grade.Grade]++
			g.Graded++
		} else if row.Resolved {
			g.Ungraded++
		}
	}
	if g.Graded == 0 {
		return nil
	}
	var accurate []float64
	for _, c := range cases {
		first := c.rankedFirst()
		if first.Grade != nil {
			accurate = append(accurate, oneIf(first.Grade.Grade == runs.Accurate))
		} else if !first.Resolved {
			accurate = append(accurate, 0)
		}
	}
	g.RankedAccurate = rate(accurate)
	return g
}

// effortOf charges the resolved crashes for the unresolved ones too, since a user pays for both.
func effortOf(cases []scoredCase, resolved int) Effort {
	var spent []*Spend
	var calls, prompts []float64
	for _, c := range cases {
		if c.Spent != nil {
			spent = append(spent, c.Spent)
			calls = append(calls, float64(c.Spent.Calls))
			prompts = append(prompts, float64(c.Spent.Prompt))
		}
	}
	e := Effort{MedianCalls: median(calls), MedianPrompt: median(prompts)}
	total := Sum(spent)
	if total == nil || resolved == 0 {
		return e
	}
	perResolved := func(amount float64) *Mean { return &Mean{amount / float64(resolved), resolved} }
	e.TokensPerResolved = perResolved(float64(total.Prompt + total.Completion))
	e.SecondsPerResolved = perResolved(total.Seconds)
	if total.Cost != nil {
		e.CostPerResolved = perResolved(*total.Cost)
	}
	return e
}
