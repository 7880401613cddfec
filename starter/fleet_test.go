package starter

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/image/imagetest"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

const (
	// slowHint makes the model put slowMark in its patch.
	slowHint = "take your time"
	slowMark = "/* slow */"
	// secondHint gets another slow patch, for a host that has kept its build of the first.
	secondHint = "take your time again"
	secondMark = "/* slow again */"
	// A patch with slowMark builds only on a host that has the file "open". A host's file "flags" goes to its compiler.
	fleetCase = `repo: src
mounts: [../machine]
env: {MACHINE: %q}
build: |
  ! env | grep -E 'AWS_|TEMPORAL_|OPENAI_' || exit
  while grep -q slow table.c && ! test -e "$MACHINE/open"; do sleep 1; done
  cc -g -fsanitize=bounds $(cat "$MACHINE/flags") -I. -o harness "$CASE_DIR/harness.c" table.c
reproduce: ./harness "$CASE_DIR/input.txt"
`
)

// fleet is a cluster with a research worker, and two build workers that have no key.
type fleet struct {
	*cluster
	research *host
	builders []*host
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{cluster: newCluster(t)}
	f.mkdir("machine")
	f.write("case/case.yaml", fmt.Sprintf(fleetCase, f.path("machine")))
	f.repo.Git("config", "user.name", "Grace")
	f.repo.Git("config", "user.email", "grace@example.org")
	f.script(func(ctx context.Context, r request) string {
		if r.phase == runs.Synthesis && strings.Contains(r.text(), secondHint) {
			return patchReply(goodCondition + " " + secondMark)
		}
		if r.phase == runs.Synthesis && strings.Contains(r.text(), slowHint) {
			return patchReply(goodCondition + " " + slowMark)
		}
		return goodModel(ctx, r)
	})
	f.research = f.startHost("research", f.env, "--role", "research")
	f.env = f.keyless
	for _, name := range []string{"build-a", "build-b"} {
		f.builders = append(f.builders, f.startHost(name, f.env, "--role", "build", "--max-builds", "1"))
	}
	return f
}

func (c *cluster) submit(flags ...string) string {
	return decodeOutput[runEntry](c.fix(append(flags, "--detach")...).requireExit(statusOK)).Run
}

func (c *cluster) result(run string, status int) runs.Result {
	return decodeOutput[runs.Result](c.start("resume", run, "--json").requireExit(status))
}

// hosts returns the build host that has a tree, and the one that has none.
func (f *fleet) hosts() (warm, cold *host) {
	warm = f.builders[0]
	cold = f.builders[1]
	if warm.trees() == nil {
		warm, cold = cold, warm
	}
	require.Len(f, warm.trees(), 1)
	require.Empty(f, cold.trees())
	require.Empty(f, f.research.trees())
	return warm, cold
}

func (f *fleet) waitForBuildOf(mark string) {
	f.waitFor(func() bool { return f.builders[0].treeHolds(mark) || f.builders[1].treeHolds(mark) })
}

// requireNoSecrets looks in some histories, in the user's folder and on every host's disk.
func (f *fleet) requireNoSecrets(histories string) {
	for _, secret := range []string{temporalKey, storeSecret, testKey} {
		require.NotContains(f, histories, secret)
		grep := exec.CommandContext(f.Context(), "grep", "-rlF", secret,
			f.dir, f.research.disk, f.builders[0].disk, f.builders[1].disk)
		found, _ := grep.CombinedOutput() // It fails when it finds nothing.
		require.Empty(f, string(found))
	}
}

// Work in a host's own queue would wait for ever if that host were lost, yet a busy host must not be taken for lost.
func TestFleetKeepsToTheWarmHostWhileItIsBusyAndMovesWhenItIsKilled(t *testing.T) {
	f := newFleet(t)
	first := f.submit()
	f.result(first, statusOK)
	require.Contains(t, f.read("out/fix.patch"), "<grace@example.org>")
	warm, cold := f.hosts()
	require.NoDirExists(t, warm.disk+"/out", "results go to the user, not to a worker")

	// These are more patches than the host admits, so some wait in Temporal for longer than a silent host may.
	// The other host would take some, but it cannot build the commit.
	cold.put(t, "flags", "--unknown-flag")
	busy := f.submit("--hint", slowHint, "-k", "10", "--all")
	f.waitForBuildOf(slowMark)
	require.Contains(t, f.run("runs").stdout.String(), "running")
	time.Sleep(50 * time.Second)
	warm.put(t, "open", "")
	require.Len(t, f.result(busy, statusOK).Candidates, 10)
	var histories string
	for i := range 10 {
		histories += f.history(fmt.Sprint(busy, "-trajectory-", i+1))
	}
	require.Contains(t, histories, "Ping")
	require.Empty(t, cold.trees())

	require.NoError(t, os.Remove(warm.disk+"/machine/open"))
	cold.put(t, "flags", "")
	cold.put(t, "open", "")
	moved := f.submit("--hint", secondHint)
	f.waitForBuildOf(secondMark)
	require.NoError(t, warm.Process.Kill())
	killedAt := time.Now()
	callsBefore := len(f.requests())
	require.Equal(t, runs.Accepted, f.result(moved, statusOK).Verdict)
	t.Log("from the kill to the result:", time.Since(killedAt).Round(time.Second))
	require.Len(t, cold.trees(), 1)
	require.Len(t, f.requests(), callsBefore+1, "only the challenge came after the move")
	require.Contains(t, f.run("show", moved).stdout.String(), "is gone, so the work moves")
	f.exportHistory("moved", moved)
	f.exportHistory("moved-trajectory-1", moved+"-trajectory-1")

	histories += f.history(moved) + f.history(moved+"-trajectory-1")
	require.Contains(t, histories, slowHint, "payloads are readable, so a secret would be too")
	f.requireNoSecrets(histories)
}

// The warm host's builds never end, so only a patch that has moved can be accepted.
func TestFleetSpreadsThePatchesOfOneTreeOverItsHosts(t *testing.T) {
	f := newFleet(t)
	f.result(f.submit(), statusOK)
	_, cold := f.hosts()
	cold.put(t, "open", "")
	f.submit("--hint", slowHint)
	f.waitForBuildOf(slowMark)
	f.submit("--hint", slowHint)
	time.Sleep(10 * time.Second)
	require.Empty(t, cold.trees(), "one waiting patch is not worth another unpatched build")

	third := f.submit("--hint", slowHint)
	require.Equal(t, runs.Accepted, f.result(third, statusOK).Verdict)
	require.Len(t, cold.trees(), 1)
	f.exportHistory("spread-trajectory-1", third+"-trajectory-1")
}

func TestFleetAcceptsNothingOnAHostWhereTheCrashDoesNotCome(t *testing.T) {
	f := newFleet(t)
	run := f.submit("--hint", slowHint)
	f.waitForBuildOf(slowMark)
	warm, cold := f.hosts()
	cold.put(t, "open", "")
	cold.put(t, "flags", "-fno-sanitize=all")
	require.NoError(t, warm.Process.Kill())
	require.Contains(t, f.result(run, statusBadSetup).Summary, "does not show the crash")
	require.NoFileExists(t, f.path("out/fix.patch"))
}

// A cluster deletes the history of a workflow some days after its end.
// imageCase needs no compiler: its program is the source's own text, which crashes if it has the faulty condition.
const imageCase = `repo: src
image: image.tar
checkout: /src/table
build: cp table.c /opt/table
reproduce: |
  while read -r line; do case $line in *"index > SIZE"*) kill -SEGV $$ ;; esac; done </opt/table
`

func TestFleetBisectsAndBackportsInAnImageThatOnlyTheStoreHas(t *testing.T) {
	f := newFleet(t)
	f.write("case/case.yaml", imageCase)
	f.mendTable()
	culprit := f.commitTable("Simplify the check", "index > SIZE")
	submit := func(flags ...string) string {
		tools := imagetest.New(t, nil, imagetest.Programs(t, "cp"), imagetest.Layer{imagetest.Folder("opt")})
		defer os.Remove(imagetest.Save(t, f.path("case/image.tar"), tools))
		return f.submit(flags...)
	}
	result := f.result(submit("--bisect-time", "5m"), statusOK)
	require.Contains(t, result.Baseline.Image, "image.tar@sha256:")
	require.Equal(t, culprit, result.Fixes.ID)
	require.True(t, result.Fixes.Proved)

	// The case's commit is no ancestor of the tip, so both must have been sent.
	f.repo.Git("checkout", "--quiet", "-b", "later")
	fix := f.commitTable("Check the index", goodCondition)
	f.repo.Git("checkout", "--quiet", "main")
	f.commitFiller("stable", 1)
	fixed := f.result(submit("--onto", "later"), statusNotReproduced)
	require.Equal(t, fix, fixed.FixedBy)
	require.True(t, fixed.Backport.Accepted())
}

func TestFleetResultsOutliveTheirHistory(t *testing.T) {
	f := newFleet(t)
	noise := make([]byte, 12<<20) // enough for an upload in parts
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	f.repo.Commit("add a picture", map[string]string{"picture": string(noise)})
	detached := f.fix("--detach").requireExit(statusOK)
	require.NotContains(t, strings.ToLower(detached.stderr.String()), "warn")
	run := decodeOutput[runEntry](detached).Run
	require.NoError(t, os.RemoveAll(f.path("case")))
	f.result(run, statusOK)
	for _, id := range []string{run, run + "-trajectory-1"} {
		_, err := f.temporal("workflow", "delete", "--workflow-id", id)
		require.NoError(t, err)
		f.waitFor(func() bool {
			_, err := f.temporal("workflow", "describe", "--workflow-id", id)
			return err != nil
		})
	}
	require.NoError(t, os.RemoveAll(f.path("out")))
	require.NoError(t, os.RemoveAll(f.path("state")))
	require.Equal(t, "accepted", f.onlyRun().State)
	require.Contains(t, f.run("show", run, "--step", "1").stdout.String(), "I will read it.")
	f.result(run, statusOK)
	require.Contains(t, f.read("out/fix.patch"), goodCondition)
	require.Len(t, f.requests(), 4)
}

func TestFleetDoesANightForTheHostThatItWasAddedOn(t *testing.T) {
	c := newCluster(t)
	c.write("case/case.yaml", fuzzedCase)
	c.mkdir("found")
	c.write("found/crash-1", "4")
	c.script(goodModel)
	builder := c.startHost("build-a", c.keyless, "--role", "build")
	c.startHost("research", c.env, "--role", "research")
	c.start("worker", "--role", "research")
	c.nightly("add", "table", "--at", "0 0 29 2 *").requireExit(statusOK) // Only the trigger below starts a night.
	_, err := c.temporal("schedule", "trigger", "--schedule-id", "nightly-table")
	require.NoError(t, err)
	var patches []string
	c.waitFor(func() bool {
		patches = c.glob("nights/2*/*/fix.patch")
		return patches != nil
	})
	patch, err := os.ReadFile(patches[0])
	require.NoError(t, err)
	require.Contains(t, string(patch), goodCondition)
	require.NotEmpty(t, builder.trees())
	require.NoDirExists(t, builder.disk+"/nights")
}

func TestFleetSharesOneRateOfModelCalls(t *testing.T) {
	c := newCluster(t)
	var mu sync.Mutex
	var times []time.Time
	c.script(func(ctx context.Context, r request) string {
		mu.Lock()
		defer mu.Unlock()
		times = append(times, time.Now())
		return goodModel(ctx, r)
	})
	c.startHost("one", c.env, "--model-rate", "30")
	c.startHost("two", c.env, "--model-rate", "30")
	c.result(c.submit("-k", "8", "--all", "--no-review"), statusOK)
	mu.Lock()
	defer mu.Unlock()
	took := times[len(times)-1].Sub(times[0])
	t.Log(len(times), "calls took", took.Round(time.Second))
	const (
		calls    = 24
		interval = time.Minute / 30
		burst    = 4 // The server splits a queue, and its rate, into four.
		slack    = 2
	)
	require.Len(t, times, calls)
	require.Greater(t, took, (calls-burst-slack)*interval)
	require.True(t, c.startHost("three", c.env).printed("--model-rate 30"))
}

func TestFleetMistakes(t *testing.T) {
	c := newCluster(t)
	rightEnv := c.env
	submitWith := func(setting string, status int, complaint string) {
		c.env = rightEnv
		c.setenv(setting)
		stderr := c.fix("--detach").requireExit(status).stderr.String()
		require.Contains(t, stderr, complaint)
		require.NotContains(t, stderr, "hunter2")
	}
	submitWith("UNUSED=", statusOK, "nothing is serving")
	submitWith("TEMPORAL_API_KEY=hunter2", statusFailed, "the API key")
	submitWith("AWS_SECRET_ACCESS_KEY=hunter2", statusBadSetup, "cannot be read")
	c.startHost("build-a", rightEnv, "--role", "build")
	submitWith("UNUSED=", statusOK, "no worker researches")
	submitWith(store.Variable+"=", statusBadSetup, "is not that of the worker on build-a")
	require.Empty(t, c.listRuns())
	require.True(t, c.startHost("build-b", c.env, "--role", "build").printed("code-researcher: the store"))
}
