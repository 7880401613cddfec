package nightly

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/syzbot/syzbottest"
)

const kernelReport = `WARNING: CPU: 0 PID: 1 at fs/demo.c:3 demo_open+0x10/0x20
RIP: 0010:demo_open+0x10/0x20 fs/demo.c:3
Call Trace:
 vfs_open+0x10/0x20 fs/open.c:9
`

// kernelNights takes the steps of nights up to the runs themselves, so no kernel is built.
type kernelNights struct {
	*testing.T
	env   work.Env
	plan  Plan
	repo  *gittest.Repo
	count int
}

func newKernelNights(t *testing.T) *kernelNights {
	t.Parallel()
	opened, err := config.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, opened.Close()) })
	plan := Plan{Name: "linux", Settings: config.Defaults(), Out: t.TempDir()}
	plan.Policy.BackOff = time.Hour
	return &kernelNights{T: t, env: work.NewEnv(opened, nil), repo: gittest.New(t, t.TempDir()), plan: plan}
}

// night ends every run with an outcome, and returns the runs' jobs.
func (k *kernelNights) night(outcome runs.Outcome) (jobs []work.Job, _ backlog.Digest) {
	k.count++
	ctx := k.Context()
	night := Night{ID: fmt.Sprint("night-", k.count), Started: time.Now(), Deadline: time.Now().Add(time.Hour)}
	runner := newRunner(k.env, night, k.plan)
	_, err := runner.Survey(ctx)
	require.NoError(k, err)
	due, err := runner.QueueDue(ctx)
	require.NoError(k, err)
	for place := range due {
		started, err := runner.StartCrash(ctx, CrashInput{Place: place})
		require.NoError(k, err)
		if run := started.Run; run != nil {
			job, err := store.Load[work.Job](ctx, k.env.Blobs, run.Job)
			require.NoError(k, err)
			jobs = append(jobs, job)
			ledger := runs.Ledger{Blobs: k.env.Blobs, ID: run.Run}
			require.NoError(k, ledger.End(ctx, runs.Result{Run: run.Run, Outcome: outcome}))
		}
	}
	digest, err := runner.Close(ctx, CloseInput{Night: night, Ending: backlog.Done})
	require.NoError(k, err)
	return jobs, digest
}

func (k *kernelNights) file(job work.Job, name string) string {
	content, err := k.env.Blobs.Get(k.Context(), job.Case.Files[name].Content)
	require.NoError(k, err)
	return string(content)
}

func TestASyzbotBugComesBackWithItsReproducer(t *testing.T) {
	k := newKernelNights(t)
	dashboard := syzbottest.New(t)
	defer dashboard.Close()
	k.plan.Syzbot.Address = dashboard.URL + "/upstream"
	commit := k.repo.Commit("demo: add", map[string]string{"fs/demo.c": ""})
	bug := syzbottest.Bug{Title: "WARNING in demo_open", Cause: commit, Crashes: []syzbottest.Crash{
		{Git: dashboard.Git("net.git", k.repo.Dir), Commit: commit, Report: kernelReport, Config: "CONFIG_DEMO=y\n"},
	}}
	dashboard.Set(syzbottest.Bug{Title: "corrupted list in secret", Status: http.StatusForbidden}, bug)
	jobs, digest := k.night(runs.OutcomeUnverified)
	require.Len(t, jobs, 1)
	require.Contains(t, digest.NotStarted[0].Summary, "restricted")
	pinned := jobs[0].Case
	require.Equal(t, commit, pinned.Commit)
	require.Equal(t, commit, jobs[0].Cause.ID)
	require.Equal(t, dashboard.Address(bug), pinned.Closes)
	require.Equal(t, "CONFIG_DEMO=y\n", k.file(jobs[0], pinned.Kernel.Config))
	require.NotEmpty(t, pinned.Reported)
	require.False(t, pinned.HasReproducer())
	require.DirExists(t, k.env.Dir.Join(state.Mirrors, "linux"))

	bug.Stage = 1
	bug.Crashes[0].C = "int main;"
	dashboard.Set(bug)
	jobs, digest = k.night(runs.OutcomeAccepted)
	require.Equal(t, backlog.NewReproducer, digest.Repairs[0].Why)
	require.Contains(t, k.file(jobs[0], jobs[0].Case.Kernel.Reproducer), "int main;")
}

func TestSyzkallersCrashesAtTheTipOfABranch(t *testing.T) {
	k := newKernelNights(t)
	workdir := t.TempDir()
	write := func(name, content string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(workdir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(workdir, name), []byte(content), 0o644))
	}
	for _, name := range []string{"a", "b"} {
		write("crashes/"+name+"/description", "WARNING in "+name+"\r\n")
		write("crashes/"+name+"/report0", kernelReport)
	}
	write("crashes/a/repro.cprog", "int a;")
	write("crashes/stray/notes", "")
	k.plan.Syzkaller = []string{workdir}
	k.plan.Onto = "main"
	k.plan.Policy.NeedReproducer = true
	k.plan.Template.Keys = config.Case{Repo: "file://" + k.repo.Dir, Kernel: &config.Kernel{Base: "defconfig"}}
	for _, name := range []string{"a", "b"} {
		tip := k.repo.Commit("newer", nil)
		jobs, digest := k.night(runs.OutcomeNotReproduced)
		require.Len(t, jobs, 1)
		require.Equal(t, tip, jobs[0].Case.Commit)
		require.Equal(t, "defconfig", jobs[0].Case.Kernel.Base)
		require.Equal(t, "WARNING in "+name, digest.Repairs[0].Title)
		require.Equal(t, "int "+name+";", k.file(jobs[0], jobs[0].Case.Kernel.Reproducer))
		require.Equal(t, []int{1, 1}, []int{len(digest.Resting), len(digest.Unused)})
		write("crashes/b/repro.cprog", "int b;")
	}

	k.plan.Onto = "mian"
	_, digest := k.night("")
	require.Contains(t, digest.Failure().Detail, `"mian"`)
}
