package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/runs"
)

var headlines = map[runs.Outcome]string{
	runs.OutcomeAccepted:      "The crash no longer reproduces with this patch",
	runs.OutcomeUnverified:    "A patch is proposed, but it is unverified",
	runs.OutcomeNoPatch:       "No patch was accepted",
	runs.OutcomeNotReproduced: "The crash did not reproduce",
	runs.OutcomeBadSetup:      "The run stopped: its set-up needs a change",
	runs.OutcomeFailed:        "The run failed",
	runs.OutcomeCancelled:     "The run was cancelled",
}

// view is Input, arranged for the template.
type view struct {
	Input
	// Summary leaves out what Headline has just said.
	Headline, Summary string
	// Tone colours the outcome: good, warn or bad.
	Tone string
	// Best is the patch that the run hands back, if there is one. Others are the remaining candidates.
	Best   *runs.Candidate
	Others []runs.Candidate
	// Doubted means that the review of Best gave less than the top grade.
	Doubted bool
	Lanes   []lane
	Files   []explored
	Took    time.Duration
}

// lane is one trajectory, or with Number 0 the work that all of them share.
type lane struct {
	runs.Trajectory
	Steps   []placed
	Working time.Duration
	Open    bool
}

// placed is a step on the run's time axis. Left and Width are percentages of it.
type placed struct {
	runs.Step
	At          time.Duration
	Left, Width float64
	// Group is model, search, validator or retry.
	Group string
}

// explored is a file with the number of searches that showed it.
type explored struct {
	Path     string
	Searches int
}

func newView(in Input) view {
	r := in.Result
	v := view{
		Input: in, Headline: cmp.Or(headlines[r.Outcome], "The run has not ended"), Tone: "bad", Others: r.Candidates,
		Lanes: lanes(in), Files: filesExplored(in), Took: r.Ended.Sub(r.Started),
	}
	v.Summary = r.Summary
	if first, rest, ok := strings.Cut(r.Summary, ". "); ok && strings.HasPrefix(v.Headline, first) {
		v.Summary = rest
	}
	if len(r.Candidates) > 0 && (r.Outcome == runs.OutcomeAccepted || r.Outcome == runs.OutcomeUnverified) {
		v.Best, v.Others, v.Tone = &r.Candidates[0], r.Candidates[1:], "warn"
		v.Doubted = v.Best.Review != nil && v.Best.Review.Grade != runs.Accurate
		if r.Outcome == runs.OutcomeAccepted && len(v.Best.Concerns) == 0 && !v.Doubted {
			v.Tone = "good"
		}
	}
	return v
}

func lanes(in Input) []lane {
	var all []lane
	for _, t := range in.Result.Trajectories {
		all = append(all, lane{Trajectory: t})
	}
	start, length := axis(in.Steps)
	for _, step := range in.Steps {
		i := slices.IndexFunc(all, func(l lane) bool { return l.Number == step.Trajectory })
		if i < 0 {
			i, all = len(all), append(all, lane{Trajectory: runs.Trajectory{Number: step.Trajectory}})
		}
		at := step.Ended.Add(-step.Took).Sub(start)
		all[i].Working += step.Took
		all[i].Steps = append(all[i].Steps, placed{
			Step: step, At: at, Group: group(step.Kind),
			Left: 100 * float64(at) / float64(length), Width: 100 * float64(step.Took) / float64(length),
		})
	}
	for i := range all {
		all[i].Open = len(in.Result.Candidates) > 0 && in.Result.Candidates[0].Trajectory == all[i].Number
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
	case runs.Analysis, runs.Filter, runs.Synthesis, runs.Reviewing:
		return "model"
	case runs.Search, runs.Triage:
		return "search"
	case runs.Retry:
		return "retry"
	}
	return "validator"
}

// filesExplored puts the files that were shown most often first.
func filesExplored(in Input) []explored {
	searches := map[string]int{}
	for _, step := range in.Steps {
		for _, path := range step.Files {
			searches[path]++
		}
	}
	for _, t := range in.Result.Trajectories {
		for _, path := range t.Files {
			searches[path] = max(searches[path], 1)
		}
	}
	var files []explored
	for path, n := range searches {
		files = append(files, explored{path, n})
	}
	slices.SortFunc(files, func(a, b explored) int { return cmp.Or(b.Searches-a.Searches, cmp.Compare(a.Path, b.Path)) })
	return files
}
