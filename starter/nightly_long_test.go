package starter

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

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

func needLongNights(t *testing.T) {
	if os.Getenv("NIGHTLY_LONG") == "" {
		t.Skip("this takes minutes; run it by its target in nightly.mk")
	}
}

func TestLongNightsThatWereMissedCatchUpOnce(t *testing.T) {
	needLongNights(t)
	b := newFuzzedBench(t, map[string]string{"crash-1": "4"})
	b.script(goodModel)
	// Three nights, a few seconds apart, pass while no server runs. The next is an hour away.
	first := time.Now().UTC().Add(40 * time.Second).Truncate(10 * time.Second)
	b.nightly("add", "table", "--time-zone", "UTC", "--at", first.Format("5")+"-"+first.Add(2*time.Second).Format("5 4")+" * * * * *").ends(statusOK)
	require.True(t, time.Now().Before(first), "the machine is too busy for this test")
	time.Sleep(time.Until(first.Add(5 * time.Second)))

	b.start("serve")
	b.waitFor(func() bool { return len(b.digests()) > 0 })
	time.Sleep(10 * time.Second)
	require.Len(t, b.digests(), 1)
	require.Equal(t, "Patched 1 of 1 crash.", b.digests()[0].Summary)
	require.Empty(t, decoded[backlog.Digest](b.run("nightly", "run", "table", "--json")).Repairs)
	b.saveHistory("nightly-scheduled", b.digests()[0].Night)
}

func TestLongNightThatRunsOutOfTime(t *testing.T) {
	needLongNights(t)
	b := newFuzzedBench(t, map[string]string{"crash-1": "4", "crash-2": "x"})
	b.script(silentModel)
	b.nightly("run", "--dry-run").ends(statusOK)
	digest := decoded[backlog.Digest](b.nightly("run", "--night-time", "20s", "--parallel", "1").ends(statusOK))
	require.Equal(t, backlog.OutOfTime, digest.Ending)
	require.Equal(t, runs.OutcomeCancelled, digest.Repairs[0].Outcome)
	require.Len(t, digest.Waiting, 1)
	require.Equal(t, 2, decoded[previewed](b.nightly("run", "--dry-run").ends(statusOK)).Due)
	b.saveHistory("nightly-time-limit", digest.Night)
}

const fuzzTarget = `#include <stdlib.h>
#include <string.h>
static int overflow(const unsigned char *data, size_t size) { char *b = malloc(1); memcpy(b, data, size); int c = b[0]; free(b); return c; }
static int stale(void) { char *volatile b = calloc(1, 1); free(b); return b[0]; }
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
	if (size > 1 && data[0] == 'A')
		overflow(data, size);
	if (size > 1 && data[0] == 'B')
		stale();
	return 0;
}
`

const fuzzMain = `#include <stdio.h>
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size);
int main(int argc, char **argv) { unsigned char b[64]; return LLVMFuzzerTestOneInput(b, fread(b, 1, sizeof b, fopen(argv[1], "r"))); }
`

func TestLongNightOnTheFoldersOfRealFuzzers(t *testing.T) {
	needLongNights(t)
	b := newFuzzedBench(t, nil)
	b.repo.Commit("add a fuzz target", map[string]string{"target.c": fuzzTarget, "main.c": fuzzMain})
	b.write("case/case.yaml", "repo: src\nbuild: clang -g -fsanitize=address,fuzzer -o fuzz target.c\nreproduce: ./fuzz \"$INPUT\"\n")
	fuzz := exec.CommandContext(t.Context(), "sh", "-ec", `
		clang -g -fsanitize=address,fuzzer -o fuzz case/src/target.c
		for seed in 1 2 3 4 5 6 7 8; do ./fuzz -seed=$seed -artifact_prefix=found/ 2>/dev/null || true; done
		AFL_USE_ASAN=1 AFL_DONT_OPTIMIZE=1 afl-clang-fast -g -o afl case/src/target.c case/src/main.c
		mkdir seeds; echo CC >seeds/one
		AFL_NO_UI=1 AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1 afl-fuzz -s 1 -D -E 2000 -t 5000 -i seeds -o afl-out ./afl @@`)
	fuzz.Dir = b.dir
	output, err := fuzz.CombinedOutput()
	require.NoError(t, err, "%s", output)
	libFuzzer, _ := filepath.Glob(b.path("found/crash-*"))
	afl, _ := filepath.Glob(b.path("afl-out/default/crashes/id:*"))
	require.Greater(t, len(libFuzzer), 2)
	require.NotEmpty(t, afl)

	preview := decoded[previewed](b.nightly("run", "--dry-run", "--inputs", "afl-out").ends(statusOK))
	require.Empty(t, preview.Unused)
	require.Len(t, preview.Crashes, 2)
	require.ElementsMatch(t, slices.Concat(libFuzzer, afl), slices.Concat(preview.Crashes[0].Inputs, preview.Crashes[1].Inputs))
	t.Logf("%d inputs of libFuzzer and %d of AFL++ are %q and %q", len(libFuzzer), len(afl), preview.Crashes[0].Title, preview.Crashes[1].Title)
}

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
	settings.Runs, settings.ConfidenceTime = 1, 0
	v, err := validator.New(t.Context(), dir, blobs, pinned, settings)
	require.NoError(t, err)
	baseline, err := v.Reproduce(t.Context())
	require.NoError(t, err)
	report, err := store.Load[crash.Report](t.Context(), blobs, baseline.Report)
	require.NoError(t, err)
	reproducer, err := os.ReadFile(loaded.Kernel.Reproducer)
	require.NoError(t, err)

	// Other tests keep builds of larger configurations there.
	found := syzbottest.Crash{Commit: pinned.Commit, Report: report.Text, C: string(reproducer)}
	configs, _ := filepath.Glob(dir.Join(state.Trees, "*", "unpatched", "out", ".config"))
	for _, path := range configs {
		if whole, _ := os.ReadFile(path); strings.Contains(string(whole), "CONFIG_ADFS_FS=y") && (found.Config == "" || len(whole) < len(found.Config)) {
			found.Config = string(whole)
		}
	}
	require.NotEmpty(t, found.Config)
	return found
}

func adfsModel(_ context.Context, r request) string {
	if r.phase != runs.Synthesis {
		return "<actions>\ndone\n</actions>"
	}
	return "<hypothesis>A disc record may have no zones.</hypothesis><subject>fs/adfs: refuse a disc with no zones</subject>\n" +
		"<patch><insert file=\"fs/adfs/super.c\" after_line=\"345\">\n\tif (!dr->nzones && !dr->nzones_high)\n\t\treturn -EILSEQ;\n\n</insert></patch>"
}

// runWithKernel runs a command that builds kernels, and so has no limit on its time.
func (b *bench) runWithKernel(args ...string) *process {
	args = append(args, "--json", "-k", "1", "--no-filter", "--no-review", "--runs", "1", "--confidence-time", "0")
	p := b.startContext(b.Context(), args...).ends(statusOK)
	b.Log(p.stderr.String())
	return p
}

func TestSyzbotWithARealKernel(t *testing.T) {
	root := os.Getenv("KERNEL_TEST_DIR")
	if root == "" {
		t.Skip("this builds and boots a kernel; run it by its target in nightly.mk")
	}
	b, folder := newBench(t), filepath.Join(root, "linux-adfs-no-zones")
	b.script(adfsModel)
	found := realKernelCrash(t, root, folder)
	require.NoError(t, os.Mkdir(b.path("state"), 0o700))
	require.NoError(t, os.Symlink(filepath.Join(root, "state", "ccache"), b.path("state/ccache")))
	dashboard := syzbottest.New(t)
	defer dashboard.Close()
	found.Git = dashboard.Git("linux.git", filepath.Join(folder, "src"))
	bug := syzbottest.Bug{Title: "general protection fault in adfs_read_map", Subsystems: []string{"fs"}, Cause: found.Commit, Crashes: []syzbottest.Crash{found}}
	dashboard.Set(bug)

	dashboard.Refuse(http.StatusTooManyRequests, http.StatusInternalServerError)
	result := decoded[runs.Result](b.runWithKernel("fix", dashboard.Address(bug), "--case", folder, "--out", "out"))
	require.Equal(t, runs.OutcomeAccepted, result.Outcome)
	require.Equal(t, found.Commit, result.Commit)
	require.Contains(t, b.requests()[0].text(), "bisect")
	require.Contains(t, b.read("out/fix.patch"), dashboard.Address(bug))
	require.Equal(t, 1, b.builds())

	// The user's own branch takes the patch. Two bugs of one configuration are then tried at its tip, beside one whose page is gone.
	b.mkdir("mine")
	mine := gittest.New(t, b.path("mine"))
	objects, err := filepath.EvalSymlinks(filepath.Join(folder, "src", ".git", "objects"))
	require.NoError(t, err)
	b.write("mine/.git/objects/info/alternates", objects)
	mine.Git("read-tree", found.Commit)
	mine.Git("apply", "--cached", b.path("out/fix.patch"))
	tip := mine.Git("commit-tree", "-p", found.Commit, "-m", "fs/adfs: refuse a disc with no zones", mine.Git("write-tree"))
	mine.Git("update-ref", "refs/heads/stable", tip)
	found.C += "\n/* found a second time */\n"
	dashboard.Set(syzbottest.Bug{Title: "KASAN: use-after-free in lost", Subsystems: bug.Subsystems, Status: http.StatusNotFound, Crashes: bug.Crashes},
		bug, syzbottest.Bug{Title: bug.Title + " (2)", Subsystems: bug.Subsystems, Crashes: []syzbottest.Crash{found}})
	asked := len(b.requests())
	digest := decoded[backlog.Digest](b.runWithKernel("nightly", "run", "--syzbot", dashboard.URL+"/upstream", "--subsystem", "fs,sound",
		"--repo", "mine", "--onto", "stable", "--kernel-memory", "512", "--kernel-vms", "1", "--kernel-duration", "5s"))
	require.Len(t, digest.With(runs.OutcomeNotReproduced), 2)
	require.Equal(t, tip, digest.Repairs[0].Commit)
	require.Len(t, digest.NotStarted, 1)
	require.Len(t, b.requests(), asked)
	require.Equal(t, 2, b.builds())
}
