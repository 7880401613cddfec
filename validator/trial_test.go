package validator

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/state"
)

// The makefile leaves out the header, so an incremental build misses a change to it.
var forgetfulSources = files{
	"Makefile": "prog: main.c\n\tcc -o prog main.c\n",
	"main.c":   "#include <signal.h>\n#include \"fate.h\"\nint main(void) { return raise(FATE); }\n",
	"fate.h":   "#define FATE 0\n",
}

const forgetfulCase = "build: make\nreproduce: ./prog\n"

func (p *project) try(commit string, firm bool) bisect.Trial {
	p.t.Helper()
	request := TrialRequest{Baseline: p.baseline, Commit: commit, Firm: firm, Series: "test"}
	trial, err := p.TryCommit(p.t.Context(), request)
	require.NoError(p.t, err)
	require.Equal(p.t, commit, trial.Commit)
	return trial
}

func TestAStaleBuildGivesNoFirmTrial(t *testing.T) {
	p := newProject(t, forgetfulSources, forgetfulCase, nil)
	good := p.git.Git("rev-parse", "HEAD")
	twin := p.git.Commit("Change nothing", nil)
	bad := p.git.Commit("Crash", files{"fate.h": "#define FATE SIGSEGV\n"})
	p.crashing()
	require.Equal(t, bisect.Crashes, p.try(bad, true).Behaviour)

	stale := p.try(good, false)
	require.Equal(t, bisect.Crashes, stale.Behaviour)
	require.False(t, stale.Firm)

	firm := p.try(good, true)
	require.Equal(t, bisect.NoCrash, firm.Behaviour)
	require.True(t, firm.Firm)
	require.Zero(t, p.try(twin, true).Builds, "it has the same files")

	require.NoError(t, p.EndTrials(t.Context(), "test"))
	left, err := filepath.Glob(p.state.Join(state.Trees, "*bisect*"))
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestTrialsThatDoNotTell(t *testing.T) {
	sources := forgetfulSources.plus(files{"Makefile": "all:\n"})
	p := newProject(t, sources, "setup: test ! -e refused\n"+forgetfulCase, nil)
	noHarness := p.git.Git("rev-parse", "HEAD")
	broken := p.git.Commit("Break", forgetfulSources.plus(files{"main.c": "nonsense\n"}))
	other := p.git.Commit("Crash otherwise", forgetfulSources.plus(files{"fate.h": "#define FATE SIGFPE\n"}))
	noSetup := p.git.Commit("Refuse the setup", files{"refused": ""})
	p.git.Git("rm", "--quiet", "refused")
	p.git.Commit("Crash", files{"fate.h": "#define FATE SIGSEGV\n"})
	p.crashing()

	require.Equal(t, bisect.DoesNotRun, p.try(noHarness, true).Behaviour)
	failed := p.try(broken, false)
	require.Equal(t, bisect.DoesNotBuild, failed.Behaviour)
	require.Contains(t, failed.Detail, "main.c:1")
	require.Equal(t, 2, failed.Builds, "a clean build follows the incremental one")
	require.Equal(t, bisect.OtherCrash, p.try(other, true).Behaviour)
	require.Equal(t, bisect.DoesNotBuild, p.try(noSetup, true).Behaviour)
}

func TestATrialOfAFlakyCrashRunsOftenEnough(t *testing.T) {
	// The count lies in the build's folder, so every fifth run of a build crashes.
	const everyFifth = `n=$(($(cat count) + 1)); echo $n > count; [ $((n % 5)) != 0 ] || kill -SEGV $$`
	p := newProject(t, files{"run": "true\n"}, "build: echo 0 > count\nreproduce: sh run\n", nil)
	good := p.git.Git("rev-parse", "HEAD")
	bad := p.git.Commit("Crash at times", files{"run": everyFifth})
	p.checking.ConfidenceTime = config.Defaults().ConfidenceTime
	p.crashing()

	require.Equal(t, "in run 5", p.try(bad, true).Detail)
	first := p.try(good, false)
	require.Equal(t, bisect.NoCrash, first.Behaviour)
	require.False(t, first.Firm)
	second := p.try(good, true)
	require.Regexp(t, `^in \d\d runs`, second.Detail)
	require.Empty(t, second.Doubt)

	p.checking.ConfidenceTime = 0
	require.Contains(t, p.open(config.Case{}).try(good, true).Doubt, "flaky")
}

// TestLongKernelTrials makes a history of two commits in a clone, and moves one build back and forth between them.
func TestLongKernelTrials(t *testing.T) {
	original := openKernel(t, adfsCase, config.Case{})
	clone := gittest.New(t, t.TempDir())
	borrowed := filepath.Join(original.repo.CommonDir, "objects")
	require.NoError(t, os.WriteFile(filepath.Join(clone.Dir, ".git/objects/info/alternates"), []byte(borrowed), 0o644))
	clone.Git("read-tree", original.pinned.Commit)
	clone.Git("apply", "--cached", filepath.Join(original.folder, "fix.patch"))
	fixed := clone.Git("commit-tree", "-p", original.pinned.Commit, "-m", "Fix", clone.Git("write-tree"))

	f := openKernel(t, adfsCase, config.Case{Repo: clone.Dir, Commit: original.pinned.Commit})
	baseline, _ := f.reproduce(t)
	t.Cleanup(func() { require.NoError(t, f.EndTrials(context.Background(), "test")) })
	for _, step := range []struct {
		commit string
		want   bisect.Behaviour
	}{{fixed, bisect.NoCrash}, {f.pinned.Commit, bisect.Crashes}} {
		// makeTrial passes over the results that an earlier run of this test has stored.
		request := TrialRequest{Baseline: baseline, Commit: step.commit, Firm: true, Series: "test"}
		trial, err := f.makeTrial(t.Context(), request)
		require.NoError(t, err)
		require.Equal(t, step.want, trial.Behaviour, trial.Detail)
		require.True(t, trial.Firm)
		require.Equal(t, 1, trial.Builds)
	}
}
