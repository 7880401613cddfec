package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/backport"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/tools"
)

// maxShownCandidates is the longest range of commits that is still worth a model's reading.
const maxShownCandidates = 5

// BisectionInput gives a run the answer of its bisection.
type BisectionInput struct {
	work.Task
	runs.Bisection
	Took time.Duration `json:"took_ns"`
	// Cause means that the bisection sought the commit that began the crash.
	Cause bool `json:"cause,omitempty"`
}

// RecordBisection makes a bisection one of the run's steps. It returns what the model is to be told, if anything.
func (a *Agent) RecordBisection(ctx context.Context, in BisectionInput) (told store.Ref, err error) {
	var news string
	if in.Cause && a.switches.History {
		if news, err = a.describeCause(ctx, in.Bisection); err != nil {
			return "", err
		}
	}
	if news != "" {
		if told, err = a.Blobs.Put(ctx, []byte(news)); err != nil {
			return "", err
		}
	}
	a.Discount(-in.Took)
	_, err = a.Record(ctx, runs.Step{Kind: runs.Bisecting, Summary: in.Summary, Detail: news})
	return told, err
}

func (a *Agent) describeCause(ctx context.Context, found runs.Bisection) (string, error) {
	switch outcome := bisect.Outcome(found.Outcome); {
	case outcome == bisect.Range && len(found.Candidates) <= maxShownCandidates:
		return found.Summary + " They are " + strings.Join(found.Candidates, ", ") + ".", nil
	case outcome != bisect.Found:
		return "", nil
	}
	searcher, release, err := a.searcher(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	commit, err := a.showCommit(ctx, searcher, found.Commit)
	return fmt.Sprintf("A bisection has found that the reproducer first crashes at commit %.12s. "+
		"That commit may hold the mistake, or may only have uncovered it.\n%s", found.Commit, commit), err
}

// showGivenCause shows the commit that came with the job. It may be from another tree than the one being repaired.
func (a *Agent) showGivenCause(ctx context.Context, searcher *tools.Searcher) (string, error) {
	if a.Cause == nil {
		return "", nil
	}
	heading := fmt.Sprintf("\n\nA bisection, which can be wrong, found that the crash began with commit %.12s (%s).",
		text.Line(a.Cause.ID, work.MaxSummary), text.Line(a.Cause.Subject, work.MaxSummary))
	commit, err := a.showCommit(ctx, searcher, a.Cause.ID)
	if _, absent := errors.AsType[*tools.BadAction](err); absent {
		return heading + " It is not in this history.", nil
	}
	return heading + "\n" + commit, err
}

// showCommit is briefer than the model's own action, since the model has not asked for it.
func (a *Agent) showCommit(ctx context.Context, searcher *tools.Searcher, id string) (string, error) {
	show := tools.Action{Name: "show_commit", Args: []string{id}}
	commit, err := searcher.Do(ctx, show, tools.Scope{CommitLines: a.Settings.CommitLines / 3})
	return commit.Text, err
}

// carriedFix is a fix of another branch whose cherry-pick did not go through.
type carriedFix struct{ Problem, Message, Diff string }

// showBackport reads the commit from git itself, since the model's searches see only the case's own history.
func (a *Agent) showBackport(ctx context.Context, failed *runs.Backport) (*carriedFix, error) {
	if failed == nil {
		return nil, nil
	}
	repo, err := a.RepositoryWith(ctx, a.Case, failed.ID)
	if err != nil {
		return nil, err
	}
	message, err := repo.Output(ctx, "log", "-1", "--no-show-signature", "--format=%B", failed.ID, "--")
	if err != nil {
		return nil, err
	}
	changes, err := backport.Changes(ctx, repo, failed.ID)
	if err != nil {
		return nil, err
	}
	const contextLines = 8
	source := slices.DeleteFunc(changes, func(change patch.Change) bool { return !backport.IsSource(change) })
	diff, err := withContext(source, contextLines)
	return &carriedFix{
		Problem: failed.Summary, Message: text.Clip(text.Printable(text.Decode(message)), work.MaxDetail),
		Diff: text.Ends(diff, maxAdvice),
	}, err
}

// laterChange is for the user alone. The model must not learn from it what a later commit did.
func (a *Agent) laterChange(ctx context.Context, report crash.Report) (string, error) {
	if !a.LookAhead || a.Settings.Paper() {
		return "", nil
	}
	repo, err := a.Repository(ctx, a.Case)
	if err != nil {
		return "", err
	}
	return bisect.LaterChange(ctx, repo, a.Case.Commit, &report)
}
