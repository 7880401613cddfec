package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
)

// NightInput starts a night. A schedule leaves the night's id and times to the workflow.
type NightInput struct {
	activities.Night
	Site     Site             `json:"site"`
	Limits   backlog.Limits   `json:"limits"`
	Appetite backlog.RunLimit `json:"appetite"`
	// Progress and Problems are set when a long night goes on in a fresh history.
	Progress *nightProgress    `json:"progress,omitempty"`
	Problems []backlog.Problem `json:"problems,omitempty"`
}

type nightProgress struct {
	// Due is the length of the night's queue, and Next the first place not yet taken up.
	Due    int            `json:"due"`
	Next   int            `json:"next"`
	Runs   int            `json:"runs"`
	Broken int            `json:"broken"`
	Spent  backlog.Amount `json:"spent"`
}

type nightly struct {
	NightInput
	// held is the most that each run under way can spend.
	held []backlog.Amount
}

// Nightly finds the crashes that are due, repairs those that its limits allow, and writes a digest however it ends.
func Nightly(ctx workflow.Context, in NightInput) (string, error) {
	n := &nightly{NightInput: in}
	if n.ID = workflow.GetInfo(ctx).WorkflowExecution.ID; n.Started.IsZero() {
		n.Started, n.Deadline = workflow.Now(ctx), workflow.Now(ctx).Add(n.Limits.Time)
	}
	ending := n.within(ctx, n.Deadline.Sub(workflow.Now(ctx)))
	if ending == "" {
		return "", workflow.NewContinueAsNewError(ctx, Nightly, n.NightInput)
	}

	ctx, _ = workflow.NewDisconnectedContext(ctx)
	ctx = n.Site.atHome(ctx, backlog.WindUp, "Write the digest")
	if n.Served { // the next night must not wait for a host that is gone
		ctx = workflow.WithScheduleToCloseTimeout(ctx, backlog.WindUp)
	}
	return call(ctx, do.CloseNight, activities.CloseInput{Night: n.Night, Ending: ending, Problems: n.Problems})
}

// within does the night's work, and cancels it when the time is up. It does not wait long for work that will not stop.
func (n *nightly) within(ctx workflow.Context, limit time.Duration) (ending backlog.Ending) {
	working, stop := workflow.WithCancel(ctx)
	var reached backlog.Ending
	var over bool
	workflow.Go(working, func(ctx workflow.Context) {
		reached, over = n.work(ctx), true
	})
	if inTime, _ := workflow.AwaitWithTimeout(ctx, max(limit, time.Millisecond), func() bool { return over }); inTime && ctx.Err() == nil {
		return reached
	}
	if ending = backlog.OutOfTime; ctx.Err() != nil {
		ending = backlog.Cancelled
	}
	stop()
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_, _ = workflow.AwaitWithTimeout(ctx, backlog.WindUp, func() bool { return over }) // the digest goes out either way
	return ending
}

// work returns when no run is under way. With no ending, the rest of the queue needs a fresh history.
func (n *nightly) work(ctx workflow.Context) (ending backlog.Ending) {
	if n.Progress == nil {
		due, err := n.takeStock(ctx)
		if err != nil {
			n.fail("finding the crashes", err)
			return backlog.Broken
		}
		n.Progress = &nightProgress{Due: due}
	}
	for ending == "" && !workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
		var grant backlog.Grant
		if grant, ending = n.turn(ctx); ending == "" {
			n.takeUp(ctx, grant)
		}
	}
	waiting, _ := workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(waiting, func() bool { return len(n.held) == 0 }) // only a cancellation could fail it
	return ending
}

func (n *nightly) takeStock(ctx workflow.Context) (due int, err error) {
	hasInputs, err := call(n.Site.atHome(ctx, n.Limits.Time, "Read the sources"), do.SurveyNight, n.Night)
	if err == nil && hasInputs {
		_, err = call(withOptions(ctx, n.Site.BuildQueue, n.Limits.Time, "Group the inputs by their crash"), do.GroupInputs, n.Night)
	}
	if err != nil {
		return 0, err
	}
	return call(n.Site.atHome(ctx, n.Limits.Time, "Rank the backlog"), do.RankNight, n.Night)
}
