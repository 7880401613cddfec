package score

import "github.com/code-researcher/code-researcher/internal/runs"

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
	// FirstPatch is pass@1 with only each trajectory's first patch, which had no feedback from the validator.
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
