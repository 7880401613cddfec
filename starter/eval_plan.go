package starter

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/syzbot"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/starter/internal/suite"
	"github.com/code-researcher/code-researcher/worker"
)

// selection is the cases of a suite that an evaluation takes, and the arms that work on them.
type selection struct {
	path    string
	entries []suite.Entry
	arms    []suite.Arm
}

func (a *app) readSuite(o evalOptions, path string) (selection, error) {
	all, err := suite.List(path, o.keys)
	if err != nil {
		return selection{}, err
	}
	if o.onlyFrom != "" {
		names, err := eval.ReadNames(o.onlyFrom)
		if err != nil {
			return selection{}, err
		}
		o.only = append(o.only, names...)
	}
	entries, err := suite.Select(all, o.only)
	if err != nil {
		return selection{}, err
	}
	arms, err := a.chooseArms(o, suite.Names(all))
	return selection{path: path, entries: entries, arms: arms}, err
}

// chooseArms returns the arms of other agents' predictions, or else ours, and then those of --compare.
func (a *app) chooseArms(o evalOptions, caseNames []string) ([]suite.Arm, error) {
	if o.prepare {
		return []suite.Arm{{Name: "prepare", Kind: score.Preparation, Settings: o.settings}}, nil
	}
	arms, warnings, err := suite.PredictionArms(o.predictions, caseNames, o.settings)
	a.warn(warnings...) // they may explain the error
	if err != nil {
		return nil, err
	}
	if len(arms) == 0 {
		o.compare = append([]string{suite.Ours}, o.compare...)
	}
	for _, name := range o.compare {
		arm, err := suite.Compare(name, o.settings)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(arms, func(other suite.Arm) bool { return other.Name == name })
		if i < 0 {
			arms = append(arms, arm)
		} else if arms[i].Kind == score.Predictions {
			return nil, fault.Setup("both an agent and a comparison are named %q; "+
				"give its file as --predictions NAME=FILE", name)
		}
	}
	return arms, nil
}

// forecast prints what its estimate is for, and returns the estimate.
func (a *app) forecast(o evalOptions, cases selection) score.Estimate {
	var targets []score.Target
	for _, entry := range cases.entries {
		if entry.Problem == nil {
			targets = append(targets, entry.Target())
		} else {
			a.warn(entry.Name + " is counted apart: " + entry.Problem.Error())
		}
	}
	var workloads []score.Workload
	for _, arm := range cases.arms {
		workloads = append(workloads, arm.Workload())
	}
	a.say("A rough estimate for %s in %s, on %s, with nothing built yet:",
		text.Count(len(targets), "case"), text.Count(len(cases.arms), "arm"), text.Count(runtime.NumCPU(), "processor"))
	if !o.discard && len(targets) > o.parallel && slices.Contains(targets, score.FullKernel) {
		a.warn("each kernel's build trees take gigabytes, and stay; --discard-builds deletes them as it goes")
	}
	return score.Forecast(targets, workloads, runtime.NumCPU(), o.parallel)
}

// draftPlan returns the plan without its bugs, and without what would differ if it were made again.
func (o *evalOptions) draftPlan(ctx context.Context, blobs *store.Store, cases selection) (plan eval.Plan, err error) {
	plan = eval.Plan{
		Version:  score.Version,
		Cluster:  worker.Cluster(),
		Parallel: min(o.parallel, len(cases.entries)),
		Grader:   o.grader,
		Discard:  o.discard,
	}
	for _, arm := range cases.arms {
		stored, err := arm.Store(ctx, blobs, suite.Names(cases.entries))
		if err != nil {
			return plan, err
		}
		plan.Arms = append(plan.Arms, stored)
		if !o.noGrade {
			plan.Grader = cmp.Or(plan.Grader, stored.Model)
		}
	}
	plan.Settings, err = json.Marshal(o.settings)
	if err != nil {
		return plan, err
	}
	plan.Suite, err = filepath.Abs(cases.path)
	if err != nil {
		return plan, err
	}
	if o.out != "" {
		plan.Out, err = filepath.Abs(o.out)
	}
	return plan, err
}

// pinSuite downloads what the cases need, and fixes their commits and files.
func (a *app) pinSuite(ctx context.Context, o evalOptions, entries []suite.Entry) ([]eval.Bug, error) {
	const progressInterval = 5 * time.Second
	dashboard, err := syzbot.New(o.syzbot)
	if err != nil {
		return nil, err
	}
	lastLine := time.Now()
	pinner := suite.Pinner{State: a.dir, Blobs: a.blobs, Keys: o.keys, Download: dashboard.Text}
	pinner.Progress = func(done int, name string) {
		if time.Since(lastLine) > progressInterval {
			lastLine = time.Now()
			a.say("Reading case %d of %d: %s", done+1, len(entries), name)
		}
	}
	a.resumeHint = "; what was downloaded is kept for the same command"
	return pinner.Pin(ctx, entries)
}
