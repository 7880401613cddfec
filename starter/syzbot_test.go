package starter

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/syzbot/syzbottest"
	"github.com/code-researcher/code-researcher/validator"
)

// realKernelCrash crashes the laid-out adfs case, and returns what syzbot would have of it.
func realKernelCrash(t *testing.T, root, folder string) syzbottest.Crash {
	dir := state.Dir(filepath.Join(root, "state"))
	blobs, err := store.Open(dir.Join(state.Store))
	require.NoError(t, err)
	defer blobs.Close()
	loaded, err := config.Load(folder, config.Case{})
	require.NoError(t, err)
	pinned, err := loaded.Pin(t.Context(), dir, blobs)
	require.NoError(t, err)
	settings := config.Defaults().Checking
	settings.Runs = 1
	settings.ConfidenceTime = 0
	v, err := validator.New(t.Context(), dir, blobs, pinned, settings)
	require.NoError(t, err)
	baseline, err := v.Reproduce(t.Context())
	require.NoError(t, err)
	report, err := store.Load[crash.Report](t.Context(), blobs, baseline.Report)
	require.NoError(t, err)
	reproducer, err := os.ReadFile(loaded.Kernel.Reproducer)
	require.NoError(t, err)
	return syzbottest.Crash{
		Commit: pinned.Commit,
		Report: report.Text,
		C:      string(reproducer),
		Config: smallestADFSConfig(t, dir),
	}
}

// smallestADFSConfig finds the adfs case's configuration among the builds, where other tests keep larger ones.
func smallestADFSConfig(t *testing.T, dir state.Dir) string {
	paths, err := filepath.Glob(dir.Join(state.Trees, "*", "unpatched", "out", ".config"))
	require.NoError(t, err)
	var configs []string
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		if strings.Contains(string(content), "CONFIG_ADFS_FS=y") {
			configs = append(configs, string(content))
		}
	}
	require.NotEmpty(t, configs)
	return slices.MinFunc(configs, func(a, m string) int { return len(a) - len(m) })
}

const adfsSubject = "fs/adfs: refuse a disc with no zones"

// adfsModel mends the adfs case, with no research.
func adfsModel(_ context.Context, r request) string {
	if r.phase != runs.Synthesis {
		return "<actions>\ndone\n</actions>"
	}
	return `<hypothesis>A disc record may have no zones.</hypothesis><subject>` + adfsSubject + `</subject>
<patch><insert file="fs/adfs/super.c" after_line="345">
	if (!dr->nzones && !dr->nzones_high)
		return -EILSEQ;

</insert></patch>`
}

// runWithKernel runs a command that builds kernels, and so has no limit on its time.
func (m *testMachine) runWithKernel(status int, args ...string) *process {
	args = append(args, "--json", "-k", "1", "--no-filter", "--no-review", "--runs", "1", "--confidence-time", "0")
	p := m.startContext(m.Context(), args...).requireExit(status)
	m.Log(p.stderr.String())
	return p
}

// commitFixToStable makes the repository "mine", whose branch "stable" has out/fix.patch on top of a kernel's commit.
// It borrows the kernel's objects and checks nothing out, to save time and disk. It returns the branch's tip.
func (m *testMachine) commitFixToStable(kernel, parent string) string {
	m.mkdir("mine")
	mine := gittest.New(m.T, m.path("mine"))
	objects, err := filepath.EvalSymlinks(filepath.Join(kernel, ".git", "objects"))
	require.NoError(m, err)
	m.write("mine/.git/objects/info/alternates", objects)
	mine.Git("read-tree", parent)
	mine.Git("apply", "--cached", m.path("out/fix.patch"))
	tree := mine.Git("write-tree")
	tip := mine.Git("commit-tree", "-p", parent, "-m", adfsSubject, tree)
	mine.Git("update-ref", "refs/heads/stable", tip)
	return tip
}

func TestSyzbotWithARealKernel(t *testing.T) {
	root := os.Getenv("KERNEL_TEST_DIR")
	if root == "" {
		t.Skip("this builds and boots a kernel; run it by its target in nightly.mk")
	}
	m := newTestMachine(t)
	folder := filepath.Join(root, "linux-adfs-no-zones")
	m.script(adfsModel)
	found := realKernelCrash(t, root, folder)
	require.NoError(t, os.Mkdir(m.path("state"), 0o700))
	require.NoError(t, os.Symlink(filepath.Join(root, "state", "ccache"), m.path("state/ccache")))
	dashboard := syzbottest.New(t)
	defer dashboard.Close()
	found.Git = dashboard.Git("linux.git", filepath.Join(folder, "src"))
	bug := syzbottest.Bug{
		Title:      "general protection fault in adfs_read_map",
		Subsystems: []string{"fs"},
		Cause:      found.Commit,
		Crashes:    []syzbottest.Crash{found},
	}
	dashboard.Set(bug)

	dashboard.Refuse(http.StatusTooManyRequests, http.StatusInternalServerError)
	fix := m.runWithKernel(statusOK, "fix", dashboard.Address(bug), "--case", folder, "--out", "out")
	result := decodeOutput[runs.Result](fix)
	require.Equal(t, runs.OutcomeAccepted, result.Outcome)
	require.Equal(t, found.Commit, result.Commit)
	require.Contains(t, m.requests()[0].text(), "bisect")
	require.Contains(t, m.read("out/fix.patch"), dashboard.Address(bug))
	require.Equal(t, 1, m.countBuilds())

	// A night patches the bug on the user's own branch, which then takes the patch.
	tip := m.commitFixToStable(filepath.Join(folder, "src"), found.Commit)
	moveStable := func(commit string) { m.repo.Git("-C", m.path("mine"), "update-ref", "refs/heads/stable", commit) }
	onto := []string{
		"--repo", "mine", "--onto", "stable", "--kernel-memory", "512", "--kernel-vms", "1", "--kernel-duration", "5s",
	}
	runNight := func() backlog.Digest {
		args := append([]string{"nightly", "run", "--syzbot", dashboard.URL + "/upstream", "--subsystem", "fs,sound"},
			onto...)
		return decodeOutput[backlog.Digest](m.runWithKernel(statusOK, args...))
	}
	moveStable(found.Commit)
	require.Len(t, runNight().Open, 1)
	moveStable(tip)

	// The next night closes it. A second bug of the same configuration is tried at the tip, beside one whose page
	// is gone.
	found.C += "\n/* found a second time */\n"
	twin := syzbottest.Bug{Title: bug.Title + " (2)", Subsystems: bug.Subsystems, Crashes: []syzbottest.Crash{found}}
	gone := syzbottest.Bug{
		Title:      "KASAN: use-after-free in lost",
		Subsystems: bug.Subsystems,
		Status:     http.StatusNotFound,
		Crashes:    bug.Crashes,
	}
	dashboard.Set(gone, bug, twin)
	callsBefore := len(m.requests())
	digest := runNight()
	require.Equal(t, []backlog.State{backlog.Merged}, changesOf(digest))
	require.Equal(t, tip, digest.Changes[0].By.ID)
	require.Len(t, digest.WithOutcome(runs.OutcomeNotReproduced), 1)
	require.Equal(t, tip, digest.Repairs[0].Commit)
	require.Len(t, digest.NotStarted, 1)

	look := m.runWithKernel(statusNotReproduced, append([]string{"fix", dashboard.Address(bug)}, onto...)...)
	fixed := decodeOutput[runs.Result](look)
	require.Equal(t, tip, fixed.FixedBy)
	require.True(t, fixed.Backport.Accepted())
	require.Len(t, m.requests(), callsBefore)
	require.Equal(t, 2, m.countBuilds())
}
