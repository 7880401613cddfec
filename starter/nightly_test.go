package starter

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// fuzzedHarness has a second bug, in a place that no patch may change.
const fuzzedHarness = `#include <stdio.h>
#include "table.h"
static int spare[1];
static int other(int index) { return spare[index]; }
int main(int argc, char **argv)
{
	int first = fgetc(fopen(argv[1], "r"));
	return first == 'x' ? other(first) : lookup(first == '4' ? 4 : 0) < 0;
}
`

// The profile leaves out the checks that would take most of these tests' time.
var quickNight = []string{"--case", "case/case.yaml", "--inputs", "found", "--out", "nights", "-k", "1", "--runs", "1", "--profile", "paper", "--json"}

func newFuzzedBench(t *testing.T, inputs map[string]string) *bench {
	b := newBench(t)
	b.write("case/harness.c", fuzzedHarness)
	b.write("case/case.yaml", "repo: src\nbuild: cc -g -fsanitize=bounds -I. -o harness \"$CASE_DIR/harness.c\" table.c\nreproduce: ./harness \"$INPUT\"\n")
	b.mkdir("found")
	for name, content := range inputs {
		b.write("found/"+name, content)
	}
	return b
}

func (b *bench) nightly(args ...string) *process {
	return b.start(slices.Concat([]string{"nightly"}, args, quickNight, b.flags)...)
}

func (b *bench) builds() int {
	stamps, err := filepath.Glob(b.path("state/trees/*/stamp.json"))
	require.NoError(b, err)
	return len(stamps)
}

func TestNightsWorkOnEachCrashOnce(t *testing.T) {
	b := newFuzzedBench(t, map[string]string{"crash-1": "4", "crash-2": "4 again", "crash-3": "x", "crash-4": "fine", "slow-unit-5": "4 slowly"})
	require.NoError(t, os.Symlink("gone", b.path("found/crash-6")))
	preview := decoded[previewed](b.nightly("run", "--dry-run").ends(statusOK))
	require.Equal(t, []int{2, 2, 2}, []int{preview.Due, preview.Crashes[0].Hits, len(preview.Unused)})
	require.Positive(t, preview.Estimate.Tonight.Tokens)

	b.script(goodModel)
	var posted atomic.Value
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posted.Store(string(body))
	}))
	defer hook.Close()
	first := decoded[backlog.Digest](b.nightly("run", "--night-crashes", "1", "--webhook", hook.URL+"/hush-hush").ends(statusOK))
	require.Equal(t, "Patched 1 of 1 crash. The night reached its limit on crashes. 1 crash left for the next night.", first.Summary)
	patched := first.Repairs[0]
	require.Len(t, patched.Inputs, 2)
	require.Equal(t, 1000*len(b.requests()), first.Usage.Tokens())
	require.Contains(t, b.read("nights/latest/"+patched.ID+"/fix.patch"), goodCondition)
	require.Contains(t, b.read("nights/latest/digest.html"), patched.ID+"/fix.patch")
	require.Contains(t, posted.Load(), first.Summary)
	holders := b.filesHolding("hush-hush")
	require.Len(t, holders, 1, "a webhook's address is a secret")
	require.Equal(t, b.path("state/webhooks"), filepath.Dir(holders[0]))

	b.write("found/crash-7", "4 once more")
	second := decoded[backlog.Digest](b.nightly("run").ends(statusOK))
	require.Len(t, second.Repairs, 1)
	require.Equal(t, first.Waiting[0].ID, second.Repairs[0].ID)
	require.Equal(t, runs.OutcomeNoPatch, second.Repairs[0].Outcome)
	require.Equal(t, 3, second.Resting[0].Hits)
	require.Equal(t, 1, b.builds())

	states := func() (states []backlog.State) {
		for _, crash := range decoded[previewed](b.nightly("run", "--dry-run").ends(statusOK)).Crashes {
			states = append(states, crash.State)
		}
		return states
	}
	require.Equal(t, []backlog.State{backlog.Patched, backlog.BackingOff}, states())
	b.run("nightly", "retry", second.Repairs[0].ID[:6])
	b.run("nightly", "skip", patched.ID)
	require.Equal(t, []backlog.State{backlog.Requested, backlog.Skipped}, states())
	b.saveHistory("nightly-crash-limit", first.Night)
}

func TestAnInterruptedNightIsTakenUpAgain(t *testing.T) {
	b := newFuzzedBench(t, map[string]string{"crash-1": "4"})
	b.script(func(ctx context.Context, r request) string {
		if r.is(runs.Synthesis, 1) {
			<-ctx.Done()
		}
		return goodModel(ctx, r)
	})
	interrupted := b.nightly("run")
	b.waitForRequests(runs.Synthesis, 1)
	interrupted.interrupt()

	digest := decoded[backlog.Digest](b.nightly("run").ends(statusOK))
	require.Contains(t, interrupted.stderr.String(), digest.Night)
	require.Equal(t, runs.OutcomeAccepted, digest.Repairs[0].Outcome)
	require.Len(t, b.requests(runs.Analysis), 2)
}

func TestSchedules(t *testing.T) {
	b := newFuzzedBench(t, map[string]string{"crash-1": "4"})
	b.script(silentModel)
	added := b.nightly("add", "table", "--at", "02:30", "--time-zone", "Asia/Tokyo").ends(statusOK)
	require.Contains(t, added.stderr.String(), "nothing is serving")
	require.Equal(t, "17:30", decoded[scheduled](added).Next.UTC().Format("15:04"))

	b.start("serve")
	b.nightly("add", "table").requireRefusal("--replace")
	b.nightly("add", "other", "--at", "at dusk").requireRefusal("cron expression")
	b.nightly("add", "other", "--at", "0 2 30 2 *").requireRefusal("never comes")
	change := func(verb string) scheduled {
		return decoded[scheduled](b.run("nightly", verb, "table", "--json"))
	}
	require.Equal(t, "paused", change("pause").State)
	require.Equal(t, "active", change("unpause").State)

	// The model never answers, so a night ends only because the next is due.
	b.nightly("add", "table", "--replace", "--at", "@every 2s").ends(statusOK)
	b.waitFor(func() bool { return len(b.digests()) >= 2 })
	require.Equal(t, backlog.Cancelled, b.digests()[0].Ending)
	require.NotEmpty(t, decoded[map[string][]scheduled](b.run("nightly", "list", "--json"))["schedules"][0].Last)
	require.Equal(t, "removed", change("remove").State)
	require.Empty(t, decoded[map[string][]scheduled](b.run("nightly", "list", "--json"))["schedules"])
}

// digests returns those that have been written, oldest first.
func (b *bench) digests() (all []backlog.Digest) {
	paths, _ := filepath.Glob(b.path("nights/2*/digest.json"))
	for _, path := range paths {
		var digest backlog.Digest
		if content, err := os.ReadFile(path); err == nil && json.Unmarshal(content, &digest) == nil {
			all = append(all, digest)
		}
	}
	return all
}

func TestANightWhosePlanCannotBeStoredLeavesNothingToTakeUp(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "nightly"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nightly", "nights"), nil, 0o600))
	blobs, err := store.Open(dir)
	require.NoError(t, err)
	a, plan := &app{blobs: blobs}, activities.NightPlan{Name: "parser"}
	_, err = a.beginNight(t.Context(), plan)
	require.Error(t, err)
	n, err := a.interruptedNight(t.Context(), nil, plan)
	require.NoError(t, err)
	require.Empty(t, n.ID)
}
