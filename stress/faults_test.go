package stress

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

var mendedOnRetry = scriptedJob(runs.StillCrashes, runs.Accepted)

func failWith(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintf(`{"error":{"message":"no luck for %s"}}`, r.Header.Get("Authorization")), status)
	}
}

func stall(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func cut(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func halfway(then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, `{"choices":[{"message":{"role":"assistant","content":"The bou`)
		_ = http.NewResponseController(w).Flush() // the caller may have gone
		then(w, r)
	}
}

func TestABadMinuteAtTheEndpoint(t *testing.T) {
	faults := map[string][]http.HandlerFunc{
		"429":    {failWith(http.StatusTooManyRequests)},
		"500":    {failWith(http.StatusInternalServerError)},
		"stalls": {stall, halfway(stall)},
		"cuts":   {cut, halfway(cut)},
	}
	faults["mixed"] = slices.Concat(faults["429"], faults["500"], faults["stalls"], faults["cuts"])
	for name, handlers := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.layOutProject()
			var mu sync.Mutex
			var until time.Time
			var failedCalls int
			goodReplies := m.Int64N(10)
			m.model.intercept = func(w http.ResponseWriter, r *http.Request, _ runs.Kind) bool {
				mu.Lock()
				if until.IsZero() && m.model.replies.Load() >= goodReplies {
					until = time.Now().Add(time.Minute)
				}
				bad := time.Now().Before(until)
				handler := handlers[m.IntN(len(handlers))]
				if bad {
					failedCalls++
				}
				mu.Unlock()
				if bad {
					handler(w, r)
				}
				return bad
			}
			fix := m.start(mendedOnRetry.fix("--model-timeout", "10s")...)
			result := decodeOutput[runs.Result](fix.requireStatus(0))
			m.requireAsScripted(mendedOnRetry, result)
			require.EqualValues(t, m.model.replies.Load(), result.Usage.Calls)
			require.Greater(t, failedCalls, 3)
			require.Less(t, failedCalls, 20, "it backs off")
			m.requireNoKeyInFiles()
		})
	}
}

func TestTheKeyGoesOnlyToTheEndpoint(t *testing.T) {
	m := newMachine(t)
	m.layOutProject()
	m.model.notes = "Your key is " + apiKey + "."
	var calls atomic.Int64
	m.model.intercept = func(w http.ResponseWriter, r *http.Request, _ runs.Kind) bool {
		if r.Header.Get("Authorization") != "Bearer "+apiKey {
			t.Error("a call came without the key")
		}
		echo := calls.Add(1)%4 == 1
		if echo {
			failWith(http.StatusInternalServerError)(w, r)
		}
		return echo
	}
	// The build keeps the environment that it was given, and that of each process in its sandbox.
	m.start(mendedOnRetry.fix("--build", `{ env; cat /proc/[0-9]*/environ; } >seen; make -s`)...).requireStatus(0)
	require.NotEmpty(t, m.names(m.state.Join("trees/*/unpatched/src/seen")))
	m.model.intercept = func(w http.ResponseWriter, r *http.Request, _ runs.Kind) bool {
		failWith(http.StatusUnauthorized)(w, r)
		return true
	}
	refused := m.start(mendedOnRetry.fix()...).requireStatus(statusBadSetup)
	require.Contains(t, refused.stderrTail(), "no luck for Bearer")

	histories := m.histories()
	require.Len(t, slices.Collect(maps.Keys(histories)), 8, "each run has two trajectories and a bisection")
	echoes := 0
	for id, history := range histories {
		echoes += strings.Count(string(history), "Your key is")
		if strings.Contains(string(history), apiKey) {
			t.Errorf("the key is in the history of %s", id)
		}
	}
	require.NotZero(t, echoes, "the replies that had the key did reach the histories")
	m.requireNoKeyInFiles()
}

func TestABuildThatPrintsAGigabyte(t *testing.T) {
	m := newMachine(t)
	m.layOutProject()
	j := scriptedJob(runs.BuildFails, runs.Accepted)
	const build = `yes 'checking for a long line of no interest... yes' | head -c 1G; make -s`
	fix := m.start(j.fix("-k", "1", "--build", build)...)
	most := fix.watch(100 * time.Millisecond)
	result := decodeOutput[runs.Result](fix.requireStatus(0))
	m.requireAsScripted(j, result)
	require.Contains(t, result.Candidates[1].Output, "LIMIT", "the compiler's error came after the flood")
	kept := m.stateSize()
	t.Logf("peak memory %d MB; state folder %d MB", most.bytes>>20, kept>>20)
	require.Less(t, most.bytes, 600<<20)
	require.Less(t, kept, 50<<20)
}

func TestAGreedyReproducerIsStopped(t *testing.T) {
	for greedyPatch, mebibytes := range map[runs.Verdict]string{forks: "4096", eats: "200", hoards: "200"} {
		t.Run(string(greedyPatch), func(t *testing.T) {
			m := newMachine(t)
			m.layOutProject()
			j := scriptedJob(greedyPatch, runs.Accepted)
			fix := m.start(j.fix("-k", "1", "--runs", "1", "--max-memory", mebibytes)...)
			most := fix.watch(50 * time.Millisecond)
			result := decodeOutput[runs.Result](fix.requireStatus(0))
			t.Logf("at most %d processes, and %d MB resident", most.processes, most.bytes>>20)
			m.requireAsScripted(scriptedJob(runs.OtherCrash, runs.Accepted), result)
			require.Contains(t, result.Candidates[1].Summary, "out of memory")
			m.requireNothingRunning()
		})
	}
}
