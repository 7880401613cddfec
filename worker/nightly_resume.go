package worker

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// ResumeNight goes on with the night of an id, which has paused or was interrupted, and returns what
// [Client.RunNight] would. The change may name another model. A scheduled night is followed while `serve` does it.
func (c *Client) ResumeNight(ctx context.Context, id string, change Change) (backlog.Digest, error) {
	records := c.nightRecords(id)
	plan, err := store.Read[activities.NightPlan](ctx, c.state.Blobs, records.Key("plan"))
	if errors.Is(err, fs.ErrNotExist) {
		return backlog.Digest{}, fault.Setup("there is no night %q; its digest gives the id", id)
	}
	if err != nil {
		return backlog.Digest{}, err
	}
	digest, err := records.Digest(ctx)
	if err != nil {
		return backlog.Digest{}, err
	}
	if digest != nil {
		c.noticef("The night has ended, and this is its digest.")
		return *digest, nil
	}
	if plan.Settings, err = change.applyToNight(plan.Settings); err != nil {
		return backlog.Digest{}, err
	}
	night, err := store.ReadOrZero[activities.Night](ctx, c.state.Blobs, backlog.ForegroundKey(plan.Name))
	if err != nil {
		return backlog.Digest{}, err
	}
	if night.ID != id {
		return c.takeUpScheduledNight(ctx, id, plan)
	}
	if err := checkCluster("night", id, night.Cluster); err != nil {
		return backlog.Digest{}, err
	}
	llm, err := c.preflightNight(ctx, plan)
	if err != nil {
		return backlog.Digest{}, err
	}
	return c.takeUpNight(ctx, night, plan, llm)
}

func (ch Change) applyToNight(old config.Settings) (config.Settings, error) {
	if ch.Repo != "" {
		return old, fault.Setup("a night's backlog is known by its repository's path; put the repository back")
	}
	settings, err := ch.apply(old)
	if err == nil && settings.Budget() != old.Budget() {
		return old, fault.Setup("a night keeps its budgets; give a larger one to a single run, with `resume RUN`")
	}
	return settings, err
}

func (c *Client) takeUpScheduledNight(ctx context.Context, id string, plan activities.NightPlan) (Digest, error) {
	connection, err := c.connect(ctx)
	if err != nil {
		return Digest{}, err
	}
	if err := c.checkServed(ctx, connection); err != nil {
		return Digest{}, err
	}
	return c.takeUpNight(ctx, activities.Night{ID: id, Name: plan.Name, Served: true}, plan, nil)
}

// takeUpNight resumes a night, with the model of a plan that is otherwise its own.
func (c *Client) takeUpNight(
	ctx context.Context, night activities.Night, plan activities.NightPlan, llm *model.Client,
) (backlog.Digest, error) {
	c.noticef("Taking up the night %s again.", night.ID)
	records := c.nightRecords(night.ID)
	if err := c.changeNightModel(ctx, records, plan); err != nil {
		return backlog.Digest{}, err
	}
	soFar, err := records.Paused(ctx)
	if err != nil {
		return backlog.Digest{}, err
	}
	if soFar != nil {
		// The workflow moves its deadline in the same way.
		night.Deadline = night.Deadline.Add(time.Since(soFar.Ended))
		if err := c.saveNight(ctx, night); err != nil {
			return backlog.Digest{}, err
		}
	}
	spec := c.nightSpec(night, plan, llm)
	spec.resume = true
	return c.finishNight(ctx, night, spec)
}

// changeNightModel gives a plan's model to a night, and to those of its runs that have not ended.
func (c *Client) changeNightModel(ctx context.Context, records backlog.Records, plan activities.NightPlan) error {
	earlier, err := store.Read[activities.NightPlan](ctx, c.state.Blobs, records.Key("plan"))
	if err != nil {
		return err
	}
	if unchanged, err := samePlan(earlier, plan); err != nil || unchanged {
		return err
	}
	repairs, err := records.Repairs(ctx)
	if err != nil {
		return err
	}
	for _, repair := range repairs {
		if repair.Run == "" || repair.Outcome != "" {
			continue
		}
		if err := c.changeRunModel(ctx, repair.Run, plan.Settings); err != nil {
			return err
		}
	}
	c.noticef("The night goes on with the model %s.", plan.Settings.Model)
	return store.Write(ctx, c.state.Blobs, records.Key("plan"), plan)
}

func (c *Client) changeRunModel(ctx context.Context, id string, from config.Settings) error {
	run, err := c.ledger(id).Run(ctx)
	if err != nil {
		return err
	}
	job, err := c.jobOf(ctx, run)
	if err != nil {
		return err
	}
	job.Settings = withModelOf(job.Settings, from)
	_, err = activities.Enrol(ctx, c.state, run, job)
	return err
}

// pauseOfNight returns the zero Pause for a night that is not paused.
func pauseOfNight(ctx context.Context, records backlog.Records) (runs.Pause, error) {
	soFar, err := records.Paused(ctx)
	if err != nil || soFar == nil {
		return runs.Pause{}, err
	}
	return *soFar.Pause, nil
}

// pausedNight returns the digest so far of a schedule's night, or nil if the schedule has no paused one.
func (c *Client) pausedNight(ctx context.Context, connection *Connection, schedule string) (*Digest, error) {
	description, err := connection.Schedule(ctx, schedule).Describe(ctx)
	if err != nil || len(description.Info.RunningWorkflows) == 0 {
		return nil, err
	}
	return c.nightRecords(description.Info.RunningWorkflows[0].WorkflowID).Paused(ctx)
}
