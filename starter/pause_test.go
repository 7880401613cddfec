package starter

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/model/modeltest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

const (
	noCredit    = `{"error":{"message":"You exceeded your current quota.","code":"insufficient_quota"}}`
	noSuchModel = `{"error":{"message":"The model does not exist.","code":"model_not_found"}}`
)

// refuseWhen serves goodModel, but refuses the calls that match.
func (m *testMachine) refuseWhen(matches func(request) bool, status int, body string) {
	m.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		if matches(got) {
			http.Error(w, body, status)
			return
		}
		modeltest.Respond(w, goodModel(r.Context(), got))
	})
}

func isSynthesis(r request) bool { return r.phase == runs.Synthesis }

func TestARunPausesAndGoesOnAtAnotherEndpointWithAnotherModel(t *testing.T) {
	m := newTestMachine(t)
	m.refuseWhen(isSynthesis, http.StatusTooManyRequests, noCredit)
	fix := m.fix("--runs", "1")
	fix.requireRefusal("has no credit left")
	soFar := decodeOutput[runs.Result](fix)
	require.Equal(t, runs.OutcomeBadSetup, soFar.Outcome)
	require.Equal(t, 2, soFar.Usage.Calls)
	require.Contains(t, fix.stderr.String(), "code-researcher resume "+soFar.Run)
	require.Contains(t, m.read("out/report.html"), "The run is paused")
	require.Equal(t, paused, m.onlyRun().State)
	require.Contains(t, m.run("runs").stdout.String(), "has no credit left")
	m.start("serve")
	require.Contains(t, m.waitForPage(m.uiAddress()+"/inspect/"+soFar.Run, "Repair: paused"), "has no credit left")

	m.start("resume", soFar.Run).requireRefusal("has no credit left")
	m.start("resume", soFar.Run, "--max-tokens", "5000").requireRefusal("a budget can only be raised")
	require.Len(t, m.requests(runs.Synthesis), 2)

	m.refuseWhen(func(r request) bool { return r.Model != "other" }, http.StatusNotFound, noSuchModel)
	result := decodeOutput[runs.Result](m.run("resume", soFar.Run, "--model", "other", "--json"))
	require.Equal(t, runs.OutcomeAccepted, result.Outcome)
	require.Nil(t, result.Pause)
	require.Equal(t, "other", result.Model)
	require.Len(t, m.requests(runs.Analysis), 2)
	require.Contains(t, m.read("out/fix.patch"), goodCondition)
	m.saveHistories("paused")
}

func TestAPauseInTheChallengeHandsBackThePatchAndCanBeCancelled(t *testing.T) {
	m := newTestMachine(t)
	m.refuseWhen(func(r request) bool { return r.phase == runs.Challenging }, http.StatusUnauthorized, "stale")
	soFar := decodeOutput[runs.Result](m.fix("--runs", "1").requireExit(statusOK))
	require.Contains(t, soFar.Pause.Reason, "rejected the key")
	require.Contains(t, m.read("out/fix.patch"), goodCondition)
	require.Contains(t, m.read("out/report.html"), "The review of the patch is unfinished")

	m.run("cancel", soFar.Run)
	require.Equal(t, string(runs.OutcomeAccepted), m.onlyRun().State)
	require.Len(t, m.requests(runs.Challenging), 1)
}

func TestAWrongModelIsFoundBeforeTheBuild(t *testing.T) {
	m := newTestMachine(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_, _ = io.WriteString(w, `{"data":[{"id":"right"}]}`)
			return
		}
		http.Error(w, noSuchModel, http.StatusNotFound)
	}))
	defer server.Close()
	m.setenv("OPENAI_BASE_URL=" + server.URL)
	m.fix("--model", "rihgt").requireRefusal(`"right"`)
	require.Zero(t, m.countBuilds())
	require.Equal(t, paused, m.onlyRun().State)
}

func TestAnOutageIsShownAndItsWaitEndsWithAResume(t *testing.T) {
	m := newTestMachine(t)
	var down atomic.Bool
	down.Store(true)
	m.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		if down.Load() && isSynthesis(got) {
			w.Header().Set("Retry-After", "86400")
			http.Error(w, "come back tomorrow", http.StatusServiceUnavailable)
			return
		}
		modeltest.Respond(w, goodModel(r.Context(), got))
	})
	fix := m.fix("--runs", "1", "--no-review")
	m.waitForSyntheses(1)
	m.waitFor(func() bool { return m.onlyRun().Wait != nil })
	run := m.onlyRun()
	require.Equal(t, running, run.State)
	require.Regexp(t, "is waiting since .*come back tomorrow", m.run("runs").stdout.String())
	m.waitForPage(m.uiAddress()+"/inspect/"+run.Run, "come back tomorrow")
	fix.interrupt()
	require.Len(t, m.requests(runs.Synthesis), 1)

	down.Store(false)
	require.Contains(t, m.run("resume", run.Run).stderr.String(), "come back tomorrow")
	require.Len(t, m.requests(runs.Analysis), 2)
	m.saveHistories("waited")
}

func TestARunThatStoppedAtItsBudgetGoesOnWithALargerOne(t *testing.T) {
	m := newTestMachine(t)
	m.script(goodModel)
	stopped := decodeOutput[runs.Result](m.fix("--runs", "1", "--max-tokens", "900").requireExit(statusNoPatch))
	m.start("resume", stopped.Run).requireExit(statusNoPatch)
	require.Len(t, m.requests(), 1)

	advised := strings.Fields(stopped.Advice.Next[0].Command)[1:]
	require.Equal(t, []string{"resume", stopped.Run, "--max-tokens", "2000"}, advised)
	m.start(advised...).requireExit(statusNoPatch)
	require.Len(t, m.requests(), 2)

	larger := []string{"resume", stopped.Run, "--max-tokens", "100000", "--json"}
	result := decodeOutput[runs.Result](m.run(larger...))
	require.Len(t, m.requests(runs.Analysis), 2)
	require.Contains(t, m.requests(runs.Synthesis)[0].text(), "squares[index]", "the first call's results are kept")
	require.Equal(t, len(m.requests()), result.Usage.Calls)
	require.Contains(t, m.read("out/fix.patch"), goodCondition)
	require.Regexp(t, `(?s)analysis 1.*analysis 2.*synthesis 3`, m.run("show", result.Run).stdout.String())
	require.Equal(t, result, decodeOutput[runs.Result](m.run(larger...)), "a run with a patch has ended for good")
	m.saveHistory("reopened", runs.WorkflowID(result.Run, 1))
	m.saveHistory("reopened-trajectory-1", runs.WorkflowID(result.Run, 1)+"-trajectory-1")
}

func TestANightPausesTellsItsWebhookAndLosesNoCrash(t *testing.T) {
	m := newFuzzedMachine(t, map[string]string{"crash-1": "4", "crash-2": "x"})
	posts := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	defer hook.Close()
	m.refuseWhen(func(r request) bool { return isSynthesis(r) && r.Model != "other" }, http.StatusNotFound, noSuchModel)
	first := m.nightly("run", "--parallel", "1", "--webhook", hook.URL)
	first.requireRefusal("give another --model")
	soFar := decodeOutput[backlog.Digest](first)
	require.Equal(t, backlog.Paused, soFar.Ending)
	require.Len(t, soFar.WithOutcome(backlog.OnHold), 1)
	require.Len(t, soFar.Waiting, 1)
	require.Len(t, posts, 1)
	require.Regexp(t, `^{"text":"[^{]*is paused[^{]*resume `+soFar.Night+`[^{]*has been retired`, <-posts)
	require.Contains(t, m.read("nights/latest/digest.html"), "has been retired")
	require.Equal(t, paused, m.onlyRun().State)

	digest := decodeOutput[backlog.Digest](m.run("resume", soFar.Night, "--model", "other", "--json"))
	require.Equal(t, "Patched 1 of 2 crashes.", digest.Summary)
	require.Equal(t, soFar.Repairs[0].Run, digest.Repairs[0].Run)
	require.Len(t, m.requests(runs.Analysis), 4)
	require.Len(t, posts, 1)
	m.saveHistory("nightly-paused", digest.Night)
}
