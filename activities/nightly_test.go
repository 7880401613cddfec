package activities

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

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

// kernelNights runs the activities of nights up to the runs themselves, so no kernel is built.
type kernelNights struct {
	*testing.T
	*Activities
	plan  NightPlan
	repo  *gittest.Repo
	count int
}

func newKernelNights(t *testing.T) *kernelNights {
	t.Parallel()
	dir := state.Dir(t.TempDir())
	blobs, err := store.Open(dir.Join(state.Store))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, blobs.Close()) })
	return &kernelNights{T: t, Activities: &Activities{state: dir, blobs: blobs}, repo: gittest.New(t, t.TempDir()), plan: NightPlan{
		Name: "linux", Settings: config.Defaults(), Policy: backlog.Policy{BackOff: time.Hour}, Out: t.TempDir(),
	}}
}

// night ends every run with an outcome, and returns the runs' jobs.
func (k *kernelNights) night(outcome runs.Outcome) (jobs []Job, _ backlog.Digest) {
	k.count++
	ctx, s := k.Context(), k.shift(Night{ID: fmt.Sprint("night-", k.count), Started: time.Now(), Deadline: time.Now().Add(time.Hour)}, k.plan)
	_, err := s.keepSurvey(ctx)
	require.NoError(k, err)
	due, err := s.queueDue(ctx)
	require.NoError(k, err)
	for place := range due {
		started, err := s.takeUp(ctx, CrashInput{Place: place})
		require.NoError(k, err)
		if run := started.Run; run != nil {
			job, err := store.Load[Job](ctx, k.blobs, run.Job)
			require.NoError(k, err)
			jobs = append(jobs, job)
			require.NoError(k, runs.Ledger{Blobs: k.blobs, ID: run.Run}.End(ctx, runs.Result{Run: run.Run, Outcome: outcome}))
		}
	}
	digest, err := s.close(ctx, CloseInput{Night: s.night, Ending: backlog.Done})
	require.NoError(k, err)
	return jobs, digest
}

func (k *kernelNights) file(job Job, name string) string {
	content, err := k.blobs.Get(k.Context(), job.Case.Files[name].Content)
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
	require.Equal(t, []string{commit, commit, dashboard.Address(bug)}, []string{pinned.Commit, jobs[0].Cause.ID, pinned.Closes})
	require.Equal(t, "CONFIG_DEMO=y\n", k.file(jobs[0], pinned.Kernel.Config))
	require.NotEmpty(t, pinned.Reported)
	require.False(t, pinned.HasReproducer())
	require.DirExists(t, k.state.Join(state.Mirrors, "linux"))

	bug.Stage, bug.Crashes[0].C = 1, "int main;"
	dashboard.Set(bug)
	jobs, digest = k.night(runs.OutcomeAccepted)
	require.Equal(t, backlog.NewReproducer, digest.Repairs[0].Why)
	require.Contains(t, k.file(jobs[0], jobs[0].Case.Kernel.Reproducer), "int main;")
}

func TestSyzkallersCrashesAtTheTipOfABranch(t *testing.T) {
	k, work := newKernelNights(t), t.TempDir()
	write := func(name, content string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(work, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(work, name), []byte(content), 0o644))
	}
	for _, name := range []string{"a", "b"} {
		write("crashes/"+name+"/description", "WARNING in "+name+"\r\n")
		write("crashes/"+name+"/report0", kernelReport)
	}
	write("crashes/a/repro.cprog", "int a;")
	write("crashes/stray/notes", "")
	k.plan.Syzkaller, k.plan.Onto, k.plan.Policy.NeedReproducer = []string{work}, "main", true
	k.plan.Template.Keys = config.Case{Repo: "file://" + k.repo.Dir, Kernel: &config.Kernel{Base: "defconfig"}}
	for _, name := range []string{"a", "b"} {
		tip := k.repo.Commit("newer", nil)
		jobs, digest := k.night(runs.OutcomeNotReproduced)
		require.Len(t, jobs, 1)
		require.Equal(t, []string{tip, "defconfig", "WARNING in " + name}, []string{jobs[0].Case.Commit, jobs[0].Case.Kernel.Base, digest.Repairs[0].Title})
		require.Equal(t, "int "+name+";", k.file(jobs[0], jobs[0].Case.Kernel.Reproducer))
		require.Equal(t, []int{1, 1}, []int{len(digest.Resting), len(digest.Unused)})
		write("crashes/b/repro.cprog", "int b;")
	}

	k.plan.Onto = "mian"
	_, digest := k.night("")
	require.Contains(t, digest.Failure().Detail, `"mian"`)
}
