package worker_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/worker"
)

// These tests do what only a program can do. Those of package starter cover what the commands do with a client.

const patience = 3 * time.Minute

// sharedFolder is the state folder of most tests, since each further one costs a server.
var sharedFolder string

func TestMain(m *testing.M) {
	// The tests keep off the developer's own cluster and store.
	check(os.Unsetenv("TEMPORAL_ADDRESS"))
	check(os.Unsetenv(store.Variable))
	var err error
	sharedFolder, err = os.MkdirTemp("", "worker-test")
	check(err)
	defer os.RemoveAll(sharedFolder)
	m.Run()
}

// fixture is a case, and a scripted model that holds back its replies until it is released.
type fixture struct {
	*testing.T
	// ctx ends before the test's own time is up, so that a hang fails only this test.
	ctx     context.Context
	state   config.State
	job     activities.Job
	options worker.Options
	// calls gets a value when a call reaches the model.
	calls   chan struct{}
	release func()
}

func newFixture(t *testing.T) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	released := make(chan struct{})
	f := &fixture{T: t, ctx: ctx, calls: make(chan struct{}, 100), release: func() { close(released) }}
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // until then the server cannot see that the caller has gone
		f.calls <- struct{}{}
		select {
		case <-released:
			scriptedModel(w, r)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(model.Close)
	f.options.Model = worker.Endpoint{Address: model.URL, KeyVariable: "none"}
	f.state = openState(t, sharedFolder)
	pinned, err := f.state.LoadCase(ctx, writeCase(t.TempDir()), config.Case{})
	require.NoError(t, err)
	f.job = activities.Job{Case: pinned, Settings: quickSettings()}
	return f
}

func openState(t *testing.T, folder string) config.State {
	opened, err := config.Open(t.Context(), folder)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, opened.Close()) })
	return opened
}

func (f *fixture) newClient() *worker.Client {
	client := worker.NewClient(f.state, f.options)
	f.Cleanup(client.Close)
	return client
}

// startUntilCall starts a run, and returns when its call has reached the model.
func (f *fixture) startUntilCall(ctx context.Context, client *worker.Client) worker.Run {
	f.Helper()
	run, err := client.Start(ctx, f.job, worker.StartOptions{})
	require.NoError(f, err)
	select {
	case <-f.calls:
	case <-f.ctx.Done():
		f.Fatal("the model was not called")
	}
	return run
}

func (f *fixture) requireOutcome(client *worker.Client, run worker.Run, outcome worker.Outcome) {
	f.Helper()
	result, err := client.Wait(f.ctx, run)
	require.NoError(f, err)
	require.Equal(f, run.ID, result.Run)
	require.Equal(f, outcome, result.Outcome, result.Summary)
	require.FileExists(f, filepath.Join(run.Out, "result.json"))
}

func (f *fixture) requireState(client *worker.Client, run worker.Run, want worker.RunState) {
	f.Helper()
	status, err := client.Status(f.ctx, run.ID)
	require.NoError(f, err)
	require.Equal(f, want, status.State)
}

func TestOneClientRepairsSeveralCrashesAtOnceAndInTurn(t *testing.T) {
	f := newFixture(t)
	var mu sync.Mutex
	syntheses := map[string]int{}
	f.options.OnStep = func(run worker.Run, step worker.Step) {
		mu.Lock()
		defer mu.Unlock()
		if step.Kind == worker.StepSynthesis {
			syntheses[run.ID]++
		}
	}
	client := f.newClient()
	first := f.startUntilCall(f.ctx, client)
	second := f.startUntilCall(f.ctx, client)
	f.requireState(client, first, worker.StateRunning)
	_, err := client.Resume(f.ctx, first.ID)
	require.NoError(t, err, "resuming a run that is under way changes nothing")

	f.release()
	f.requireOutcome(client, second, worker.OutcomeAccepted)
	f.requireOutcome(client, first, worker.OutcomeAccepted)
	f.requireOutcome(client, first, worker.OutcomeAccepted) // a result can be asked for again
	third := f.startUntilCall(f.ctx, client)
	f.requireOutcome(client, third, worker.OutcomeAccepted)
	require.Equal(t, map[string]int{first.ID: 1, second.ID: 1, third.ID: 1}, syntheses)
}

func TestCancelEndsOneRunAndSparesAnother(t *testing.T) {
	f := newFixture(t)
	client := f.newClient()
	cancelled := f.startUntilCall(f.ctx, client)
	spared := f.startUntilCall(f.ctx, client)

	status, err := client.Cancel(f.ctx, cancelled.ID)
	require.NoError(t, err)
	require.Equal(t, worker.StateEnded, status.State)
	require.Equal(t, worker.OutcomeCancelled, status.Result.Outcome)
	f.requireOutcome(client, cancelled, worker.OutcomeCancelled)

	f.release()
	f.requireOutcome(client, spared, worker.OutcomeAccepted)
}

func TestResumeAfterACancelledContext(t *testing.T) {
	f := newFixture(t)
	client := f.newClient()
	work, interrupt := context.WithCancel(f.ctx)
	run := f.startUntilCall(work, client)

	brief, cancel := context.WithTimeout(f.ctx, time.Millisecond)
	defer cancel()
	_, err := client.Wait(brief, run)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	f.requireState(client, run, worker.StateRunning)

	interrupt()
	_, err = client.Wait(work, run)
	require.ErrorIs(t, err, context.Canceled)
	// The workers may still be stopping.
	run, err = client.Resume(f.ctx, run.ID)
	require.NoError(t, err)
	f.release()
	f.requireOutcome(client, run, worker.OutcomeAccepted)
}

func TestAnotherClientResumesWhatCloseInterrupted(t *testing.T) {
	f := newFixture(t)
	closed := f.newClient()
	run := f.startUntilCall(f.ctx, closed)
	closed.Close()
	_, err := closed.Wait(f.ctx, run)
	require.ErrorContains(t, err, "closed")
	_, err = closed.Start(f.ctx, f.job, worker.StartOptions{})
	require.ErrorContains(t, err, "closed")

	client := f.newClient()
	f.requireState(client, run, worker.StateInterrupted)
	_, err = client.Wait(f.ctx, run)
	require.ErrorContains(t, err, "resume it first")
	f.release()
	run, err = client.Resume(f.ctx, run.ID)
	require.NoError(t, err)
	f.requireOutcome(client, run, worker.OutcomeAccepted)
}

func TestOneClientServesAndWaitsForADetachedRun(t *testing.T) {
	f := newFixture(t)
	f.release()
	client := f.newClient()
	run, err := client.Start(f.ctx, f.job, worker.StartOptions{Detach: true})
	require.NoError(t, err)
	f.requireState(client, run, worker.StateQueued)

	serving, stop := context.WithCancel(f.ctx)
	served := make(chan error, 1)
	go func() { served <- client.Serve(serving, worker.ServeOptions{Capacity: worker.DefaultCapacity()}) }()
	f.requireOutcome(client, run, worker.OutcomeAccepted)
	stop()
	require.NoError(t, <-served)
}

func TestMistakesAndListingsStartNoServer(t *testing.T) {
	opened := openState(t, t.TempDir())
	client := worker.NewClient(opened, worker.Options{})
	defer client.Close()

	_, err := client.Start(t.Context(), activities.Job{Settings: config.Defaults()}, worker.StartOptions{})
	require.ErrorContains(t, err, "LoadCase")
	withoutSettings := activities.Job{Case: config.Pinned{Case: config.Case{Commit: "0123abcd"}}}
	_, err = client.Start(t.Context(), withoutSettings, worker.StartOptions{})
	require.ErrorContains(t, err, "there is no profile")
	_, err = client.Resume(t.Context(), "absent")
	require.ErrorContains(t, err, `there is no run "absent"`)
	all, err := client.Runs(t.Context())
	require.NoError(t, err)
	require.Empty(t, all)
	require.NoDirExists(t, opened.Dir.Join(state.Temporal))
}

func TestAStateFolderThatWasDeletedUnderItsServerIsRefused(t *testing.T) {
	folder := t.TempDir()
	ping := func() error {
		client := worker.NewClient(openState(t, folder), worker.Options{})
		defer client.Close()
		return client.Ping(t.Context())
	}
	require.NoError(t, ping())
	require.NoError(t, ping(), "a second client shares the server")
	require.NoError(t, os.RemoveAll(folder))
	require.ErrorContains(t, ping(), "was deleted while this process ran its Temporal server")
}
