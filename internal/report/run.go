package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/runs"
)

var headlines = map[runs.Outcome]string{
	runs.OutcomeAccepted:      "The crash no longer reproduces with this patch",
	runs.OutcomeUnverified:    "A patch is proposed, but it is unverified",
	runs.OutcomeNoPatch:       "No patch was accepted",
	runs.OutcomeNotReproduced: "The crash did not reproduce",
	runs.OutcomeAlreadyFixed:  "The crash is already fixed",
	runs.OutcomeBadSetup:      "The run stopped: its set-up needs a change",
	runs.OutcomeFailed:        "The run failed",
	runs.OutcomeCancelled:     "The run was cancelled",
}

// checksPassed is the sentence with which the validator ends the summary of an accepted patch.
var checksPassed = regexp.MustCompile(` ?Checks passed: [^.]*\.`)

// runData is all that a run's page shows. Every string in it is untrusted.
type runData struct {
	Result runs.Result
	// Steps are in time order.
	Steps []runs.Step
	// Report may be nil.
	Report *crash.Report
	// Dossier is the crash's frames with their source and history, as plain text.
	Dossier string
}

// runView is runData, arranged for the template.
type runView struct {
	runData
	// Summary leaves out what the rest of the outcome's box says.
	Headline, Summary               string
	ChallengeFailure, BisectionNote string
	// MinimisedFile is empty if the run has no minimised input.
	MinimisedFile string
	// Tone colours the outcome: good, warn or bad.
	Tone string
	// Best is the patch that the run hands back, if there is one. Others are the remaining candidates.
	Best   *runs.Candidate
	Others []runs.Candidate
	// Doubted means that the review of Best gave less than the top grade.
	Doubted bool
	Lanes   []lane
	Files   []exploredFile
	Took    time.Duration
}

// lane is one trajectory, or with Number 0 the work that all of them share.
type lane struct {
	runs.Trajectory
	Steps   []laneStep
	Working time.Duration
	// Open means that the lane starts unfolded, as that of the best patch does.
	Open bool
}

// laneStep is a step on the run's time axis. Left and Width are percentages of it.
type laneStep struct {
	runs.Step
	At          time.Duration
	Left, Width float64
	// Group is model, search, validator or retry.
	Group string
}

// exploredFile is a file with the number of searches that showed it.
type exploredFile struct {
	Path     string
	Searches int
}

func runPage(run runData) ([]byte, error) { return renderPage("report.html", newRunView(run)) }

func newRunView(run runData) runView {
	result := run.Result
	v := runView{
		runData:  run,
		Headline: cmp.Or(headlines[result.Outcome], "The run has not ended"),
		Summary:  shortSummary(result),
		Tone:     "bad",
		Others:   result.Candidates,
		Lanes:    lanes(run),
		Files:    filesExplored(run),
		Took:     result.Ended.Sub(result.Started),

		MinimisedFile: MinimisedFile(result),
		BisectionNote: BisectionNote(result),
	}
	if result.Outcome == runs.OutcomeAlreadyFixed {
		v.Tone = "good"
	}
	if result.Pause != nil && !runs.HasPatch(result.Outcome) {
		v.Headline = "The run is paused"
		v.Summary = strings.TrimSuffix(v.Summary, ".") + ". Then go on with: code-researcher resume " + result.Run
	}
	if len(result.Candidates) == 0 || !runs.HasPatch(result.Outcome) {
		return v
	}
	v.Best = &result.Candidates[0]
	v.Others = result.Candidates[1:]
	v.Doubted = v.Best.Review.Poor()
	v.ChallengeFailure = runs.ChallengeFailure(result)
	v.Tone = "warn"
	if result.Outcome == runs.OutcomeAccepted && len(v.Best.Concerns) == 0 && !v.Doubted && v.ChallengeFailure == "" {
		v.Tone = "good"
	}
	return v
}

// shortSummary leaves out what the headline, the line of evidence or the advice says.
func shortSummary(result runs.Result) string {
	if result.Advice != nil {
		return ""
	}
	summary := result.Summary
	if first, rest, ok := strings.Cut(summary, ". "); ok && strings.HasPrefix(headlines[result.Outcome], first) {
		summary = rest
	}
	if result.Evidence != "" {
		summary = checksPassed.ReplaceAllString(summary, "")
	}
	return strings.TrimSpace(summary)
}

func lanes(run runData) []lane {
	var all []lane
	for _, t := range run.Result.Trajectories {
		all = append(all, lane{Trajectory: t})
	}
	start, length := axis(run.Steps)
	for _, step := range run.Steps {
		i := slices.IndexFunc(all, func(l lane) bool { return l.Number == step.Trajectory })
		if i < 0 {
			i = len(all)
			all = append(all, lane{Trajectory: runs.Trajectory{Number: step.Trajectory}})
		}
		offset := step.Ended.Add(-step.Took).Sub(start)
		all[i].Working += step.Took
		all[i].Steps = append(all[i].Steps, laneStep{
			Step:  step,
			At:    offset,
			Left:  100 * float64(offset) / float64(length),
			Width: 100 * float64(step.Took) / float64(length),
			Group: group(step.Kind),
		})
	}
	for i := range all {
		all[i].Open = len(run.Result.Candidates) > 0 && run.Result.Candidates[0].Trajectory == all[i].Number
	}
	slices.SortFunc(all, func(a, b lane) int { return a.Number - b.Number })
	return all
}

// axis spans all the steps. Its length is never zero.
func axis(steps []runs.Step) (start time.Time, length time.Duration) {
	for i, step := range steps {
		if began := step.Ended.Add(-step.Took); i == 0 || began.Before(start) {
			start = began
		}
	}
	for _, step := range steps {
		length = max(length, step.Ended.Sub(start))
	}
	return start, max(length, 1)
}

func group(kind runs.Kind) string {
	switch kind {
	case runs.Analysis, runs.Filter, runs.Synthesis, runs.Challenging, runs.Reviewing:
		return "model"
	case runs.Search, runs.Triage:
		return "search"
	case runs.Retry:
		return "retry"
	}
	return "validator"
}

// filesExplored puts the files that were shown most often first.
func filesExplored(run runData) []exploredFile {
	searches := map[string]int{}
	for _, step := range run.Steps {
		for _, path := range step.Files {
			searches[path]++
		}
	}
	for _, t := range run.Result.Trajectories {
		for _, path := range t.Files {
			searches[path] = max(searches[path], 1)
		}
	}
	var files []exploredFile
	for path, n := range searches {
		files = append(files, exploredFile{path, n})
	}
	slices.SortFunc(files, func(a, b exploredFile) int {
		return cmp.Or(b.Searches-a.Searches, cmp.Compare(a.Path, b.Path))
	})
	return files
}
