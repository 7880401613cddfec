package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// TrialInput names one bug in one arm of an evaluation. Bugs and arms count from 0.
type TrialInput struct {
	Evaluation string `json:"evaluation"`
	Pass       int    `json:"pass,omitempty"`
	Bug        int    `json:"bug"`
	Arm        int    `json:"arm"`
}

// TrialStart says what a trial needs: nothing more, a run, or else only the validator.
type TrialStart struct {
	Ended bool `json:"ended,omitempty"`
	// Again means that the trial broke in an earlier pass.
	Again bool      `json:"again,omitempty"`
	Run   *Enrolled `json:"run,omitempty"`
}

// TrialEnd is the short form of a trial's outcome.
type TrialEnd struct {
	Status score.Status `json:"status"`
	// Stalled is the reason why a crash that reproduced could not be worked on, which is seldom the case's own.
	Stalled string `json:"stalled,omitempty"`
}

// FailTrialInput records a trial that an activity could not finish.
type FailTrialInput struct {
	TrialInput
	Outcome runs.Outcome `json:"outcome"`
	Reason  string       `json:"reason"`
}

// trial is one attempt at one of an evaluation's activities. The job of its work never holds the fix.
type trial struct {
	*work
	TrialInput
	records eval.Ledger
	plan    eval.Plan
	bug     eval.Bug
	arm     eval.Arm
	fix     eval.KnownFix
}

func attemptTrial[T any](ctx context.Context, a *Activities, in TrialInput, body func(*trial, context.Context) (T, error)) (T, error) {
	return attempt(ctx, a, Task{}, func(ctx context.Context, w *work) (result T, err error) {
		own := *w
		t := &trial{work: &own, TrialInput: in, records: eval.Ledger{Blobs: a.blobs, ID: in.Evaluation}}
		if t.plan, err = t.records.Plan(ctx); err != nil {
			return result, err
		}
		t.bug, t.arm, t.ledger.ID = t.plan.Bugs[in.Bug], t.plan.Arms[in.Arm], t.runID()
		var errCase, errFix error
		t.Case, errCase = store.Load[config.Pinned](ctx, a.blobs, t.bug.Case)
		t.fix, errFix = store.Load[eval.KnownFix](ctx, a.blobs, t.bug.Fix)
		if err := errors.Join(errCase, errFix, json.Unmarshal(t.arm.Settings, &t.Settings)); err != nil {
			return result, err
		}
		return body(t, ctx)
	})
}

func (t *trial) runID() string {
	id := fmt.Sprintf("%s-%d-%d-%s", t.plan.ID, t.Bug+1, t.Arm+1, runs.Slug(t.plan.Bugs[t.Bug].Name))
	if t.Pass > 0 {
		id += fmt.Sprint("-again-", t.Pass)
	}
	return id
}

// BeginTrial records the run that a trial needs, or ends a trial that needs nothing.
func (a *Activities) BeginTrial(ctx context.Context, in TrialInput) (TrialStart, error) {
	return attemptTrial(ctx, a, in, (*trial).start)
}

func (t *trial) start(ctx context.Context) (start TrialStart, err error) {
	earlier, err := t.records.Outcome(ctx, t.Bug, t.Arm)
	if err != nil || earlier != nil && (earlier.Pass == t.Pass || !earlier.Trial.Status.Broken()) {
		return TrialStart{Ended: true}, err
	}
	if status, reason, err := t.hopeless(ctx); err != nil {
		return start, err
	} else if status != "" {
		_, err := t.end(ctx, t.outcome(status, reason))
		return TrialStart{Ended: true}, err
	}
	if start.Again = earlier != nil; !t.arm.Kind.AsksModel() {
		return start, t.note(ctx, "begun", "building and reproducing")
	}
	job := t.Job
	job.WholeIndexes, job.GivenStack = true, t.arm.Kind == score.StackFiles
	if t.arm.Kind == score.FaultyFiles {
		if job.GivenFiles, err = t.faultyFiles(ctx); err != nil {
			return start, err
		}
	}
	out := filepath.Join(t.plan.Out, "runs", fmt.Sprint(t.Bug+1, "-", runs.Slug(t.bug.Name)), fmt.Sprint(t.Arm+1, "-", runs.Slug(t.arm.Name)))
	run, err := t.enrol(ctx, runs.Run{ID: t.runID(), Started: time.Now(), Parent: t.plan.ID, Out: out, Cluster: t.plan.Cluster}, job)
	if start.Run = &run; err != nil {
		return start, err
	}
	return start, t.note(ctx, "begun", "started the run "+run.Run)
}

// hopeless gives the status of a trial that is not worth starting. A case that did not build or crash in the first arm would not in the others.
func (t *trial) hopeless(ctx context.Context) (status score.Status, reason string, err error) {
	switch {
	case t.bug.Unusable != "":
		return t.bug.Unusable, t.bug.Problem, nil
	case t.arm.Kind == score.FaultyFiles && len(t.fix.Files) == 0:
		return score.BadSetup, "the faulty files are not known; add the case's fix.patch", nil
	case t.Arm == 0:
		return "", "", nil
	}
	first, err := t.records.Outcome(ctx, t.Bug, 0)
	if first != nil && first.Trial.Title == "" && t.plan.Arms[0].Kind != score.FaultyFiles &&
		(first.Trial.Status == score.NotReproduced || first.Trial.Status == score.BadSetup) {
		return first.Trial.Status, first.Trial.Detail, nil
	}
	return "", "", err
}

// faultyFiles leaves out the files that the fix adds, whose very names would give it away.
func (t *trial) faultyFiles(ctx context.Context) (files []string, err error) {
	repo, err := t.Case.Repository(ctx, t.state)
	if err != nil {
		return nil, err
	}
	for _, file := range t.fix.Files {
		if _, err := repo.ReadFile(ctx, t.Case.Commit, file); err == nil {
			files = append(files, file)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

// FailTrial counts a trial apart, as a bad set-up or a fault of the machine.
func (a *Activities) FailTrial(ctx context.Context, in FailTrialInput) (TrialEnd, error) {
	return attemptTrial(ctx, a, in.TrialInput, func(t *trial, ctx context.Context) (TrialEnd, error) {
		return t.end(ctx, t.outcome(statusOf(in.Outcome), in.Reason))
	})
}

// DiscardBuilds deletes the build trees of a bug's commit, which it returns. Whoever wants one later builds it again.
func (a *Activities) DiscardBuilds(ctx context.Context, in TrialInput) (commit string, err error) {
	return attemptTrial(ctx, a, in, func(t *trial, ctx context.Context) (string, error) {
		if t.bug.Commit == "" {
			return "", nil
		}
		return t.bug.Commit, t.trees.RemoveCommit(ctx, t.bug.Commit)
	})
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

func (t *trial) outcome(status score.Status, detail string) eval.Outcome {
	o := eval.Outcome{Pass: t.Pass, Trial: t.plan.Trial(t.Bug, t.Arm)}
	o.Trial.Status, o.Trial.Detail, o.Trial.Fix = status, text.Clip(detail, maxDetail), t.fix.Fix
	return o
}

func (t *trial) end(ctx context.Context, o eval.Outcome) (TrialEnd, error) {
	end, said := TrialEnd{Status: o.Trial.Status}, string(o.Trial.Status)
	if end.Status.Broken() && o.Trial.Title != "" {
		end.Stalled = text.Line(o.Trial.Detail, 2*maxSummary)
	}
	if end.Status != score.Resolved {
		said += ": " + text.Line(o.Trial.Detail, 2*maxSummary)
	}
	return end, errors.Join(t.note(ctx, "ended", said), t.records.End(ctx, t.Bug, t.Arm, o))
}

func (t *trial) note(ctx context.Context, event, line string) error {
	who := t.bug.Name
	if len(t.plan.Arms) > 1 {
		who += ", " + t.arm.Name
	}
	return t.records.Note(ctx, fmt.Sprintf("%d-%d-%d-%s", t.Pass, t.Bug, t.Arm, event), fmt.Sprintf("[%d/%d] %s: %s", t.Bug+1, len(t.plan.Bugs), who, line))
}

// PromptHashes returns the SHA-256 of each prompt's file.
func PromptHashes() map[string]string {
	hashes := map[string]string{}
	names, _ := fs.Glob(promptFiles, "prompts/*") // the files are built in
	for _, name := range names {
		content, _ := promptFiles.ReadFile(name)
		hashes[strings.TrimPrefix(name, "prompts/")] = string(store.Hash(content))
	}
	return hashes
}
