package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/tools"
	"github.com/code-researcher/code-researcher/workflows"
)

const nightTimeLayout = "Mon 2 Jan 15:04 MST"

// RunNight does one night's work now, and returns the content of its digest.json. If ctx ends first, the night is
// interrupted. If it pauses, the digest so far says why. In both cases a later call with the same plan, or with
// one that has only another model, takes it up again.
func (c *Client) RunNight(ctx context.Context, plan activities.NightPlan) (backlog.Digest, error) {
	llm, err := c.preflightNight(ctx, plan)
	if err != nil {
		return backlog.Digest{}, err
	}
	// Connecting first means that no night is recorded if Temporal cannot be reached.
	if _, err := c.connect(ctx); err != nil {
		return backlog.Digest{}, err
	}
	night, err := c.interruptedNight(ctx, plan)
	if err != nil {
		return backlog.Digest{}, err
	}
	if night.ID != "" {
		return c.takeUpNight(ctx, night, plan, llm)
	}
	night, err = c.beginNight(ctx, plan)
	if err != nil {
		return backlog.Digest{}, err
	}
	return c.finishNight(ctx, night, c.nightSpec(night, plan, llm))
}

func (c *Client) preflightNight(ctx context.Context, plan activities.NightPlan) (*model.Client, error) {
	llm, err := c.openModel(plan.Settings.ModelProfile)
	if err != nil {
		return nil, err
	}
	if err := tools.Check(ctx); err != nil {
		return nil, err
	}
	if err := checkSandbox(ctx, plan.Settings.Checking); err != nil {
		return nil, err
	}
	return llm, report.PrepareNights(plan.Out)
}

// beginNight records the plan before the night, since a night without its plan could be neither taken up
// nor wound up.
func (c *Client) beginNight(ctx context.Context, plan activities.NightPlan) (activities.Night, error) {
	night := activities.Night{
		ID:       runs.NewID("night-" + plan.Name),
		Name:     plan.Name,
		Cluster:  Cluster(),
		Started:  time.Now(),
		Deadline: time.Now().Add(plan.Limits.Time),
	}
	if err := store.Write(ctx, c.state.Blobs, c.nightRecords(night.ID).Key("plan"), plan); err != nil {
		return activities.Night{}, err
	}
	c.noticef("Night %s, until %s at the latest.", night.ID, night.Deadline.Format(nightTimeLayout))
	return night, c.saveNight(ctx, night)
}

// interruptedNight returns the night to take up again, or the zero night if there is none. A night whose plan has
// changed in more than its model, or whose time ran out while it was not paused, is wound up instead.
func (c *Client) interruptedNight(ctx context.Context, plan activities.NightPlan) (activities.Night, error) {
	var none activities.Night
	night, err := store.Read[activities.Night](ctx, c.state.Blobs, backlog.ForegroundKey(plan.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return none, nil
	}
	if err != nil || night.Cluster != Cluster() {
		return none, err
	}
	records := c.nightRecords(night.ID)
	if digest, err := records.Digest(ctx); err != nil || digest != nil {
		return none, err
	}
	earlierPlan, err := store.Read[activities.NightPlan](ctx, c.state.Blobs, records.Key("plan"))
	if err != nil {
		return none, err
	}
	plan.Settings = withModelOf(plan.Settings, earlierPlan.Settings)
	unchanged, err := samePlan(earlierPlan, plan)
	if err != nil {
		return none, err
	}
	paused, err := records.Paused(ctx)
	if err != nil {
		return none, err
	}
	if unchanged && (paused != nil || time.Now().Before(night.Deadline)) {
		return night, nil
	}
	return none, c.windUpNight(ctx, night, earlierPlan)
}

// samePlan compares plans as they are stored, since one of them has been read back from the store.
func samePlan(a, b activities.NightPlan) (bool, error) {
	keyA, err := store.Key(a)
	if err != nil {
		return false, err
	}
	keyB, err := store.Key(b)
	return keyA == keyB, err
}

// windUpNight has an interrupted night write its digest. A night that cannot do so must not hold up the next.
func (c *Client) windUpNight(ctx context.Context, night activities.Night, plan activities.NightPlan) error {
	if c.hasWorker(Queues(night.ID)) {
		return fault.Setup("another command is working on these sources, in the night %s; wait for it, or stop it",
			night.ID)
	}
	c.noticef("Winding up the night %s first: it was interrupted, and its time is up or its flags were others.",
		night.ID)
	connection, err := c.connect(ctx)
	if err != nil {
		return err
	}
	spec := c.nightSpec(night, plan, nil)
	spec.pause = nil
	if _, err := spec.start(ctx, connection); err != nil {
		return err
	}
	// It is cancelled before any worker polls, and has no model, so it cannot spend anything.
	_ = connection.cancelWithChildren(ctx, night.ID) // it may have ended
	digest, err := c.finishNight(ctx, night, spec)
	if err != nil {
		c.warnf("%v", err)
	} else {
		c.noticef("%s Its digest is %s", digest.Summary, digest.Page)
	}
	return ctx.Err()
}

func (c *Client) nightSpec(night activities.Night, plan activities.NightPlan, llm *model.Client) workflowSpec {
	records := c.nightRecords(night.ID)
	events := feed[backlog.Event]{read: records.Events, warnf: c.warnf}
	reportEvents := func(ctx context.Context) {
		for _, event := range events.next(ctx) {
			c.noticef("%s", event.Line)
		}
	}
	queues := Queues(night.ID)
	if night.Served {
		queues = Served
	}
	return workflowSpec{
		queues: queues,
		model:  llm,
		start: func(ctx context.Context, connection *Connection) (client.WorkflowRun, error) {
			if night.Served {
				return connection.Client.GetWorkflow(ctx, night.ID, ""), nil // its schedule has started it
			}
			return connection.startNight(ctx, connection.clientSite(queues), night, plan)
		},
		progress: progress{interval: batchInterval, report: reportEvents},
		pause:    func(ctx context.Context) (runs.Pause, error) { return pauseOfNight(ctx, records) },
	}
}

// finishNight works on a night until it ends or pauses.
func (c *Client) finishNight(ctx context.Context, night activities.Night, spec workflowSpec) (backlog.Digest, error) {
	records := c.nightRecords(night.ID)
	e, err := c.runWorkflow(ctx, spec)
	if isPaused(err) {
		if soFar, _ := records.Paused(ctx); soFar != nil { // without it, the error gives the cause
			return *soFar, nil
		}
	}
	if err != nil {
		return backlog.Digest{}, err
	}
	digest, err := records.Digest(ctx)
	if err != nil {
		return backlog.Digest{}, err
	}
	if digest == nil {
		err := fmt.Errorf("the night %s ended without a digest: %w; see %s", night.ID, e.failure, c.state.Dir.Log())
		night.Deadline = time.Time{} // a night whose time is up is not taken up again
		return backlog.Digest{}, errors.Join(err, records.ClearPaused(ctx), c.saveNight(ctx, night))
	}
	return *digest, nil
}

// saveNight writes the record by which interruptedNight finds a night that a command has begun.
func (c *Client) saveNight(ctx context.Context, night activities.Night) error {
	if night.Served {
		return nil
	}
	return store.Write(ctx, c.state.Blobs, backlog.ForegroundKey(night.Name), night)
}

func (c *Client) nightRecords(id string) backlog.Records {
	return backlog.Records{Blobs: c.state.Blobs, ID: id}
}

// StartNight starts a night on queues of its own, at a plain [Connection.Site]. If it has been started before, that
// one is returned.
func (c *Connection) StartNight(
	ctx context.Context, night activities.Night, plan activities.NightPlan,
) (client.WorkflowRun, error) {
	return c.startNight(ctx, c.Site(Queues(night.ID)), night, plan)
}

func (c *Connection) startNight(
	ctx context.Context, site workflows.Site, night activities.Night, plan activities.NightPlan,
) (client.WorkflowRun, error) {
	return startOnce(ctx, c, night.ID, Queues(night.ID), workflows.Nightly, nightInput(site, night, plan))
}

func nightInput(site workflows.Site, night activities.Night, plan activities.NightPlan) workflows.NightInput {
	night.Name = plan.Name
	night.Cluster = Cluster()
	return workflows.NightInput{Night: night, Site: site, Limits: plan.Limits, Appetite: plan.Appetite()}
}
