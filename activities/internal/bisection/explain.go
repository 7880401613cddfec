package bisection

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	maxSubject = 200
	unshallow  = "run `git fetch --unshallow`, and bisect again"
)

var behaviours = map[bisect.Behaviour]string{
	bisect.Crashes:      "crashes %s",
	bisect.NoCrash:      "does not crash %s",
	bisect.OtherCrash:   "crashes in another way: %s",
	bisect.DoesNotBuild: "does not build: %s",
	bisect.DoesNotRun:   "cannot run the reproducer: %s",
}

// predicate finishes a sentence that starts with the trial's commit.
func predicate(trial bisect.Trial) string {
	return fmt.Sprintf(behaviours[trial.Behaviour], trial.Detail)
}

func describeTrial(trial bisect.Trial) string {
	cost := trial.Took.Round(100 * time.Millisecond).String()
	if trial.Builds == 0 {
		cost = "built before"
	}
	return fmt.Sprintf("%s (%s)", predicate(trial), cost)
}

// explain adds to the search's result what only the repository knows, and puts it in words.
func (b *Bisection) explain(ctx context.Context, result *bisect.Result) error {
	repo, err := b.env.Repository(ctx, b.job.Case)
	if err != nil {
		return err
	}
	if err := noticeShallow(ctx, repo, result); err != nil {
		return err
	}
	if result.Commit != "" {
		_, subject, err := repo.Summary(ctx, result.Commit)
		if err != nil {
			return err
		}
		result.Subject = text.Line(text.Decode([]byte(subject)), maxSubject)
	}
	result.Summary = b.summary(*result)
	return nil
}

// noticeShallow keeps the end of a shallow clone from passing for the first commit.
func noticeShallow(ctx context.Context, repo *git.Repo, result *bisect.Result) error {
	switch result.Outcome {
	case bisect.FirstCommit:
		cutOff, err := repo.NamesParent(ctx, result.Commit)
		if cutOff {
			*result = bisect.Result{
				Outcome: bisect.Shallow, Candidates: []string{result.Commit}, CandidateCount: 1, Notes: result.Notes,
				Certainty: bisect.Likely, Doubts: []string{"the older commits are missing"},
			}
		}
		return err
	case bisect.OlderThanReproducer, bisect.NeverCrashed:
		shallow, err := repo.Shallow(ctx)
		if shallow {
			result.Notes = append(result.Notes, "The clone is shallow, so history is missing; "+unshallow+".")
		}
		return err
	}
	return nil
}

func (b *Bisection) summary(result bisect.Result) string {
	fixedIn := b.state.Question.FixedIn
	change := "began"
	if fixedIn != "" {
		change = "ended"
	}
	candidates := text.Count(result.CandidateCount, "commit")
	switch result.Outcome {
	case bisect.Found:
		return fmt.Sprintf("The crash %s with %.12s (%q).", change, result.Commit, result.Subject)
	case bisect.FirstCommit:
		return fmt.Sprintf("The crash is as old as the first commit, %.12s (%q).", result.Commit, result.Subject)
	case bisect.Range:
		return fmt.Sprintf("The crash %s with one of %s, which cannot be told apart: %s.",
			change, candidates, b.obstacle(result.Candidates))
	case bisect.OlderThanReproducer:
		return fmt.Sprintf("The crash may be older than the reproducer. It is there at %.12s, "+
			"and no older commit that was tried could be tested: %s.",
			result.Candidates[0], b.obstacle(result.Candidates))
	case bisect.Shallow:
		return fmt.Sprintf("The crash is there at %.12s, where this shallow clone ends; %s.",
			result.Candidates[0], unshallow)
	case bisect.NotFixed:
		return fmt.Sprintf("The crash is still there at %.12s.", fixedIn)
	case bisect.NeverCrashed:
		return fmt.Sprintf("%.12s does not crash, but no commit ended the crash there: "+
			"the history that it shares with the case's commit does not lead to the crash either.", fixedIn)
	case bisect.Untestable:
		return fmt.Sprintf("Whether a commit of %.12s ended the crash cannot be told: %s.", fixedIn, b.obstacle(nil))
	}
	if result.CandidateCount == 0 {
		return "The time ran out before anything was known."
	}
	return fmt.Sprintf("The time ran out with %s left.", candidates)
}

// obstacle describes the first of some commits that could not be tested, or failing that, any such commit.
func (b *Bisection) obstacle(commits []string) string {
	place := func(trial bisect.Trial) int {
		if index := slices.Index(commits, trial.Commit); index >= 0 {
			return index
		}
		return len(commits)
	}
	skipped := slices.DeleteFunc(slices.Clone(b.state.Trials), func(t bisect.Trial) bool { return t.Behaviour.Tells() })
	first := slices.MinFunc(skipped, func(a, b bisect.Trial) int { return place(a) - place(b) })
	return fmt.Sprintf("%.12s %s", first.Commit, predicate(first))
}
