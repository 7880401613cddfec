package starter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/tools"
	"github.com/code-researcher/code-researcher/worker"
	"github.com/code-researcher/code-researcher/workflows"
)

// evaluating is one command's dealings with one evaluation.
type evaluating struct {
	*app
	records eval.Ledger
	plan    eval.Plan
	asked   *model.Client
}

// isEvaluation reports whether id is an evaluation's whole id. A part of one would also match its runs.
func (a *app) isEvaluation(ctx context.Context, id string) bool {
	if a.openState() != nil {
		return false
	}
	records, err := eval.Find(ctx, a.blobs, id)
	return err == nil && records.ID == id
}

func (a *app) resumeEvaluation(ctx context.Context, o evalOptions) (err error) {
	e := &evaluating{app: a}
	if e.records, err = eval.Find(ctx, a.blobs, o.resume); err != nil {
		return err
	}
	if e.plan, err = e.records.Plan(ctx); err != nil {
		return err
	}
	e.plan.Out = cmp.Or(o.out, e.plan.Out)
	progress, err := e.records.Progress(ctx)
	if err != nil {
		return err
	} else if progress.Ended && progress.Halted == "" && !o.retry {
		return e.deliver(ctx, "")
	}
	if e.plan.Cluster != worker.Cluster() {
		return fault.Setup("the evaluation %s was started with TEMPORAL_ADDRESS=%q; set it so again", e.plan.ID, e.plan.Cluster)
	}
	if err := cmp.Or(e.equip(ctx), report.PrepareEvaluation(e.plan.Out)); err != nil {
		return err
	}
	return e.drive(ctx)
}

// equip finds at the outset what would otherwise break every case in turn.
func (e *evaluating) equip(ctx context.Context) error {
	var settings config.Settings
	if err := cmp.Or(json.Unmarshal(e.plan.Settings, &settings), tools.Check(ctx)); err != nil {
		return err
	}
	if err := needSandbox(ctx, settings.Checking); err != nil {
		return err
	}
	if e.plan.Grader == "" && !slices.ContainsFunc(e.plan.Arms, func(arm eval.Arm) bool { return arm.Kind.AsksModel() }) {
		return nil
	}
	var err error
	if e.asked, err = modelOf(settings); err != nil {
		return err
	}
	return e.asked.CheckKey(ctx)
}

// drive takes the evaluation through one pass: the one under way, or a new one if the last has ended.
func (e *evaluating) drive(ctx context.Context) error {
	resume := "`code-researcher eval --resume " + e.plan.ID + "`"
	e.afterInterrupt = "; go on with " + resume
	notes := feed[eval.Note]{read: e.records.Notes, warn: e.warnOf}
	printNotes := progress{interval: batchInterval, report: func(ctx context.Context) {
		for _, note := range notes.next(ctx) {
			e.say("%8s %s", note.At.Sub(e.plan.Started).Round(time.Second), note.Text)
		}
	}}
	progress, err := e.advance(ctx)
	if err != nil {
		return err
	}
	notes.next(ctx) // earlier commands have printed these
	e.say("Evaluation %s. If it is cut off, go on with %s.", e.plan.ID, resume)
	ctx, connection, err := e.dial(ctx)
	if err != nil {
		return err
	}
	ending, err := e.conduct(ctx, connection, errand{
		queues: worker.Queues(e.plan.ID), asked: e.asked,
		start: func(ctx context.Context) (client.WorkflowRun, error) {
			return connection.StartEvaluation(ctx, workflows.EvaluateInput{
				Evaluation: e.plan.ID, Pass: progress.Pass, Bugs: len(e.plan.Bugs), Arms: len(e.plan.Arms),
				Parallel: e.plan.Parallel, Grade: e.plan.Grader != "", Discard: e.plan.Discard,
			})
		},
		progress: printNotes,
	})
	if err != nil {
		return err
	}
	if progress.Ended = true; ending != nil {
		progress.Halted = ending.Error()
		if failure, ok := errors.AsType[*temporal.ApplicationError](ending); ok {
			progress.Halted = failure.Message()
		}
	}
	if err := e.records.Advance(ctx, progress); err != nil {
		return err
	}
	return e.deliver(ctx, progress.Halted)
}

// advance records the pass that this command works on, and what it works with.
func (e *evaluating) advance(ctx context.Context) (eval.Progress, error) {
	progress, err := e.records.Progress(ctx)
	if err != nil {
		return progress, err
	} else if progress.Ended {
		progress.Pass, progress.Ended, progress.Halted = progress.Pass+1, false, ""
	}
	compilers, err := e.compilers(ctx)
	if err != nil {
		return progress, err
	}
	now, known := eval.Survey(ctx, version(), activities.PromptHashes(), compilers), progress.Environments
	if len(known) == 0 || !reflect.DeepEqual(known[len(known)-1], now) {
		progress.Environments = append(progress.Environments, now)
	}
	return progress, e.records.Advance(ctx, progress)
}

// compilers returns those that the cases name, each with what its case's builds may see.
func (e *evaluating) compilers(ctx context.Context) (map[string]sandbox.Box, error) {
	var settings config.Checking
	if err := json.Unmarshal(e.plan.Settings, &settings); err != nil {
		return nil, err
	}
	boxes := map[string]sandbox.Box{}
	for _, bug := range e.plan.Bugs {
		pinned, err := store.Load[config.Pinned](ctx, e.blobs, bug.Case)
		if err != nil {
			return nil, err
		} else if pinned.Kernel == nil || pinned.Kernel.Compiler == "" {
			continue
		}
		box := sandbox.Box{Disabled: settings.NoSandbox, Hidden: []string{string(e.state)}, Env: pinned.Environ()}
		for _, path := range pinned.Mounts {
			box.Mounts = append(box.Mounts, sandbox.Mount{Host: path, Guest: path})
		}
		boxes[pinned.Kernel.Compiler] = box
	}
	return boxes, nil
}

func (e *evaluating) deliver(ctx context.Context, halted string) error {
	result, err := e.records.Report(ctx)
	if err != nil {
		return err
	}
	if halted != "" {
		e.say("code-researcher: the evaluation stopped early: %s\nOnce that is mended, go on with `code-researcher eval --resume %s`.", halted, e.plan.ID)
	}
	if err := report.WriteEvaluation(result, e.plan.Out); err != nil {
		return fmt.Errorf("%w. The result is kept: `code-researcher eval --resume %s --out DIR` writes it", err, e.plan.ID)
	}
	if err := e.printEvaluation(result, e.plan.Out); err != nil {
		return err
	}
	return exitStatus(evalStatus(result, halted != ""))
}
