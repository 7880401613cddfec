package validator

import (
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image/imagetest"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

// tinyImage has a shell, cp, and a "compiler" that installs a script as the program prog.
func tinyImage(t *testing.T, more ...imagetest.Entry) v1.Image {
	env := []string{"PATH=/opt/bin:/bin", "FROM=image", "BOTH=image", "ASAN_OPTIONS=handle_abort=0"}
	return imagetest.New(t, env, imagetest.Programs(t, "cp"), append(imagetest.Layer{
		imagetest.File("opt/bin/compile", "#!/bin/sh\ncp \"$1\" /opt/prog.sh && echo built >>/out/log\n"),
		imagetest.File("out/log", "shipped\n"),
		imagetest.File("src/build.sh", "compile prog.c\n"),
		imagetest.File("src/tiny/later-fix.c", "the image's own clone"),
		imagetest.Symlink("home", "opt"),
	}, more...))
}

const (
	tinyCase = "image: image.tar\ncheckout: /src/tiny\nenv: {BOTH: case}\n" +
		"build: sh /src/build.sh\nreproduce: exec sh /opt/prog.sh\n"
	tinyCrash = "kill -SEGV $$"
)

func tinyProject(t *testing.T) *project {
	p := newProject(t, files{"prog.c": "echo fine\n"}, tinyCase, nil)
	if p.checking.NoSandbox {
		t.Skip("an image needs the sandbox")
	}
	p.git.Commit("Crash", files{"prog.c": tinyCrash + "\n"})
	imagetest.Save(t, filepath.Join(p.folder, "image.tar"), tinyImage(t))
	p.open(config.Case{})
	return p
}

func TestACaseRunsInItsImage(t *testing.T) {
	p := tinyProject(t).crashing()
	require.Equal(t, "image.tar@"+p.pinned.ImagePin.Digest, p.baseline.Image)

	fix := p.edit("prog.c", tinyCrash, "echo mended")
	p.expect(fix, runs.Accepted)
	p.expect(p.edit("prog.c", tinyCrash, "echo still; "+tinyCrash), runs.StillCrashes)
	require.Equal(t, "echo mended", p.run("cat /opt/prog.sh", fix))

	// The image has no cat, head or cmp. They are the host's.
	look := "pwd; echo * /src/* $FROM $BOTH $ASAN_OPTIONS; cat /out/log /opt/prog.sh; echo spoilt >/out/log"
	want := "/src/tiny\nprog.c /src/build.sh /src/tiny image case " +
		"handle_abort=0:handle_abort=1:handle_sigill=1\nshipped\nbuilt\n" + tinyCrash
	require.Equal(t, want, p.run(look, nil))
	require.Equal(t, want, p.run(look, nil))
	_, problem, err := p.MakeInput(t.Context(), "echo input")
	require.NoError(t, err)
	require.Empty(t, problem)

	good := p.git.Git("rev-parse", "HEAD^")
	require.Equal(t, bisect.NoCrash, p.try(good, false).Behaviour)
	require.Equal(t, bisect.Crashes, p.try(p.pinned.Commit, true).Behaviour)
	require.Equal(t, bisect.NoCrash, p.try(good, true).Behaviour)
	require.NoError(t, p.EndTrials(t.Context(), "test"))

	// A build outlives its unpacked image.
	require.NoError(t, os.RemoveAll(p.state.Join(state.Images)))
	require.Equal(t, want, p.run(look, nil))
}

func TestTheImageAndTheCheckoutAreInTheBuildsKey(t *testing.T) {
	p := tinyProject(t)
	name := func(flags config.Case) string {
		name, err := p.open(flags).treeName(t.Context())
		require.NoError(t, err)
		return name
	}
	first := name(config.Case{})
	require.NotEqual(t, first, name(config.Case{Checkout: "/src/other"}))

	require.NoError(t, os.Remove(filepath.Join(p.folder, "image.tar")))
	pushed := imagetest.Serve(t, nil).Push("tiny:1", tinyImage(t))
	require.Equal(t, first, name(config.Case{Image: pushed}), "it is the same image")

	imagetest.Save(t, filepath.Join(p.folder, "image.tar"), tinyImage(t, imagetest.File("new", "")))
	require.NotEqual(t, first, name(config.Case{}))
}

func TestFramesBesideTheCheckoutAreNotTheRepositorys(t *testing.T) {
	p := tinyProject(t)
	require.NoError(t, p.Build(t.Context()))
	report := &crash.Report{Stacks: []crash.Stack{{Frames: []crash.Frame{
		{File: "/src/build.sh"}, {File: "/work/../src/tiny/prog.c"}, {File: "/work/copy/util.c"},
	}}}}
	p.placeFrames(report)
	report.Localize([]string{"build.sh", "prog.c", "tiny/prog.c", "util.c"})
	require.Equal(t, []crash.Frame{
		{File: "/src/build.sh", Foreign: true}, {File: "prog.c", InRepo: true}, {File: "util.c", InRepo: true},
	}, report.Stacks[0].Frames)
}

func TestWhatCannotGoWithAnImageIsRefused(t *testing.T) {
	p := tinyProject(t)
	err := p.open(config.Case{Checkout: "/home/tiny"}).Build(t.Context())
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, `in the image /home is a link to "/opt"`)

	p.checking.NoSandbox = true
	_, err = New(t.Context(), p.state, p.blobs, p.pinned, p.checking)
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, "--no-sandbox turns the sandbox off")
}

func TestACheckoutNeedsNoImage(t *testing.T) {
	p := newProject(t, share, "checkout: /work/share\n"+shareCase, nil).crashing()
	p.expect(p.shareFix(), runs.Accepted)
	if !p.checking.NoSandbox {
		require.Equal(t, "/work/share", p.run("pwd", nil))
	}
}
