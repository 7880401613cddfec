package workflows

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
)

var testRunLimit = backlog.RunLimit{Budget: backlog.Amount{Tokens: 1000}, Round: backlog.Amount{Tokens: 100, Cost: 1}}

// testNight says how a night's crashes and runs behave, and records what the night did with them.
type testNight struct {
	// due is the number of crashes in the queue.
	due int
	// startError may fail the start of the crash at a place in the queue.
	startError func(place int) error
	// repair is the body of each run.
	repair func(workflow.Context)
	// spentShare gives the part of its limit that a run spends. If it is nil, runs are free.
	spentShare func() float64
	// longHistoryRun names the run whose start makes the history too long.
	longHistoryRun string

	startedPlaces        []int
	running, mostRunning int
	spent                backlog.Amount
	closeInput           activities.CloseInput
	histories            int
}

func sleepFor(duration time.Duration) func(workflow.Context) {
	return func(ctx workflow.Context) {
		_ = workflow.Sleep(ctx, duration) // A cancellation only ends it sooner.
	}
}

// run takes the night to its end, through as many histories as it needs.
func (n *testNight) run(t *testing.T, limits backlog.Limits) {
	t.Helper()
	in := NightInput{Limits: limits, Appetite: testRunLimit}
	for {
		r := n.newRig()
		r.ExecuteWorkflow(Nightly, in)
		n.histories++
		next, continued := nextInput[NightInput](t, r)
		if !continued {
			require.NoError(t, r.GetWorkflowError())
			return
		}
		in = next
	}
}

func (n *testNight) newRig() *rig {
	r := newRig()
	answer(r, "SurveyNight", false)
	answer(r, "RankNight", n.due)
	stub(r, "StartCrash", n.startCrash)
	stubRepair(r, func(ctx workflow.Context, in RepairInput) {
		if in.Run == n.longHistoryRun {
			r.SetContinueAsNewSuggested(true)
		}
		n.repair(ctx)
	})
	stub(r, "SettleCrash", n.settleCrash)
	stub(r, "CloseNight", func(in activities.CloseInput) (string, error) {
		n.closeInput = in
		return "", nil
	})
	return r
}

func (n *testNight) startCrash(in activities.CrashInput) (activities.CrashResult, error) {
	if n.startError != nil {
		if err := n.startError(in.Place); err != nil {
			return activities.CrashResult{}, err
		}
	}
	n.startedPlaces = append(n.startedPlaces, in.Place)
	n.running++
	n.mostRunning = max(n.mostRunning, n.running)
	task := activities.Task{Run: fmt.Sprint("run-", in.Place)}
	return activities.CrashResult{Run: &activities.Enrolled{Task: task}}, nil
}

func (n *testNight) settleCrash(in activities.CrashInput) (activities.CrashResult, error) {
	n.running--
	if n.spentShare == nil {
		return activities.CrashResult{}, nil
	}
	limit := testRunLimit.Most(in.Grant)
	share := n.spentShare()
	spent := backlog.Amount{Tokens: int(share * float64(limit.Tokens)), Cost: share * limit.Cost}
	n.spent = n.spent.Plus(spent)
	return activities.CrashResult{Spent: spent}, nil
}

func TestANightsLimitsHoldAcrossItsRuns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var endings []backlog.Ending
	for range 30 {
		limits := backlog.Limits{Crashes: random.IntN(12), Time: time.Hour, Parallel: 1 + random.IntN(4)}
		limits.Tokens = 200 + random.IntN(6000)
		limits.Cost = float64(random.IntN(3)) * 4
		shares := rand.New(rand.NewPCG(random.Uint64(), 1))
		n := &testNight{
			due:    8,
			repair: sleepFor(time.Minute),
			// Half of the runs spend all that they may.
			spentShare: func() float64 { return min(1, 2*shares.Float64()) },
		}
		n.run(t, limits)
		require.NotEmpty(t, n.startedPlaces, limits)
		require.LessOrEqual(t, n.spent.Tokens, limits.Tokens)
		require.LessOrEqual(t, n.spent.Cost, limits.Cost+1e-9)
		require.LessOrEqual(t, n.mostRunning, limits.Parallel)
		require.LessOrEqual(t, len(n.startedPlaces), cmp.Or(limits.Crashes, n.due))
		require.Equal(t, len(n.startedPlaces) == n.due, n.closeInput.Ending == backlog.Done)
		endings = append(endings, n.closeInput.Ending)
	}
	require.Subset(t, endings, []backlog.Ending{backlog.OutOfCrashes, backlog.OutOfTokens, backlog.OutOfMoney})
}

func TestWhatRunsDoNotSpendGoesToLaterOnes(t *testing.T) {
	n := &testNight{due: 12, repair: sleepFor(time.Minute), spentShare: func() float64 { return 0.05 }}
	n.run(t, backlog.Limits{Amount: backlog.Amount{Tokens: 3300}, Time: time.Hour, Parallel: 3})
	require.Equal(t, backlog.Done, n.closeInput.Ending)
	require.Equal(t, 3, n.mostRunning)
}

func TestAStuckNightStillWritesItsDigest(t *testing.T) {
	for _, obeysCancel := range []bool{true, false} {
		n := &testNight{due: 5}
		n.repair = func(ctx workflow.Context) {
			if !obeysCancel {
				ctx, _ = workflow.NewDisconnectedContext(ctx)
			}
			sleepFor(100 * time.Hour)(ctx)
		}
		n.run(t, backlog.Limits{Time: time.Hour, Parallel: 2})
		require.Equal(t, backlog.OutOfTime, n.closeInput.Ending)
		require.Equal(t, []int{0, 1}, n.startedPlaces)
		require.Equal(t, obeysCancel, n.running == 0, "a run is settled only if it stops")
	}
}

func TestOneBadCrashDoesNotSinkTheNight(t *testing.T) {
	errNoBug := setupError("no such bug")
	n := &testNight{due: 4, repair: sleepFor(time.Minute)}
	n.startError = func(place int) error {
		if place == 0 {
			return errNoBug
		}
		return nil
	}
	n.run(t, backlog.Limits{Crashes: 2, Time: time.Hour, Parallel: 1})
	require.Equal(t, []int{1, 2}, n.startedPlaces)
	problem := backlog.Problem{About: "crash 1 of 4", Detail: "no such bug", Setup: true}
	require.Equal(t, []backlog.Problem{problem}, n.closeInput.Problems)

	n = &testNight{due: 1000, startError: func(int) error { return errNoBug }}
	n.run(t, backlog.Limits{Time: time.Hour, Parallel: 1})
	require.Equal(t, backlog.Broken, n.closeInput.Ending)
}

func TestALongNightGoesOnInAFreshHistory(t *testing.T) {
	n := &testNight{due: 9, repair: sleepFor(time.Minute), longHistoryRun: "run-2"}
	n.run(t, backlog.Limits{Crashes: 7, Time: time.Hour, Parallel: 2})
	require.Equal(t, 2, n.histories)
	require.Equal(t, []int{0, 1, 2, 3, 4, 5, 6}, n.startedPlaces)
	require.Zero(t, n.running)
}
