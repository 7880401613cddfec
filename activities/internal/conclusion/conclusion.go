// Package conclusion turns the records of a run into its result.
package conclusion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Input is what the workflow knows at the end of a run. The ledger has the rest.
type Input struct {
	work.Task
	Baseline     runs.Baseline     `json:"baseline"`
	Dossier      store.Ref         `json:"dossier,omitempty"`
	Trajectories []runs.Trajectory `json:"trajectories,omitempty"`
	// Bisection, Backport and LaterChange are those of the result.
	Bisection   *runs.Bisection `json:"bisection,omitempty"`
	Backport    *runs.Backport  `json:"backport,omitempty"`
	LaterChange string          `json:"later_change,omitempty"`
	// Outcome and Reason say what cut the run short, if anything did. An accepted patch outweighs them.
	Outcome runs.Outcome `json:"outcome,omitempty"`
	Reason  string       `json:"reason,omitempty"`
	// Home is set in a fleet. It names the host that has the run's folder for results.
	Home string `json:"home,omitempty"`
	// Halts says, by their numbers, where the trajectories stood whose budget ran out.
	Halts map[int]*runs.Halt `json:"halts,omitempty"`
}

// Write ranks a run's candidates, words the best one as a mail, and records the result.
func Write(ctx context.Context, run *work.Run, in Input) (runs.Result, error) {
	record, err := run.Ledger.Run(ctx)
	if err != nil {
		return runs.Result{}, err
	}
	result, err := sumUp(ctx, run, record, in)
	if err != nil {
		return result, err
	}
	if err := composeMail(ctx, run, &result); fault.IsPause(err) && in.Outcome != "" {
		withholdPatch(&result, in, err) // a run that has been cut short must end, and not pause
	} else if err != nil {
		return result, err
	}
	// A command that waits for a run writes its folder itself.
	unattended := record.Detached || record.Parent != ""
	atHome := in.Home == "" || in.Home == run.Dir.Host()
	if unattended && atHome {
		if err := report.WriteRun(ctx, run.Ledger, result, record.Out); err != nil {
			addNotice(&result, fmt.Sprintf("The results could not be written (%v); `show %s --out DIR` writes them.",
				err, record.ID))
		}
	}
	if err := saveCheckpoint(ctx, run.Ledger, in, result); err != nil {
		return result, err
	}
	if err := errors.Join(run.Ledger.ClearPaused(ctx), run.Ledger.SetWait(ctx, runs.Wait{})); err != nil {
		return result, err
	}
	return result, run.Ledger.End(ctx, result)
}

// WritePause records what a paused run has found so far, or else that it goes on.
func WritePause(ctx context.Context, run *work.Run, in Input, pause runs.Pause) error {
	if !pause.Holds() {
		return run.Ledger.ClearPaused(ctx)
	}
	record, err := run.Ledger.Run(ctx)
	if err != nil {
		return err
	}
	in.Outcome = pause.Outcome
	in.Reason = pause.Reason
	result, err := sumUp(ctx, run, record, in)
	if err != nil {
		return err
	}
	result.Pause = &pause
	if err := composeMail(ctx, run, &result); err != nil {
		withholdPatch(&result, in, err)
	}
	return run.Ledger.SetPaused(ctx, result)
}

// withholdPatch gives a run whose accepted patch could not be worded the outcome of what cut it short.
func withholdPatch(result *runs.Result, in Input, cause error) {
	result.Outcome = in.Outcome
	result.Summary = in.Reason
	if cause.Error() != in.Reason {
		result.Summary += " The accepted patch could not be written as a mail: " + cause.Error()
	}
}

// saveCheckpoint lets a run that has stopped at its budget, with no patch, go on with a larger one.
func saveCheckpoint(ctx context.Context, ledger runs.Ledger, in Input, result runs.Result) error {
	if result.Outcome != runs.OutcomeNoPatch || len(in.Halts) == 0 {
		return ledger.ClearCheckpoint(ctx)
	}
	checkpoint := runs.Checkpoint{Reopened: in.Reopened}
	for _, t := range result.Trajectories {
		checkpoint.Attempts = append(checkpoint.Attempts, runs.Attempt{Trajectory: t, Halt: in.Halts[t.Number]})
	}
	return ledger.SetCheckpoint(ctx, checkpoint)
}

// sumUp returns a run's result, but for its mail.
func sumUp(ctx context.Context, run *work.Run, record runs.Run, in Input) (runs.Result, error) {
	result := runs.Result{
		Version: runs.Version, Run: record.ID, Project: record.Project, Commit: record.Commit, Title: in.Baseline.Title,
		Started: record.Started, Ended: time.Now(), Model: run.Settings.Model, Replayed: run.Replay,
		Baseline: in.Baseline, Dossier: in.Dossier, Trajectories: append([]runs.Trajectory{}, in.Trajectories...),
		Bisection: in.Bisection, Backport: in.Backport, LaterChange: in.LaterChange,
	}
	if run.Replay {
		result.Model = runs.RecordedModel
	}
	exchanges, err := run.Ledger.Exchanges(ctx)
	if err != nil {
		return result, err
	}
	if err := addFigures(ctx, run.Ledger, exchanges, &result); err != nil {
		return result, err
	}
	if result.Candidates, err = run.Ledger.Candidates(ctx); err != nil {
		return result, err
	}
	Decide(&result, in.Outcome, in.Reason)
	if result.Outcome == runs.OutcomeAlreadyFixed {
		result.FixedBy = in.Bisection.Commit
		result.Baseline.Summary = in.Baseline.Absence()
	}
	result.Advice = advise(result, run.Settings, exchanges)
	return result, nil
}

// addNotice puts a sentence in the summary, and in the advice that is shown in its place.
func addNotice(result *runs.Result, notice string) {
	result.Summary += " " + notice
	if result.Advice != nil {
		result.Advice.Reasons = append(result.Advice.Reasons, notice)
	}
}

// addFigures takes usage and the files read from the ledger, which also knows them for stopped trajectories.
func addFigures(ctx context.Context, ledger runs.Ledger, exchanges []runs.Exchange, result *runs.Result) error {
	steps, err := ledger.Steps(ctx, nil)
	if err != nil {
		return err
	}
	usage := map[int]model.Usage{}
	for _, exchange := range exchanges {
		usage[exchange.Trajectory] = usage[exchange.Trajectory].Plus(exchange.Reply.Usage)
	}
	files := map[int][]string{}
	for _, step := range steps {
		files[step.Trajectory] = append(files[step.Trajectory], step.Files...)
	}
	for i := range result.Trajectories {
		t := &result.Trajectories[i]
		t.Usage = usage[t.Number]
		slices.Sort(files[t.Number])
		t.Files = append([]string{}, slices.Compact(files[t.Number])...)
		result.Usage = result.Usage.Plus(t.Usage)
	}
	return nil
}
