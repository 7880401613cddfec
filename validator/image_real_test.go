package validator

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/image/imagetest"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/store"
)

// servedImage pushes one of the archives that image.mk makes to a registry on loopback, and returns its reference.
func servedImage(t *testing.T, name string) string {
	t.Helper()
	folder := os.Getenv("IMAGE_TEST_DIR")
	if folder == "" {
		t.Skip("this needs an image made from Debian's packages; run it by its target in image.mk")
	}
	saved, err := tarball.ImageFromPath(filepath.Join(folder, name+".tar"), nil)
	require.NoError(t, err)
	return imagetest.Serve(t, nil).Push(name+":latest", saved)
}

// The image has /src/build.sh, and in /src/walker a harness whose file has the name of one of the project's.
const (
	realImageCase = "checkout: /src/table\nbuild: sh -e /src/build.sh\nreproduce: /out/prog $INPUT\n" +
		"test: /out/prog Makefile\ninput: crash\n"
	realImageMakefile = "install: /work/lookup.o\n\tinstall -o 1 -g 1 -m 444 $< /usr/local/lib\n" +
		"/work/lookup.o: lookup.c\n\t$(CC) $(CFLAGS) -c -o $@ $<\n"
	realImageSource = `#include <stdlib.h>
int lookup(unsigned index)
{
	char *table = calloc(8, 1);
	int value = table[index % 8];
	free(table);
	return value;
}
`
)

func TestDebianImage(t *testing.T) {
	reference := servedImage(t, "programs")
	sources := files{"lookup.c": realImageSource, "Makefile": realImageMakefile, "tools/main.c": ""}
	p := newProject(t, sources, "image: "+reference+"\n"+realImageCase, files{"crash": "L9"})
	good := p.git.Git("rev-parse", "HEAD")
	p.git.Commit("Take larger indexes", files{"lookup.c": strings.Replace(realImageSource, "index % 8", badIndex, 1)})
	p.crashing()
	require.Equal(t, reference+"@"+p.pinned.ImagePin.Digest, p.baseline.Image)
	require.Equal(t, runs.Passed, p.baseline.Tests)
	t.Log(p.baseline.Image, p.baseline.Summary, p.baseline.Warnings)

	onlyNine := p.edit("lookup.c", badIndex, "index == '9' ? 0 : index % 16")

	t.Run("frames", func(t *testing.T) {
		report, err := store.Load[*crash.Report](t.Context(), p.blobs, p.baseline.Report)
		require.NoError(t, err)
		frames := report.Frames()
		require.Equal(t, crash.Frame{Function: "lookup", File: "lookup.c", Line: 5, InRepo: true}, frames[0])
		require.Equal(t, "/src/walker/main.c", frames[1].File)
		require.False(t, frames[1].InRepo)
	})
	t.Run("validation", func(t *testing.T) {
		p.t = t
		p.settings.FuzzTime = 3 * time.Second
		judgement := p.expect(p.fuzzedFix(), runs.Accepted)
		t.Log(judgement.Summary)
		requireCheck(t, judgement, "builds", runs.Passed, "rebuilt from the unpatched build's tree")
		p.expect(p.edit("lookup.c", badIndex, "index % 32"), runs.StillCrashes)
	})
	t.Run("experiment", func(t *testing.T) {
		p.t = t
		require.Equal(t, "0 /src/table\n/.host/bin/llvm-symbolizer",
			p.run("echo $(id -u) $PWD; echo $ASAN_SYMBOLIZER_PATH", nil))
		require.Contains(t, p.run("/out/prog $INPUT", nil), "lookup /src/table/lookup.c:5")
		require.Contains(t, p.run("/out/prog $INPUT", p.fuzzedFix()), "Executed")

		p.expectEffect(onlyNine, script("printf L8 >other; /out/prog other"), runs.Doubts, "like the one under repair")
	})
	t.Run("fuzzing", func(t *testing.T) {
		p.t = t
		p.settings.FuzzTime = untilFound
		_, judgement := p.fuzzed(onlyNine, runs.Failed, "libFuzzer")
		require.Equal(t, "L", p.onlyReplay(judgement, runs.Breaks)[:1])
	})
	t.Run("bisection", func(t *testing.T) {
		p.t = t
		require.Equal(t, bisect.NoCrash, p.try(good, false).Behaviour)
		require.Equal(t, bisect.Crashes, p.try(p.pinned.Commit, false).Behaviour)
		require.Equal(t, bisect.NoCrash, p.try(good, true).Behaviour)
	})
}

func TestImagesKernel(t *testing.T) {
	const compiler = "gcc-11"
	flags := config.Case{
		Image: servedImage(t, "kernel"), Checkout: "/src/linux", Kernel: &config.Kernel{Compiler: compiler},
	}
	f := openKernel(t, adfsCase, flags)
	if onHost, err := f.findToolchain(t.Context(), sandbox.Box{}); err == nil {
		t.Fatalf("this shows nothing, since the host has %s too", onHost.Version)
	}
	baseline, report := f.reproduce(t)
	require.Equal(t, runs.Passed, baseline.Tests)
	require.Equal(t, "fs/adfs/map.c", report.GuiltyFile)
	require.Regexp(t, `adfs_\w+(\+\S+)? fs/adfs/map.c:\d+`, report.Text)

	// The running kernel says which compiler built it.
	const printVersion = "#include <stdio.h>\nint main(void) { char line[500]; " +
		`return puts(fgets(line, sizeof line, fopen("/proc/version", "r"))) < 0; }`
	answer, err := f.Run(t.Context(), baseline, Experiment{Script: printVersion})
	require.NoError(t, err)
	t.Log(answer)
	require.Contains(t, answer, compiler+" (Debian 11.")

	f.expect(t, baseline, f.maintainersFix(t), runs.Accepted, "reproducer, tests")
}
