package validator

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestSetupEnvMountsAndSubmodules(t *testing.T) {
	mount := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(mount, "mounted.h"), nil, 0o644))
	library := gittest.New(t, t.TempDir())
	library.Commit("Start", files{"vendored.h": "\n"})
	p := newProject(t, share, `setup: echo >>setups && touch fetched.h
env: {OUTPUT: share}
mounts: `+mount+`
build: >-
  test $(wc -l <setups) = 1 &&
  cc -include fetched.h -include lib/vendored.h -include `+mount+`/mounted.h -o "$OUTPUT" share.c
reproduce: ./share
`, nil)
	p.git.Git("-c", "protocol.file.allow=always", "submodule", "add", library.Dir, "lib")
	p.git.Commit("Add the library", nil)
	p.crashing().expect(p.shareFix(), runs.Accepted)
	p.expect(p.edit("lib/vendored.h", "\n", "int x;\n"), runs.DoesNotApply, "submodules")
}

func TestABuildThatFailsUnpatchedIsTheUsersToMend(t *testing.T) {
	p := newProject(t, share, shareCase, nil)
	for want, flags := range map[string]config.Case{
		"absent.c":       {Build: "cc absent.c"},
		"`setup` failed": {Setup: "exit 1"},
	} {
		err := p.open(flags).Build(t.Context())
		require.True(t, fault.IsSetup(err), "%v", err)
		require.ErrorContains(t, err, want)
	}
}

// Some builds rewrite tracked files. That must not harm other patches, even after one that the rewrite gets in the
// way of.
func TestABuildThatChangesTrackedFiles(t *testing.T) {
	p := newProject(t, share.plus(files{"version.h": "#define VERSION 0\n"}),
		"build: echo '#define VERSION 1' >version.h && cc -o share share.c\nreproduce: ./share\n", nil).crashing()
	p.expect(p.shareFix(), runs.Accepted)
	p.expect(p.edit("version.h", "0", "2"), runs.DoesNotApply, "the build itself rewrites")
	p.expect(p.shareFix(), runs.Accepted)
}

func TestMakeRebuildsWhatAPatchTouchesAndWhatTheLastOneDid(t *testing.T) {
	sources := share.plus(files{"other.c": "int other;\n", "Makefile": "share: share.o other.o\n"})
	p := newProject(t, sources, "build: make\nreproduce: ./share\n", nil).crashing()
	p.expect(p.shareFix(), runs.Accepted)
	p.expect(p.edit("other.c", "other", "another"), runs.StillCrashes)
	log, err := os.ReadFile(p.workFile("build.log"))
	require.NoError(t, err)
	require.Contains(t, string(log), "other.c")
	require.NotContains(t, string(log), "share.c")
}

func (p *project) workFile(name string) string {
	tree, err := p.acquire(p.t.Context())
	require.NoError(p.t, err)
	require.NoError(p.t, tree.Close())
	return filepath.Join(string(tree.Work()), name)
}

func TestAnInterruptedBuildLeavesNothingBehind(t *testing.T) {
	p := newProject(t, share, `build: >-
  test ! -e half && cc -o share share.c &&
  if grep -q slow share.c; then touch half; sleep 600; fi
reproduce: ./share
`, nil).crashing()
	src := p.workFile("src")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ctx.Err() == nil && !isPlainFile(src, "half") {
			time.Sleep(10 * time.Millisecond)
		}
	}()
	_, err := p.Judge(ctx, p.baseline, p.edit("share.c", division, "return 0; /* slow */"))
	require.ErrorIs(t, err, context.Canceled)
	p.crashing().expect(p.shareFix(), runs.Accepted)
}

func TestTheMachinesFaultIsNoVerdict(t *testing.T) {
	p := newProject(t, share, `build: |
  if grep -q killed share.c; then cc -wrapper sh,-c,'kill -9 $$' -c share.c; exit; fi
  if grep -q full share.c; then cc -S -o /dev/full share.c; exit; fi
  if grep -q shell share.c; then kill -9 $$; fi
  cc -o share share.c
reproduce: ./share
`, nil).crashing()
	for _, trouble := range []string{"killed", "full", "shell"} {
		judgement, err := p.Judge(t.Context(), p.baseline, p.edit("share.c", division, division+" // "+trouble))
		require.ErrorContains(t, err, "the machine failed", "%s: %+v", trouble, judgement)
		require.False(t, fault.IsSetup(err))
		require.Empty(t, judgement.Verdict)
	}
}

func TestSourceThatMentionsAFullDiskIsStillThePatchsFault(t *testing.T) {
	p := newProject(t, share, shareCase, nil).crashing()
	broken := p.edit("share.c", division, `return printf("No space left on device") + nobody;`)
	p.expect(broken, runs.BuildFails, "nobody")
}

func TestATestThatPrintsAnErrorsNameIsStillAFailedTest(t *testing.T) {
	const test = `test: "echo 'reading a bad file: Input/output error'; test $(./share a b) = 30"`
	p := newProject(t, share, shareCase+test, nil).crashing()
	p.expect(p.edit("share.c", division, "return people ? 61 : 0;"), runs.TestsFail)
}
