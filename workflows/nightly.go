package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// NightInput starts a night. A schedule leaves the night's id and times to the workflow.
type NightInput struct {
	activities.Night
	Site   Site           `json:"site"`
	Limits backlog.Limits `json:"limits"`
	// Appetite is the most that one run may take.
	Appetite backlog.RunLimit `json:"appetite"`
	// Progress, Problems and Pause are set when a long night goes on in a fresh history.
	Progress *nightProgress    `json:"progress,omitempty"`
	Problems []backlog.Problem `json:"problems,omitempty"`
	Pause    runs.Pause        `json:"pause,omitzero"`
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
	// reserved holds the most that each run under way can spend.
	reserved []backlog.Amount
}

// Nightly finds the crashes that are due, repairs those that its limits allow, and writes a digest however it ends.
func Nightly(ctx workflow.Context, in NightInput) (string, error) {
	n := &nightly{NightInput: in}
	n.ID = workflow.GetInfo(ctx).WorkflowExecution.ID
	if n.Started.IsZero() {
		n.Started = workflow.Now(ctx)
		n.Deadline = n.Started.Add(n.Limits.Time)
	}
	b := &brake{searchable: in.Site.Searchable, plain: in.Site.Plain, latest: in.Pause, record: n.recordPause}
	ctx = withBrake(ctx, b)
	ending := n.workUntilDeadline(ctx)
	if ending == "" {
		n.Pause = b.settle(ctx)
		return "", workflow.NewContinueAsNewError(ctx, Nightly, n.NightInput)
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	b.windUp(ctx)
	end := activities.CloseInput{Night: n.Night, Ending: ending, Problems: n.Problems}
	return call(n.onDigestQueue(ctx, "Write the digest"), acts.CloseNight, end)
}

func (n *nightly) recordPause(ctx workflow.Context, pause runs.Pause) error {
	soFar := activities.CloseInput{Night: n.Night, Problems: n.Problems}
	in := activities.PauseInput[activities.CloseInput]{Pause: pause, Work: soFar}
	return try(n.onDigestQueue(ctx, describePause(pause)), acts.PauseNight, in)
}

func (n *nightly) onDigestQueue(ctx workflow.Context, summary string) workflow.Context {
	ctx = n.Site.onHomeQueue(ctx, backlog.WindUp, summary)
	if n.Served {
		// The next night must not wait for a host that is gone.
		ctx = workflow.WithScheduleToCloseTimeout(ctx, backlog.WindUp)
	}
	return ctx
}

// workUntilDeadline does the night's work, and cancels it when the time is up.
// It does not wait long for work that will not stop.
func (n *nightly) workUntilDeadline(ctx workflow.Context) backlog.Ending {
	workCtx, stop := workflow.WithCancel(ctx)
	var ending backlog.Ending
	var over bool
	workflow.Go(workCtx, func(ctx workflow.Context) {
		ending = n.work(ctx)
		over = true
	})
	isOver := func() bool { return over }
	inTime := n.awaitInTime(ctx, isOver)
	cancelled := ctx.Err() != nil
	if inTime && !cancelled {
		return ending
	}
	stop()
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_, _ = workflow.AwaitWithTimeout(ctx, backlog.WindUp, isOver) // The digest goes out either way.
	if cancelled {
		return backlog.Cancelled
	}
	return backlog.OutOfTime
}

// awaitInTime reports whether the work is over by the deadline. A pause moves the deadline by its own length.
func (n *nightly) awaitInTime(ctx workflow.Context, isOver func() bool) bool {
	b := brakeOf(ctx)
	for {
		timeLeft := max(n.Deadline.Sub(workflow.Now(ctx)), time.Millisecond)
		inTime, _ := workflow.AwaitWithTimeout(ctx, timeLeft, func() bool { return isOver() || b.latest.Holds() })
		if !inTime || isOver() {
			return inTime
		}
		paused := workflow.Now(ctx)
		if err := workflow.Await(ctx, func() bool { return isOver() || !b.latest.Holds() }); err != nil {
			return false
		}
		n.Deadline = n.Deadline.Add(workflow.Now(ctx).Sub(paused))
	}
}

// work returns when no run is under way. With no ending, the rest of the queue needs a fresh history.
func (n *nightly) work(ctx workflow.Context) (ending backlog.Ending) {
	if n.Progress == nil {
		due, err := n.findCrashes(ctx)
		if err != nil {
			n.noteProblem("finding the crashes", err)
			return backlog.Broken
		}
		n.Progress = &nightProgress{Due: due}
	}
	for ending == "" && !workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
		var grant backlog.Grant
		grant, ending = n.awaitGrant(ctx)
		if ending == "" {
			n.startCrash(ctx, grant)
		}
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(ctx, func() bool { return len(n.reserved) == 0 }) // Only a cancellation could fail it.
	return ending
}

// findCrashes queues the crashes that are due, and returns their number.
func (n *nightly) findCrashes(ctx workflow.Context) (int, error) {
	hasInputs, err := call(n.Site.onHomeQueue(ctx, n.Limits.Time, "Read the sources"), acts.SurveyNight, n.Night)
	if err != nil {
		return 0, err
	}
	if hasInputs {
		groupCtx := withOptions(ctx, n.Site.BuildQueue, n.Limits.Time, "Group the inputs by their crash")
		if _, err := call(groupCtx, acts.GroupInputs, n.Night); err != nil {
			return 0, err
		}
	}
	if workflow.GetVersion(ctx, "follow-patches", workflow.DefaultVersion, 1) == 1 {
		followCtx := withOptions(ctx, n.Site.BuildQueue, n.Limits.Time, "Recheck the open patches")
		_, err := call(followCtx, acts.FollowPatches, n.Night)
		n.noteProblem("rechecking the open patches", err)
	}
	return call(n.Site.onHomeQueue(ctx, n.Limits.Time, "Rank the backlog"), acts.RankNight, n.Night)
}
