package score

import (
	"slices"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// symbolShare of the cited symbols makes an overlap, as in the published method.
const symbolShare = 0.33

// Summary is the metrics of one arm.
type Summary struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`

	// Total is the sum of the seven counts that follow it.
	Total         int `json:"total"`
	Resolved      int `json:"resolved"`
	Unresolved    int `json:"unresolved"`
	NotReproduced int `json:"not_reproduced"`
	BadSetup      int `json:"bad_setup"`
	Faults        int `json:"faults"`
	Pending       int `json:"pending"`
	Reproduced    int `json:"reproduced,omitempty"`

	// Samples counts the trajectories of scored cases, apart from the Lost ones, which a fault cut short.
	Samples int `json:"trajectories"`
	Lost    int `json:"trajectories_lost"`

	PassAt []PassAt `json:"pass_at_k"`
	// FirstPatch is pass@1 with only each trajectory's first patch, which had no word from the validator.
	FirstPatch  *Rate `json:"pass_at_1_first_patch"`
	RankedFirst *Rate `json:"ranked_first"`
	// RankedClean also needs that patch to have no concern. A lenient arm looks for none.
	RankedClean *Rate `json:"ranked_first_without_concern"`

	Files   Localisation `json:"files"`
	Context Context      `json:"context"`
	Grades  *Grades      `json:"model_grades"`
	Effort  Effort       `json:"effort"`
}

// PassAt is over the cases that have at least K samples.
type PassAt struct {
	K int `json:"k"`
	Rate
}

// Localisation is over the patches of cases with a known fix. All, Any and None add up to one.
type Localisation struct {
	Recall          *Mean `json:"recall"`
	All             *Mean `json:"all"`
	Any             *Mean `json:"any"`
	None            *Mean `json:"none"`
	FunctionOverlap *Mean `json:"function_overlap"`
	ResolvedWithAll *Mean `json:"resolved_with_all"`
}

// Context is what the research saw.
type Context struct {
	ReadPerTrajectory *Mean `json:"files_per_trajectory"`
	ReadPerCrash      *Mean `json:"files_per_crash"`
	// SymbolOverlap and CommitOverlap are shares of the trajectories whose fix cites any.
	SymbolOverlap *Mean `json:"symbol_overlap"`
	CommitOverlap *Mean `json:"commit_overlap"`
}

// Grades counts a model's grades of the patches that resolved their crash.
type Grades struct {
	Counts   map[runs.Grade]int `json:"counts"`
	Graded   int                `json:"graded"`
	Ungraded int                `json:"ungraded"`
	// RankedAccurate is over the scored cases, apart from resolved ones whose first-ranked patch has no grade.
	RankedAccurate *Rate `json:"ranked_first_accurate"`
}

// Effort is what the arm took. Total covers every case, and the rest only the scored ones.
type Effort struct {
	Total              *Spend `json:"total"`
	TokensPerResolved  *Mean  `json:"tokens_per_resolved"`
	CostPerResolved    *Mean  `json:"cost_per_resolved"`
	SecondsPerResolved *Mean  `json:"seconds_per_resolved"`
	MedianCalls        *Mean  `json:"median_calls"`
	MedianPrompt       *Mean  `json:"median_prompt_tokens"`
}

// sampled is a scored case with its samples.
type sampled struct {
	Trial
	rows []Row
}

func (s sampled) first() Row {
	if i := slices.IndexFunc(s.rows, func(r Row) bool { return r.RankedFirst }); i >= 0 {
		return s.rows[i]
	}
	return Row{}
}

func summarise(arm Arm, trials []Trial, rows map[trialKey][]Row) Summary {
	s := Summary{Name: arm.Name, Kind: arm.Kind}
	counters := map[Status]*int{
		Resolved: &s.Resolved, Unresolved: &s.Unresolved, NotReproduced: &s.NotReproduced,
		BadSetup: &s.BadSetup, Fault: &s.Faults, Reproduced: &s.Reproduced,
	}
	var cases []sampled
	var samples []Row
	var spent []*Spend
	for _, trial := range trials {
		if trial.Arm != arm.Name {
			continue
		}
		if s.Total++; counters[trial.Status] == nil {
			s.Pending++
		} else {
			*counters[trial.Status]++
		}
		if spent = append(spent, trial.Spent); trial.Status.Scored() {
			all := rows[trial.key()]
			kept := slices.DeleteFunc(slices.Clone(all), func(r Row) bool { return r.Fault })
			cases, samples, s.Lost = append(cases, sampled{trial, kept}), append(samples, kept...), s.Lost+len(all)-len(kept)
		}
	}
	s.Samples, s.PassAt = len(samples), passRates(cases)
	s.FirstPatch = rate(collect(cases, func(c sampled) (float64, bool) {
		return float64(count(c.rows, func(r Row) bool { return r.Resolved && r.Rounds == 1 })) / float64(len(c.rows)), len(c.rows) > 0
	}))
	s.RankedFirst = rate(collect(cases, func(c sampled) (float64, bool) { return one(c.first().Resolved), true }))
	if !arm.Lenient {
		s.RankedClean = rate(collect(cases, func(c sampled) (float64, bool) { return one(c.first().Resolved && c.first().Concerns == 0), true }))
	}
	s.Files, s.Context, s.Grades = localisation(samples), contextOf(cases, samples), grades(cases, samples)
	s.Effort = effort(cases, s.Resolved)
	s.Effort.Total = Sum(spent)
	return s
}

// collect returns the values of the items to which a measure applies.
func collect[T any](items []T, measure func(T) (value float64, applies bool)) (values []float64) {
	for _, item := range items {
		if value, applies := measure(item); applies {
			values = append(values, value)
		}
	}
	return values
}

// over averages a function of one figure, over the rows that have that figure.
func over(rows []Row, figure func(Row) *float64, of func(float64) float64) *Mean {
	return mean(collect(rows, func(r Row) (float64, bool) {
		if figure(r) == nil {
			return 0, false
		}
		return of(*figure(r)), true
	}))
}

func passRates(cases []sampled) []PassAt {
	rates := []PassAt{}
	for k := 1; ; k++ {
		at := rate(collect(cases, func(c sampled) (float64, bool) {
			return passAt(len(c.rows), count(c.rows, func(r Row) bool { return r.Resolved }), k), len(c.rows) >= k
		}))
		if at == nil {
			return rates
		}
		rates = append(rates, PassAt{k, *at})
	}
}

func localisation(rows []Row) Localisation {
	recall, itself := func(r Row) *float64 { return r.Recall }, func(v float64) float64 { return v }
	return Localisation{
		Recall:          over(rows, recall, itself),
		All:             over(rows, recall, func(v float64) float64 { return one(v == 1) }),
		Any:             over(rows, recall, func(v float64) float64 { return one(v > 0 && v < 1) }),
		None:            over(rows, recall, func(v float64) float64 { return one(v == 0) }),
		FunctionOverlap: over(rows, func(r Row) *float64 { return r.FunctionOverlap }, itself),
		ResolvedWithAll: mean(collect(rows, func(r Row) (float64, bool) { return one(r.Resolved), r.Recall != nil && *r.Recall == 1 })),
	}
}

func contextOf(cases []sampled, rows []Row) Context {
	return Context{
		ReadPerTrajectory: mean(collect(rows, func(r Row) (float64, bool) { return float64(len(r.Read)), r.Read != nil })),
		ReadPerCrash: mean(collect(cases, func(c sampled) (float64, bool) {
			var files []string
			for _, row := range c.rows {
				files = append(files, row.Read...)
			}
			return float64(len(distinct(files))), slices.ContainsFunc(c.rows, func(r Row) bool { return r.Read != nil })
		})),
		SymbolOverlap: over(rows, func(r Row) *float64 { return r.SymbolsSeen }, func(v float64) float64 { return one(v >= symbolShare) }),
		CommitOverlap: over(rows, func(r Row) *float64 { return r.CommitsSeen }, func(v float64) float64 { return one(v == 1) }),
	}
}

func grades(cases []sampled, rows []Row) *Grades {
	g := &Grades{Counts: map[runs.Grade]int{runs.Accurate: 0, runs.Overspecialised: 0, runs.Incomplete: 0, runs.Incorrect: 0}}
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
	g.RankedAccurate = rate(collect(cases, func(c sampled) (float64, bool) {
		first := c.first()
		return one(first.Grade != nil && first.Grade.Grade == runs.Accurate), first.Grade != nil || !first.Resolved
	}))
	return g
}

// effort charges the resolved crashes for the unresolved ones too, since a user pays for both.
func effort(cases []sampled, resolved int) (e Effort) {
	var spent []*Spend
	for _, c := range cases {
		if c.Spent != nil {
			spent = append(spent, c.Spent)
		}
	}
	e.MedianCalls = median(collect(spent, func(s *Spend) (float64, bool) { return float64(s.Calls), true }))
	e.MedianPrompt = median(collect(spent, func(s *Spend) (float64, bool) { return float64(s.Prompt), true }))
	total := Sum(spent)
	if total == nil || resolved == 0 {
		return e
	}
	each := func(amount float64) *Mean { return &Mean{amount / float64(resolved), resolved} }
	e.TokensPerResolved, e.SecondsPerResolved = each(float64(total.Prompt+total.Completion)), each(total.Seconds)
	if total.Cost != nil {
		e.CostPerResolved = each(*total.Cost)
	}
	return e
}

func distinct(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
