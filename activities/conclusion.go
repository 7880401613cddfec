package activities

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// ConcludeInput is what the workflow knows at the end of a run. The ledger has the rest.
type ConcludeInput struct {
	Task
	Baseline     runs.Baseline     `json:"baseline"`
	Dossier      store.Ref         `json:"dossier,omitempty"`
	Trajectories []runs.Trajectory `json:"trajectories,omitempty"`
	// Outcome and Reason say what cut the run short, if anything did. An accepted patch outweighs them.
	Outcome runs.Outcome `json:"outcome,omitempty"`
	Reason  string       `json:"reason,omitempty"`
	// Home, in a fleet, is the only host on which the run's folder for results means anything.
	Home string `json:"home,omitempty"`
}

// Conclusion is the short form of a run's result.
type Conclusion struct {
	Outcome runs.Outcome `json:"outcome"`
	Summary string       `json:"summary"`
}

// Conclude ranks the candidates, words the best one as a mail, and records the result.
func (a *Activities) Conclude(ctx context.Context, in ConcludeInput) (Conclusion, error) {
	return attempt(ctx, a, in.Task, func(ctx context.Context, w *work) (Conclusion, error) {
		run, err := w.ledger.Run(ctx)
		if err != nil {
			return Conclusion{}, err
		}
		result := runs.Result{
			Version: runs.Version, Run: run.ID, Project: run.Project, Commit: run.Commit, Title: in.Baseline.Title,
			Started: run.Started, Ended: time.Now(), Model: w.Settings.Model, Replayed: w.Replay,
			Baseline: in.Baseline, Dossier: in.Dossier, Trajectories: append([]runs.Trajectory{}, in.Trajectories...),
		}
		if w.Replay {
			result.Model = "a recording"
		}
		if err := w.account(ctx, &result); err != nil {
			return Conclusion{}, err
		}
		decide(&result, in)
		if result.Outcome == runs.OutcomeAccepted || result.Outcome == runs.OutcomeUnverified {
			if err := w.compose(ctx, &result); err != nil {
				return Conclusion{}, err
			}
		}
		if atHome := in.Home == "" || in.Home == w.state.Host(); atHome && (run.Detached || run.Parent != "") { // no command is waiting to do it
			if err := report.WriteRun(ctx, w.ledger, result, run.Out); err != nil {
				result.Summary += fmt.Sprintf(" The results could not be written (%v); `show %s --out DIR` writes them.", err, run.ID)
			}
		}
		return Conclusion{result.Outcome, result.Summary}, w.ledger.End(ctx, result)
	})
}

// account takes the figures from the ledger, which also knows what stopped trajectories had spent.
func (w *work) account(ctx context.Context, result *runs.Result) error {
	exchanges, err := w.ledger.Exchanges(ctx)
	if err != nil {
		return err
	}
	steps, err := w.ledger.Steps(ctx, nil)
	if err != nil {
		return err
	}
	for i := range result.Trajectories {
		t := &result.Trajectories[i]
		t.Usage, t.Files = model.Usage{}, []string{}
		for _, exchange := range exchanges {
			if exchange.Trajectory == t.Number {
				t.Usage = t.Usage.Plus(exchange.Reply.Usage)
			}
		}
		for _, step := range steps {
			if step.Trajectory == t.Number {
				t.Files = append(t.Files, step.Files...)
			}
		}
		slices.Sort(t.Files)
		t.Files, result.Usage = slices.Compact(t.Files), result.Usage.Plus(t.Usage)
	}
	result.Candidates, err = w.ledger.Candidates(ctx)
	runs.Rank(result.Candidates)
	return err
}

func decide(result *runs.Result, in ConcludeInput) {
	var best runs.Candidate
	if len(result.Candidates) > 0 {
		best = result.Candidates[0]
	}
	result.Verdict, result.Hypothesis = best.Verdict, best.Hypothesis
	var endings []string
	for _, t := range result.Trajectories {
		result.Hypothesis = cmp.Or(result.Hypothesis, t.Hypothesis)
		if ending := strings.TrimSuffix(string(t.Ending)+": "+t.Detail, ": "); !slices.Contains(endings, ending) {
			endings = append(endings, ending)
		}
	}
	switch {
	case best.Verdict == runs.Accepted:
		result.Outcome, result.Summary = runs.OutcomeAccepted, best.Summary
	case in.Outcome != "":
		result.Outcome, result.Summary = in.Outcome, in.Reason
		if in.Outcome == runs.OutcomeNotReproduced {
			result.Verdict = runs.NotReproduced
		}
	case best.Verdict == runs.Unverified && !in.Baseline.Reproduced():
		result.Outcome, result.Summary = runs.OutcomeUnverified, best.Summary
	default:
		result.Outcome = runs.OutcomeNoPatch
		result.Summary = "No patch was accepted (" + strings.Join(endings[:min(len(endings), 3)], "; ") + ")."
	}
}

func (w *work) compose(ctx context.Context, result *runs.Result) error {
	best := result.Candidates[0]
	diff, err := w.blobs.Get(ctx, best.Patch)
	if err != nil {
		return err
	}
	repo, err := w.Case.Repository(ctx, w.state)
	if err != nil {
		return err
	}
	v, err := w.validator(ctx)
	if err != nil {
		return err
	}
	draft := mail.Draft{
		Commit: result.Commit, Diff: diff, Subject: best.Subject, Body: cmp.Or(best.Message, best.Hypothesis), Fixes: best.Fixes,
		Title: result.Title, Checked: best.Summary, Unverified: best.Verdict != runs.Accepted, Date: result.Ended,
		ReportedBy: w.Case.ReportedBy, Closes: w.Case.Closes, Disclosure: w.Settings.Disclosure,
	}
	if draft.Recipients, err = v.Recipients(ctx, diff); err != nil {
		result.Baseline.Warnings = append(result.Baseline.Warnings, fmt.Sprintf("the patch names no recipients: %v", err))
	}
	if result.Cited, err = mail.Cited(ctx, repo, result.Commit, best.Hypothesis+" "+best.Message+" "+best.Fixes); err != nil {
		return err
	}
	composed, err := mail.Compose(ctx, repo, draft)
	if err == nil {
		result.Mail, err = w.blobs.Put(ctx, composed)
	}
	return err
}
