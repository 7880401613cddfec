package worker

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
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/tools"
	"github.com/code-researcher/code-researcher/workflows"
)

// CheckEvaluation finds at the outset what would otherwise break every case in turn. The plan needs no bugs yet.
//
// Only the eval command can make a plan. Its type is internal, and may change.
func (c *Client) CheckEvaluation(ctx context.Context, plan eval.Plan) error {
	if err := checkCluster("evaluation", plan.ID, plan.Cluster); err != nil {
		return err
	}
	settings, err := settingsOf(plan)
	if err != nil {
		return err
	}
	if err := tools.Check(ctx); err != nil {
		return err
	}
	if err := checkSandbox(ctx, settings.Checking); err != nil {
		return err
	}
	llm, err := c.evaluationModel(plan)
	if err != nil || llm == nil {
		return err
	}
	// Each run checks the names of its own models, and waits out an outage.
	if _, err := llm.Check(ctx, settings.Model, false); fault.IsSetup(err) && !errors.Is(err, model.ErrUnknownPath) {
		return err
	}
	return nil
}

// RecordEvaluation stores a plan, and returns it with its id. If the same plan was left unfinished it returns
// that one, so that nothing is paid for twice, unless afresh is set.
//
// Only the eval command can make a plan. Its type is internal, and may change.
func (c *Client) RecordEvaluation(ctx context.Context, plan eval.Plan, afresh bool) (eval.Plan, error) {
	key, err := store.Key(struct {
		Plan    eval.Plan
		Prompts map[string]string
	}{plan, activities.PromptHashes()})
	if err != nil {
		return eval.Plan{}, err
	}
	unfinished, found, err := eval.Unfinished(ctx, c.state.Blobs, key)
	if err != nil {
		return eval.Plan{}, err
	}
	if found && !afresh {
		c.noticef("The same evaluation was left unfinished, so it goes on. --afresh would start anew.")
		return unfinished.Plan(ctx)
	}
	plan.ID = runs.NewID("eval")
	plan.Started = time.Now()
	plan.Out = cmp.Or(plan.Out, c.state.Dir.Join(state.Results, plan.ID))
	return plan, c.evaluationRecords(plan.ID).Begin(ctx, plan, key)
}

// RunEvaluation takes a recorded evaluation through one pass: the one that was interrupted, or a new one if the
// last has ended. version names the program in the evaluation's report. A pass that halts early or pauses is no error,
// since its records say why.
func (c *Client) RunEvaluation(ctx context.Context, id, version string) error {
	records := c.evaluationRecords(id)
	plan, err := records.Plan(ctx)
	if err != nil {
		return err
	}
	if err := checkCluster("evaluation", plan.ID, plan.Cluster); err != nil {
		return err
	}
	llm, err := c.evaluationModel(plan)
	if err != nil {
		return err
	}
	pass, err := c.beginPass(ctx, plan, version)
	if err != nil {
		return err
	}
	notes := c.newNotes(ctx, plan)
	c.noticef("Evaluation %s. If it is cut off, go on with `code-researcher eval --resume %[1]s`.", id)
	input := workflows.EvaluateInput{
		Evaluation: id,
		Pass:       pass.Pass,
		Bugs:       len(plan.Bugs),
		Arms:       len(plan.Arms),
		Parallel:   plan.Parallel,
		Grade:      plan.Grader != "",
		Discard:    plan.Discard,
	}
	e, err := c.runWorkflow(ctx, workflowSpec{
		queues: Queues(id),
		model:  llm,
		start: func(ctx context.Context, connection *Connection) (client.WorkflowRun, error) {
			return connection.startEvaluation(ctx, connection.clientSite(Queues(id)), input)
		},
		progress: notes,
		resume:   true,
		pause:    records.Pause,
	})
	if isPaused(err) {
		pass.Halted = err.Error()
		return records.SaveProgress(ctx, pass)
	}
	if err != nil {
		return err
	}
	pass.Ended = true
	pass.Halted = haltReason(e.failure)
	return records.SaveProgress(ctx, pass)
}

// beginPass records the pass that is about to be worked on, and the machine that does so.
func (c *Client) beginPass(ctx context.Context, plan eval.Plan, version string) (eval.Progress, error) {
	records := c.evaluationRecords(plan.ID)
	pass, err := records.Progress(ctx)
	if err != nil {
		return eval.Progress{}, err
	}
	if pass.Ended {
		pass.Pass++
		pass.Ended = false
	}
	pass.Halted = ""
	compilers, err := c.compilers(ctx, plan)
	if err != nil {
		return eval.Progress{}, err
	}
	current := eval.DescribeMachine(ctx, version, activities.PromptHashes(), compilers)
	earlier := pass.Environments
	if len(earlier) == 0 || !reflect.DeepEqual(earlier[len(earlier)-1], current) {
		pass.Environments = append(pass.Environments, current)
	}
	return pass, records.SaveProgress(ctx, pass)
}

// compilers returns those that the cases name, each with the sandbox of its case's builds.
func (c *Client) compilers(ctx context.Context, plan eval.Plan) (map[string]sandbox.Box, error) {
	settings, err := settingsOf(plan)
	if err != nil {
		return nil, err
	}
	boxes := map[string]sandbox.Box{}
	for _, bug := range plan.Bugs {
		pinned, err := store.Load[config.Pinned](ctx, c.state.Blobs, bug.Case)
		if err != nil {
			return nil, err
		}
		// An image's compiler is not this machine's, and the case has the image's digest.
		if pinned.Kernel != nil && pinned.Kernel.Compiler != "" && pinned.ImagePin.IsZero() {
			boxes[pinned.Kernel.Compiler] = compilerSandbox(c.state.Dir, pinned, settings.Checking)
		}
	}
	return boxes, nil
}

// compilerSandbox lets a case's compiler see no more than that case's builds may.
func compilerSandbox(dir state.Dir, pinned config.Pinned, settings config.Checking) sandbox.Box {
	box := sandbox.Box{Disabled: settings.NoSandbox, Hidden: []string{string(dir)}, Env: pinned.Environ()}
	for _, path := range pinned.Mounts {
		box.Mounts = append(box.Mounts, sandbox.Mount{Host: path, Guest: path})
	}
	return box
}

// newNotes returns the progress of an evaluation from now on.
func (c *Client) newNotes(ctx context.Context, plan eval.Plan) progress {
	notes := feed[eval.Note]{read: c.evaluationRecords(plan.ID).Notes, warnf: c.warnf}
	notes.next(ctx) // earlier commands have shown these
	return progress{interval: batchInterval, report: func(ctx context.Context) {
		for _, note := range notes.next(ctx) {
			c.noticef("%8s %s", note.At.Sub(plan.Started).Round(time.Second), note.Text)
		}
	}}
}

// haltReason puts a workflow's failure in words, without Temporal's wrapping.
func haltReason(failure error) string {
	if failure == nil {
		return ""
	}
	if cause, ok := errors.AsType[*temporal.ApplicationError](failure); ok {
		return cause.Message()
	}
	return failure.Error()
}

// evaluationModel returns nil for an evaluation that asks no model.
func (c *Client) evaluationModel(plan eval.Plan) (*model.Client, error) {
	asksModel := func(arm eval.Arm) bool { return arm.Kind.AsksModel() }
	if plan.Grader == "" && !slices.ContainsFunc(plan.Arms, asksModel) {
		return nil, nil
	}
	settings, err := settingsOf(plan)
	if err != nil {
		return nil, err
	}
	return c.openModel(settings.ModelProfile)
}

func settingsOf(plan eval.Plan) (config.Settings, error) {
	var settings config.Settings
	err := json.Unmarshal(plan.Settings, &settings)
	return settings, err
}

func (c *Client) evaluationRecords(id string) eval.Ledger {
	return eval.Ledger{Blobs: c.state.Blobs, ID: id}
}

// StartEvaluation starts a pass over an evaluation, on queues named after it. If that pass has been started
// before, that one is returned.
func (c *Connection) StartEvaluation(ctx context.Context, in workflows.EvaluateInput) (client.WorkflowRun, error) {
	return c.startEvaluation(ctx, c.Site(Queues(in.Evaluation)), in)
}

func (c *Connection) startEvaluation(
	ctx context.Context, site workflows.Site, in workflows.EvaluateInput,
) (client.WorkflowRun, error) {
	queues := Queues(in.Evaluation)
	in.Site = site
	id := in.Evaluation
	if in.Pass > 0 {
		id += fmt.Sprint("-again-", in.Pass)
	}
	return startOnce(ctx, c, id, queues, workflows.Evaluate, in)
}
