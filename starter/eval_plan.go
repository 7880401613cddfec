package starter

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/syzbot"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/starter/internal/suite"
	"github.com/code-researcher/code-researcher/worker"
)

// beginEvaluation does all that is free before anything that is not: read, estimate, check, download, and then run.
func (a *app) beginEvaluation(ctx context.Context, o evalOptions, path string) error {
	entries, arms, err := a.readSuite(o, path)
	if err != nil {
		return err
	}
	estimate := a.forecast(o, entries, arms)
	if o.estimate {
		return printResult(a, estimate, func() { a.print(plain, "%s", estimate) })
	}
	a.say("%s", estimate)
	if o.keys.Repo == "" && slices.ContainsFunc(entries, suite.Entry.IsRecord) {
		return fault.Setup("kBenchSyz's records hold no source; add --repo with a full clone of mainline Linux")
	}
	plan, err := o.outline(ctx, a.blobs, path, entries, arms)
	if err != nil {
		return err
	}
	e := &evaluating{app: a, plan: plan}
	if err := e.equip(ctx); err != nil {
		return err
	}
	if o.out != "" {
		if err := report.PrepareEvaluation(o.out); err != nil {
			return err
		}
	}
	if e.plan.Bugs, err = a.pinSuite(ctx, o, entries); err != nil {
		return err
	}
	if err := e.record(ctx, o.afresh); err != nil {
		return err
	}
	e.warnBeforeSpending()
	return e.drive(ctx)
}

func (a *app) readSuite(o evalOptions, path string) (entries []suite.Entry, arms []suite.Arm, err error) {
	all, err := suite.List(path, o.keys)
	if err != nil {
		return nil, nil, err
	}
	if o.onlyFrom != "" {
		names, err := eval.ReadNames(o.onlyFrom)
		if o.only = append(o.only, names...); err != nil {
			return nil, nil, err
		}
	}
	if entries, err = suite.Select(all, o.only); err != nil || o.prepare {
		return entries, []suite.Arm{{Name: "prepare", Kind: score.Preparation, Settings: o.settings}}, err
	}
	arms, warnings, err := suite.Predicted(o.predictions, suite.Names(all), o.settings)
	if a.warn(warnings...); err != nil {
		return nil, nil, err
	}
	if len(arms) == 0 {
		o.compare = append([]string{suite.Ours}, o.compare...)
	}
	for _, name := range o.compare {
		arm, err := suite.Compare(name, o.settings)
		if err != nil {
			return nil, nil, err
		}
		if i := slices.IndexFunc(arms, func(other suite.Arm) bool { return other.Name == name }); i < 0 {
			arms = append(arms, arm)
		} else if arms[i].Kind == score.Predictions {
			return nil, nil, fault.Setup("both an agent and a comparison are named %q; give its file as --predictions NAME=FILE", name)
		}
	}
	return entries, arms, nil
}

func (a *app) forecast(o evalOptions, entries []suite.Entry, arms []suite.Arm) score.Estimate {
	var targets []score.Target
	var workloads []score.Workload
	for _, entry := range entries {
		if entry.Problem == nil {
			targets = append(targets, entry.Target())
		} else {
			a.warn(entry.Name + " is counted apart: " + entry.Problem.Error())
		}
	}
	for _, arm := range arms {
		workloads = append(workloads, arm.Workload())
	}
	a.say("A rough estimate for %s in %s, on %s, with nothing built yet:",
		text.Count(len(targets), "case"), text.Count(len(arms), "arm"), text.Count(runtime.NumCPU(), "processor"))
	if !o.discard && len(targets) > o.parallel && slices.Contains(targets, score.FullKernel) {
		a.warn("each kernel's build trees take gigabytes, and stay; --discard-builds deletes them as it goes")
	}
	return score.Forecast(targets, workloads, runtime.NumCPU(), o.parallel)
}

// outline returns the plan without its bugs, and without what would differ if it were made again.
func (o evalOptions) outline(ctx context.Context, blobs *store.Store, path string, entries []suite.Entry, arms []suite.Arm) (plan eval.Plan, err error) {
	plan = eval.Plan{Version: score.Version, Cluster: worker.Cluster(), Parallel: min(o.parallel, len(entries)), Grader: o.grader, Discard: o.discard}
	for _, arm := range arms {
		stored, err := arm.Store(ctx, blobs, suite.Names(entries))
		if err != nil {
			return plan, err
		}
		if plan.Arms = append(plan.Arms, stored); !o.noGrade {
			plan.Grader = cmp.Or(plan.Grader, stored.Model)
		}
	}
	if plan.Settings, err = json.Marshal(o.settings); err != nil {
		return plan, err
	}
	if plan.Suite, err = filepath.Abs(path); err != nil || o.out == "" {
		return plan, err
	}
	plan.Out, err = filepath.Abs(o.out)
	return plan, err
}

func (a *app) pinSuite(ctx context.Context, o evalOptions, entries []suite.Entry) ([]eval.Bug, error) {
	const every = 5 * time.Second
	dashboard, err := syzbot.New(o.syzbot)
	if err != nil {
		return nil, err
	}
	last := time.Now()
	pinner := suite.Pinner{State: a.state, Blobs: a.blobs, Keys: o.keys, Download: dashboard.Text, Progress: func(done int, name string) {
		if time.Since(last) > every {
			last = time.Now()
			a.say("Reading case %d of %d: %s", done+1, len(entries), name)
		}
	}}
	a.afterInterrupt = "; what was downloaded is kept for the same command"
	return pinner.Pin(ctx, entries)
}

func (e *evaluating) warnBeforeSpending() {
	for _, bug := range e.plan.Bugs {
		for _, warning := range bug.Warnings {
			e.warn(bug.Name + ": " + warning)
		}
	}
	held, _ := report.ReadEvaluation(e.plan.Out) // a folder with no report has nothing to lose
	for _, earlier := range held.Evaluations {
		if earlier.ID != e.plan.ID {
			e.warn("the report of " + earlier.ID + " will be replaced; `eval --report " + earlier.ID + " --out DIR` writes it again")
		}
	}
}

// record stores the plan, unless the same one was left unfinished: the same command again must not pay twice.
func (e *evaluating) record(ctx context.Context, afresh bool) error {
	likeness, err := store.Key(struct {
		Plan    eval.Plan
		Prompts map[string]string
	}{e.plan, activities.PromptHashes()})
	if err != nil {
		return err
	}
	unfinished, found, err := eval.Unfinished(ctx, e.blobs, likeness)
	if err != nil {
		return err
	} else if found && !afresh {
		e.say("The same evaluation was left unfinished, so it goes on. --afresh would start anew.")
		e.records = unfinished
		e.plan, err = unfinished.Plan(ctx)
		return err
	}
	e.plan.ID, e.plan.Started = runs.NewID("eval"), time.Now()
	e.plan.Out = cmp.Or(e.plan.Out, e.state.Join(state.Results, e.plan.ID))
	e.records = eval.Ledger{Blobs: e.blobs, ID: e.plan.ID}
	return e.records.Begin(ctx, e.plan, likeness)
}
