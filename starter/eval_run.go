package starter

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/starter/internal/suite"
	"github.com/code-researcher/code-researcher/worker"
)

// beginEvaluation does all that is free before anything that is not: it reads, estimates, checks and downloads,
// and only then runs.
func (a *app) beginEvaluation(ctx context.Context, o evalOptions, path string) error {
	cases, err := a.readSuite(o, path)
	if err != nil {
		return err
	}
	estimate := a.forecast(o, cases)
	if o.estimate {
		return printResult(a, estimate, func() { a.print(plain, "%s", estimate) })
	}
	a.say("%s", estimate)
	if o.keys.Repo == "" && slices.ContainsFunc(cases.entries, suite.Entry.IsRecord) {
		return fault.Setup("kBenchSyz's records hold no source; add --repo with a full clone of mainline Linux")
	}
	plan, err := o.draftPlan(ctx, a.blobs, cases)
	if err != nil {
		return err
	}
	client := a.newClient(worker.Options{})
	defer client.Close()
	if err := client.CheckEvaluation(ctx, plan); err != nil {
		return err
	}
	if o.out != "" {
		if err := report.PrepareEvaluation(o.out); err != nil {
			return err
		}
	}
	plan.Bugs, err = a.pinSuite(ctx, o, cases.entries)
	if err != nil {
		return err
	}
	plan, err = client.RecordEvaluation(ctx, plan, o.afresh)
	if err != nil {
		return err
	}
	a.warnBeforeSpending(plan)
	return a.runEvaluation(ctx, client, plan)
}

func (a *app) warnBeforeSpending(plan eval.Plan) {
	for _, bug := range plan.Bugs {
		for _, warning := range bug.Warnings {
			a.warn(bug.Name + ": " + warning)
		}
	}
	current, _ := report.ReadEvaluation(plan.Out) // a folder with no report has nothing to lose
	for _, earlier := range current.Evaluations {
		if earlier.ID != plan.ID {
			a.warn(fmt.Sprintf("the report of %s will be replaced; `eval --report %[1]s --out DIR` writes it again",
				earlier.ID))
		}
	}
}

// isEvaluation reports whether id is an evaluation's whole id. A part of one would also match its runs.
func (a *app) isEvaluation(ctx context.Context, id string) bool {
	records, err := eval.Find(ctx, a.blobs, id)
	return err == nil && records.ID == id
}

func (a *app) resumeEvaluation(ctx context.Context, o evalOptions) error {
	records, err := eval.Find(ctx, a.blobs, o.resume)
	if err != nil {
		return err
	}
	plan, err := records.Plan(ctx)
	if err != nil {
		return err
	}
	plan.Out = cmp.Or(o.out, plan.Out)
	progress, err := records.Progress(ctx)
	if err != nil {
		return err
	}
	if progress.Ended && progress.Halted == "" && !o.retry {
		return a.deliverEvaluation(ctx, plan)
	}
	client := a.newClient(worker.Options{})
	defer client.Close()
	if err := client.CheckEvaluation(ctx, plan); err != nil {
		return err
	}
	if err := report.PrepareEvaluation(plan.Out); err != nil {
		return err
	}
	return a.runEvaluation(ctx, client, plan)
}

func (a *app) runEvaluation(ctx context.Context, client *worker.Client, plan eval.Plan) error {
	a.resumeHint = "; go on with `code-researcher eval --resume " + plan.ID + "`"
	if err := client.RunEvaluation(ctx, plan.ID, version()); err != nil {
		return a.hintIfDiskFull(err)
	}
	return a.deliverEvaluation(ctx, plan)
}

// deliverEvaluation writes out the report of an evaluation that has ended or paused, prints it, and
// returns its exit status.
func (a *app) deliverEvaluation(ctx context.Context, plan eval.Plan) error {
	records := eval.Ledger{Blobs: a.blobs, ID: plan.ID}
	progress, err := records.Progress(ctx)
	if err != nil {
		return err
	}
	result, err := records.Report(ctx)
	if err != nil {
		return err
	}
	pause, err := records.Pause(ctx)
	if err != nil {
		return err
	}
	halted := progress.Halted != ""
	status := evalStatus(result, halted)
	if halted {
		stop := "stopped early"
		if !progress.Ended && pause.Holds() {
			stop = "is paused"
			status = outcomeStatuses[pause.Outcome]
		}
		a.say("code-researcher: the evaluation %s: %s", stop, progress.Halted)
		a.say("Once that is mended, go on with `code-researcher eval --resume %s`.", plan.ID)
	}
	if err := report.WriteEvaluation(result, plan.Out); err != nil {
		return fmt.Errorf("%w. The result is kept: `code-researcher eval --resume %s --out DIR` writes it",
			err, plan.ID)
	}
	if err := a.printEvaluation(result, plan.Out); err != nil {
		return err
	}
	return exitStatus(status)
}
