// Package trial does an evaluation's work on one bug in one arm: it starts the run, or judges another
// agent's patches, and compares the outcome with the maintainers' fix.
//
// Each exported method of Trial is one step, and is safe to run twice. The Evaluate workflow decides their order.
package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Input names one bug in one arm of an evaluation. Bugs and arms count from 0.
type Input struct {
	Evaluation string `json:"evaluation"`
	Pass       int    `json:"pass,omitempty"`
	Bug        int    `json:"bug"`
	Arm        int    `json:"arm"`
}

// Start says what a trial needs: nothing more, a run, or else only the validator.
type Start struct {
	Ended bool `json:"ended,omitempty"`
	// Again means that the trial broke in an earlier pass.
	Again bool           `json:"again,omitempty"`
	Run   *work.Enrolled `json:"run,omitempty"`
}

// End is the short form of a trial's outcome.
type End struct {
	Status score.Status `json:"status"`
	// Stalled is the reason why a crash that reproduced could not be worked on, which is seldom the case's own.
	Stalled string `json:"stalled,omitempty"`
}

// Trial is one bug in one arm.
type Trial struct {
	work.Env
	in      Input
	records eval.Ledger
	plan    eval.Plan
	bug     eval.Bug
	arm     eval.Arm
	// job is what the trial's run is given. It never holds the fix.
	job work.Job
	fix eval.KnownFix
}

// Open loads a trial.
func Open(ctx context.Context, env work.Env, in Input) (t *Trial, err error) {
	t = &Trial{Env: env, in: in, records: eval.Ledger{Blobs: env.Blobs, ID: in.Evaluation}}
	if t.plan, err = t.records.Plan(ctx); err != nil {
		return nil, err
	}
	t.bug = t.plan.Bugs[in.Bug]
	t.arm = t.plan.Arms[in.Arm]
	if t.job.Case, err = store.Load[config.Pinned](ctx, env.Blobs, t.bug.Case); err != nil {
		return nil, err
	}
	if t.fix, err = store.Load[eval.KnownFix](ctx, env.Blobs, t.bug.Fix); err != nil {
		return nil, err
	}
	return t, json.Unmarshal(t.arm.Settings, &t.job.Settings)
}

// ledger returns the records of the trial's run.
func (t *Trial) ledger() runs.Ledger {
	id := fmt.Sprintf("%s-%d-%d-%s", t.plan.ID, t.in.Bug+1, t.in.Arm+1, runs.Slug(t.bug.Name))
	if t.in.Pass > 0 {
		id += fmt.Sprint("-again-", t.in.Pass)
	}
	return runs.Ledger{Blobs: t.Blobs, ID: id}
}

// Begin records the run that the trial needs, or ends a trial that needs nothing.
func (t *Trial) Begin(ctx context.Context) (Start, error) {
	earlier, err := t.records.Outcome(ctx, t.in.Bug, t.in.Arm)
	if err != nil {
		return Start{}, err
	}
	again := earlier != nil
	if again && (earlier.Pass == t.in.Pass || !earlier.Trial.Status.Broken()) {
		return Start{Ended: true}, nil
	}
	status, reason, err := t.whyNotStart(ctx)
	if err != nil {
		return Start{}, err
	}
	if status != "" {
		_, err := t.end(ctx, t.newOutcome(status, reason))
		return Start{Ended: true}, err
	}
	if !t.arm.Kind.AsksModel() {
		return Start{Again: again}, t.note(ctx, "begun", "building and reproducing")
	}
	run, err := t.enrol(ctx)
	if err != nil {
		return Start{}, err
	}
	return Start{Again: again, Run: &run}, t.note(ctx, "begun", "started the run "+run.Run)
}

// whyNotStart gives a status and a reason if the trial is not worth starting.
func (t *Trial) whyNotStart(ctx context.Context) (status score.Status, reason string, err error) {
	switch {
	case t.bug.Unusable != "":
		return t.bug.Unusable, t.bug.Problem, nil
	case t.arm.Kind == score.FaultyFiles && len(t.fix.Files) == 0:
		return score.BadSetup, "the faulty files are not known; add the case's fix.patch", nil
	case t.in.Arm == 0 || t.plan.Arms[0].Kind == score.FaultyFiles:
		return "", "", nil
	}
	// A case that did not build or crash in the first arm would not do so in the others.
	first, err := t.records.Outcome(ctx, t.in.Bug, 0)
	if err != nil || first == nil || first.Trial.Title != "" {
		return "", "", err
	}
	if first.Trial.Status == score.NotReproduced || first.Trial.Status == score.BadSetup {
		return first.Trial.Status, first.Trial.Detail, nil
	}
	return "", "", nil
}

func (t *Trial) enrol(ctx context.Context) (_ work.Enrolled, err error) {
	job := t.job
	job.WholeIndexes = true
	job.GivenStack = t.arm.Kind == score.StackFiles
	if t.arm.Kind == score.FaultyFiles {
		if job.GivenFiles, err = t.faultyFiles(ctx); err != nil {
			return work.Enrolled{}, err
		}
	}
	bugFolder := fmt.Sprint(t.in.Bug+1, "-", runs.Slug(t.bug.Name))
	armFolder := fmt.Sprint(t.in.Arm+1, "-", runs.Slug(t.arm.Name))
	run, err := work.Enrol(ctx, t.Blobs, runs.Run{
		ID: t.ledger().ID, Started: time.Now(), Parent: t.plan.ID, Cluster: t.plan.Cluster,
		Out: filepath.Join(t.plan.Out, "runs", bugFolder, armFolder),
	}, job)
	return job.Enrolled(run), err
}

// faultyFiles leaves out the files that the fix adds, whose very names would give it away.
func (t *Trial) faultyFiles(ctx context.Context) (files []string, err error) {
	repo, err := t.Repository(ctx, t.job.Case)
	if err != nil {
		return nil, err
	}
	for _, file := range t.fix.Files {
		_, err := repo.ReadFile(ctx, t.job.Case.Commit, file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// Fail counts the trial apart, as a bad set-up or a fault of the machine.
func (t *Trial) Fail(ctx context.Context, outcome runs.Outcome, reason string) (End, error) {
	return t.end(ctx, t.newOutcome(statusOf(outcome), reason))
}

// DiscardBuilds deletes the build trees of the bug's commit, which it returns. Whoever wants one later builds it again.
func (t *Trial) DiscardBuilds(ctx context.Context) (commit string, err error) {
	if t.bug.Commit == "" {
		return "", nil
	}
	return t.bug.Commit, t.Trees.RemoveCommit(ctx, t.bug.Commit)
}

func statusOf(outcome runs.Outcome) score.Status {
	switch outcome {
	case runs.OutcomeAccepted:
		return score.Resolved
	case runs.OutcomeNoPatch, runs.OutcomeUnverified:
		return score.Unresolved
	case runs.OutcomeNotReproduced:
		return score.NotReproduced
	case runs.OutcomeBadSetup:
		return score.BadSetup
	}
	return score.Fault
}

func (t *Trial) newOutcome(status score.Status, detail string) eval.Outcome {
	outcome := eval.Outcome{Pass: t.in.Pass, Trial: t.plan.Trial(t.in.Bug, t.in.Arm)}
	outcome.Trial.Status = status
	outcome.Trial.Detail = text.Clip(detail, work.MaxDetail)
	outcome.Trial.Fix = t.fix.Fix
	return outcome
}

func (t *Trial) end(ctx context.Context, outcome eval.Outcome) (End, error) {
	end := End{Status: outcome.Trial.Status}
	detail := text.Line(outcome.Trial.Detail, work.MaxLine)
	if end.Status.Broken() && outcome.Trial.Title != "" {
		end.Stalled = detail
	}
	line := string(end.Status)
	if end.Status != score.Resolved {
		line += ": " + detail
	}
	if err := t.note(ctx, "ended", line); err != nil {
		return end, err
	}
	return end, t.records.End(ctx, t.in.Bug, t.in.Arm, outcome)
}

// note records a line of progress.
func (t *Trial) note(ctx context.Context, event, line string) error {
	who := t.bug.Name
	if len(t.plan.Arms) > 1 {
		who += ", " + t.arm.Name
	}
	name := fmt.Sprintf("%d-%d-%d-%s", t.in.Pass, t.in.Bug, t.in.Arm, event)
	return t.records.Note(ctx, name, fmt.Sprintf("[%d/%d] %s: %s", t.in.Bug+1, len(t.plan.Bugs), who, line))
}
