package workflows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
)

var testAppetite = backlog.RunLimit{Budget: backlog.Amount{Tokens: 1000}, Round: backlog.Amount{Tokens: 100, Cost: 1}}

// testNight stands in for the activities and the runs, so that the night's own decisions are tested on a clock that skips.
type testNight struct {
	due int
	// run is the body of each Repair, and share the part of its most that it spends.
	run   func(workflow.Context)
	share func() float64
	// refuse fails the start of a crash.
	refuse func(place int) error
	// longAt makes the history too long once that crash has been taken up.
	longAt int

	mu                   sync.Mutex
	started              []int
	running, mostRunning int
	spent                backlog.Amount
	closed               activities.CloseInput
	histories            int
}

func takes(d time.Duration) func(workflow.Context) {
	return func(ctx workflow.Context) { _ = workflow.Sleep(ctx, d) }
}

func stand[In, Out any](env *testsuite.TestWorkflowEnvironment, n *testNight, name string, body func(In) (Out, error)) {
	env.RegisterActivityWithOptions(func(_ context.Context, in In) (Out, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		return body(in)
	}, activity.RegisterOptions{Name: name})
}

func (n *testNight) environment() *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute).SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
	stand(env, n, "SurveyNight", func(activities.Night) (bool, error) { return false, nil })
	stand(env, n, "RankNight", func(activities.Night) (int, error) { return n.due, nil })
	stand(env, n, "StartCrash", func(in activities.CrashInput) (result activities.CrashResult, err error) {
		if n.refuse != nil && n.refuse(in.Place) != nil {
			return result, n.refuse(in.Place)
		}
		n.started, n.running, n.mostRunning = append(n.started, in.Place), n.running+1, max(n.mostRunning, n.running+1)
		return activities.CrashResult{Run: &activities.Enrolled{Task: activities.Task{Run: fmt.Sprint("run-", in.Place)}}}, nil
	})
	stand(env, n, "SettleCrash", func(in activities.CrashInput) (result activities.CrashResult, _ error) {
		if n.running--; n.share != nil {
			most, share := testAppetite.Most(in.Grant), n.share()
			result.Spent = backlog.Amount{Tokens: int(share * float64(most.Tokens)), Cost: share * most.Cost}
		}
		n.spent = n.spent.Plus(result.Spent)
		return result, nil
	})
	stand(env, n, "CloseNight", func(in activities.CloseInput) (string, error) {
		n.closed = in
		return "", nil
	})
	env.RegisterWorkflowWithOptions(func(ctx workflow.Context, in RepairInput) error {
		if n.longAt > 0 && in.Run == fmt.Sprint("run-", n.longAt) {
			env.SetContinueAsNewSuggested(true)
		}
		n.run(ctx)
		return errors.New("a run that fails is still settled")
	}, workflow.RegisterOptions{Name: "Repair"})
	return env
}

func (n *testNight) pass(t *testing.T, limits backlog.Limits) {
	t.Helper()
	for in, more := (NightInput{Limits: limits, Appetite: testAppetite}), true; more; n.histories++ {
		env := n.environment()
		env.ExecuteWorkflow(Nightly, in)
		var again *workflow.ContinueAsNewError
		if again, more = errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError()); more {
			require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(again.Input, &in))
		} else {
			require.NoError(t, env.GetWorkflowError())
		}
	}
}

func TestANightsLimitsHoldAcrossItsRuns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	endings := map[backlog.Ending]bool{}
	for range 30 {
		limits := backlog.Limits{Crashes: random.IntN(12), Time: time.Hour, Parallel: 1 + random.IntN(4)}
		limits.Tokens, limits.Cost = 200+random.IntN(6000), float64(random.IntN(3))*4
		shares := rand.New(rand.NewPCG(random.Uint64(), 1))
		n := &testNight{due: 8, run: takes(time.Minute), share: func() float64 { return min(1, 2*shares.Float64()) }}
		n.pass(t, limits)
		require.NotEmpty(t, n.started, limits)
		require.LessOrEqual(t, n.spent.Tokens, limits.Tokens)
		require.LessOrEqual(t, n.spent.Cost, limits.Cost+1e-9)
		require.LessOrEqual(t, n.mostRunning, limits.Parallel)
		require.LessOrEqual(t, len(n.started), cmp.Or(limits.Crashes, n.due))
		require.Equal(t, len(n.started) == n.due, n.closed.Ending == backlog.Done)
		endings[n.closed.Ending] = true
	}
	require.Subset(t, slices.Collect(maps.Keys(endings)), []backlog.Ending{backlog.OutOfCrashes, backlog.OutOfTokens, backlog.OutOfMoney})
}

func TestWhatRunsDoNotSpendGoesToLaterOnes(t *testing.T) {
	n := &testNight{due: 12, run: takes(time.Minute), share: func() float64 { return 0.05 }}
	n.pass(t, backlog.Limits{Amount: backlog.Amount{Tokens: 3300}, Time: time.Hour, Parallel: 3})
	require.Equal(t, backlog.Done, n.closed.Ending)
	require.Equal(t, 3, n.mostRunning)
}

func TestAStuckNightStillWritesItsDigest(t *testing.T) {
	deaf := func(ctx workflow.Context) {
		ctx, _ = workflow.NewDisconnectedContext(ctx)
		takes(100 * time.Hour)(ctx)
	}
	for settled, run := range map[bool]func(workflow.Context){true: takes(100 * time.Hour), false: deaf} {
		n := &testNight{due: 5, run: run}
		n.pass(t, backlog.Limits{Time: time.Hour, Parallel: 2})
		require.Equal(t, backlog.OutOfTime, n.closed.Ending)
		require.Equal(t, []int{0, 1}, n.started)
		require.Equal(t, settled, n.running == 0)
	}
}

func TestOneBadCrashDoesNotSinkTheNight(t *testing.T) {
	bad := temporal.NewNonRetryableApplicationError("no such bug", activities.SetupError, nil)
	n := &testNight{due: 4, run: takes(time.Minute), refuse: func(place int) error { return map[int]error{0: bad}[place] }}
	n.pass(t, backlog.Limits{Crashes: 2, Time: time.Hour, Parallel: 1})
	require.Equal(t, []int{1, 2}, n.started)
	require.Equal(t, []backlog.Problem{{About: "crash 1 of 4", Detail: "no such bug", Setup: true}}, n.closed.Problems)

	n = &testNight{due: 1000, refuse: func(int) error { return bad }}
	n.pass(t, backlog.Limits{Time: time.Hour, Parallel: 1})
	require.Equal(t, backlog.Broken, n.closed.Ending)
}

func TestALongNightGoesOnInAFreshHistory(t *testing.T) {
	n := &testNight{due: 9, run: takes(time.Minute), longAt: 2}
	n.pass(t, backlog.Limits{Crashes: 7, Time: time.Hour, Parallel: 2})
	require.Equal(t, 2, n.histories)
	require.Equal(t, []int{0, 1, 2, 3, 4, 5, 6}, n.started)
	require.Zero(t, n.running)
}

// TestStoredNightsReplay is TestStoredHistoriesReplay for nights.
func TestStoredNightsReplay(t *testing.T) {
	histories, err := filepath.Glob("testdata/histories/nightly/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, histories)
	for _, history := range histories {
		replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
		require.NoError(t, err)
		replayer.RegisterWorkflow(Nightly)
		require.NoError(t, replayer.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history), history)
	}
}
