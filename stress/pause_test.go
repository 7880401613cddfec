package stress

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// longOutage is longer than all the tries that a failure of the machine gets.
const longOutage = 200 * time.Second

// listedRun is what `runs --json` says of a run.
type listedRun struct {
	Run, State string
	Paused     *runs.Pause
	Waiting    *runs.Wait
}

func (m *machine) listRuns() []listedRun {
	return decodeOutput[map[string][]listedRun](m.start("runs", "--json").requireStatus(0))["runs"]
}

// awaitRun waits until the newest run is as wanted, and returns it.
func (m *machine) awaitRun(wanted func(listedRun) bool) (run listedRun) {
	m.Helper()
	require.True(m, waitFor(longWait, func() bool {
		all := m.listRuns()
		if len(all) == 0 {
			return false
		}
		run = all[0]
		return wanted(run)
	}), run)
	return run
}

// refusal makes the endpoint refuse every call after some good replies, until it is cured.
type refusal struct {
	cured   atomic.Bool
	refused atomic.Int64
}

func (m *machine) refuseAfter(goodReplies int64, status int, body string) *refusal {
	r := &refusal{}
	m.model.intercept = func(w http.ResponseWriter, _ *http.Request, _ runs.Kind) bool {
		if r.cured.Load() || m.model.replies.Load() < goodReplies {
			return false
		}
		r.refused.Add(1)
		http.Error(w, body, status)
		return true
	}
	return r
}

// requireNothingLost checks a run that has been through a fault. The endpoint checks that nothing is paid for twice.
func (m *machine) requireNothingLost(p *process) {
	m.Helper()
	result := decodeOutput[runs.Result](p.requireStatus(0))
	require.Nil(m, result.Pause)
	m.requireAsScripted(mendedOnRetry, result)
	require.Len(m, m.ledgers(), 1)
	m.requireNoKeyInFiles()
}

func TestALongOutageIsWaitedOut(t *testing.T) {
	t.Parallel()
	for name, status := range map[string]int{
		"overloaded": http.StatusServiceUnavailable, "a restarting proxy": http.StatusNotFound, "no connection": 0,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.layOutProject()
			outage := m.refuseAfter(3, cmp.Or(status, http.StatusServiceUnavailable), "not now")
			fix := m.start(mendedOnRetry.fix()...)
			waiting := m.awaitRun(func(run listedRun) bool { return run.Waiting != nil })
			require.Equal(t, "running", waiting.State)
			if status == 0 {
				m.model.goDownFor(longOutage)
			} else {
				time.Sleep(longOutage)
			}
			require.False(t, fix.hasEnded(), fix.stderrTail())
			require.Contains(t, fix.stderrTail(), "trying again in 1m0s")
			outage.cured.Store(true)
			m.requireNothingLost(fix)
			require.Less(t, outage.refused.Load(), int64(25), "two trajectories back off to a try a minute")
		})
	}
}

func TestAWaitOutlastsACtrlCAndAKill(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.layOutProject()
	outage := m.refuseAfter(3, http.StatusTooManyRequests, "slow down")
	fix := m.start(mendedOnRetry.fix()...)
	id := m.awaitRun(func(run listedRun) bool { return run.Waiting != nil }).Run
	require.NoError(t, fix.Process.Signal(os.Interrupt))
	fix.requireStatus(statusInterrupted)

	resumed := m.start("resume", id)
	require.True(t, resumed.awaitMessage("trying again"))
	resumed.kill()
	outage.cured.Store(true)
	m.requireNothingLost(m.start("resume", id, "--json"))
}

func TestWhatAPersonMustCurePausesTheRun(t *testing.T) {
	t.Parallel()
	for code, test := range map[string]struct {
		status int
		cure   string
	}{
		"insufficient_quota": {http.StatusTooManyRequests, "no credit left"},
		"invalid_api_key":    {http.StatusUnauthorized, "check OPENAI_API_KEY"},
		"model_not_found":    {http.StatusNotFound, "give another --model"},
		"cyber_policy":       {http.StatusBadRequest, "Trusted Access for Cyber"},
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.layOutProject()
			body := fmt.Sprintf(`{"error":{"message":"No.","code":%q}}`, code)
			fault := m.refuseAfter(1+m.Int64N(9), test.status, body)
			fix := m.start(mendedOnRetry.fix()...).requireStatus(statusBadSetup)
			require.Contains(t, fix.stderrTail(), test.cure)
			run := m.listRuns()[0]
			require.Equal(t, "paused", run.State)
			require.LessOrEqual(t, fault.refused.Load(), int64(2), "each of two trajectories tries once at most")

			m.start("resume", run.Run).requireStatus(statusBadSetup)
			fault.cured.Store(true)
			m.requireNothingLost(m.start("resume", run.Run, "--json"))
		})
	}
}

// Each resume is killed at a random moment, perhaps between a failure and the record of its pause.
func TestPausesOutlastKills(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.layOutProject()
	fault := m.refuseAfter(4, http.StatusUnauthorized, "stale")
	id := decodeOutput[runs.Result](m.start(mendedOnRetry.fix()...).requireStatus(statusBadSetup)).Run
	for range envNumber("KILLS", 50) / 3 {
		resumed := m.start("resume", id)
		time.Sleep(m.upTo(3 * time.Second))
		resumed.kill()
	}
	fault.cured.Store(true)
	m.requireNothingLost(m.start("resume", id, "--json"))
}

func TestARepositoryThatIsMovedPausesTheRun(t *testing.T) {
	t.Parallel()
	for _, phase := range []runs.Kind{runs.Analysis, runs.Synthesis} {
		t.Run(string(phase), func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.layOutProject()
			var repliesBefore atomic.Int64
			m.model.intercept = func(_ http.ResponseWriter, _ *http.Request, asked runs.Kind) bool {
				if asked == phase && os.Rename(m.path("case/src"), m.path("moved")) == nil {
					repliesBefore.Store(m.model.replies.Load())
				}
				return false
			}
			fix := m.start(mendedOnRetry.fix()...).requireStatus(statusBadSetup)
			require.Contains(t, fix.stderrTail(), "--repo")
			require.LessOrEqual(t, m.model.replies.Load()-repliesBefore.Load(), int64(2), "only calls under way end")
			id := decodeOutput[runs.Result](fix).Run

			m.start("resume", id).requireStatus(statusBadSetup)
			m.start("resume", id, "--repo", "tmp").requireStatus(statusBadSetup)
			m.requireNothingLost(m.start("resume", id, "--repo", "moved", "--json"))
			require.Len(t, m.names(m.state.Join("trees/*/stamp.json")), 1, "the unpatched build is kept")
		})
	}
}

func TestARunGoesOnThroughEverLargerBudgets(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.layOutProject()
	tokens := 2000
	p := m.start(mendedOnRetry.fix("--max-tokens", fmt.Sprint(tokens), "--no-review")...)
	result := decodeOutput[runs.Result](p.requireStatus(statusNoPatch))
	passes := 1
	for ; result.Outcome == runs.OutcomeNoPatch && passes < 30; passes++ {
		tokens += 4000
		resume := []string{"resume", result.Run, "--max-tokens", fmt.Sprint(tokens), "--json"}
		p = m.start(resume...)
		time.Sleep(m.upTo(3 * time.Second))
		p.kill()
		p = m.start(resume...)
		require.True(t, waitFor(longWait, p.hasEnded))
		result = decodeOutput[runs.Result](p)
	}
	t.Logf("%d passes, %d calls", passes, result.Usage.Calls)
	require.Equal(t, runs.OutcomeAccepted, result.Outcome, p.stderrTail())
	require.Greater(t, passes, 2)
	require.Equal(t, mendedOnRetry.script, verdicts(result)[result.Candidates[0].Trajectory])
}

func TestAScheduledNightPausesAsAWhole(t *testing.T) {
	t.Parallel()
	const crashes = 4
	m := newMachine(t)
	m.layOutProject()
	for bug := range crashes {
		m.write(fmt.Sprint("found/crash-", bug), fmt.Sprint(bug, " 4"))
	}
	posts := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	defer hook.Close()
	fault := m.refuseAfter(3, http.StatusTooManyRequests, `{"error":{"code":"insufficient_quota"}}`)
	server := m.start("serve")
	soon := time.Now().UTC().Add(90 * time.Second).Format("15:04")
	m.start("nightly", "add", "tables", "--at", soon, "--time-zone", "UTC", "--webhook", hook.URL,
		"--case", "case/case.yaml", "--inputs", "found", "--out", "nights", "--reproduce", `./harness <"$INPUT"`,
		"-k", "1", "--max-calls", "2", "--profile", "paper", "--hint", "script: accepted").requireStatus(0)

	require.Contains(t, <-posts, "no credit left")
	refused := fault.refused.Load()
	require.Contains(t, stdoutOf(m.start("nightly", "list")), "no credit left")
	server.kill()
	server = m.start("serve")
	time.Sleep(20 * time.Second)
	require.LessOrEqual(t, fault.refused.Load(), min(refused+1, 2), "nothing is asked during the pause")
	all := m.listRuns()
	require.Len(t, all, 2, "no further crash is begun")
	require.Equal(t, []string{"paused", "paused"}, []string{all[0].State, all[1].State})

	fault.cured.Store(true)
	m.start("nightly", "unpause", "tables").requireStatus(0)
	var digest backlog.Digest
	require.NoError(t, json.NewDecoder(strings.NewReader(<-posts)).Decode(&digest))
	require.Equal(t, backlog.Done, digest.Ending)
	require.Len(t, digest.WithOutcome(runs.OutcomeAccepted), crashes)
	require.Len(t, m.ledgers(), crashes)
	server.kill()
}

func stdoutOf(p *process) string {
	output, _ := os.ReadFile(p.requireStatus(0).stdout) // what cannot be read fails the caller's check
	return string(output)
}
