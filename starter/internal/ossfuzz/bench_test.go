package ossfuzz

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/validator"
)

// BenchmarkRebuild times the build of a real case's fix beside a whole `compile`. The aim is 0.2 for patch/whole.
// The patch's time has all that the validator does for it. The whole build's has only the command.
func BenchmarkRebuild(b *testing.B) {
	serveBase(b)
	definitions, err := os.ReadDir("testdata/bench")
	require.NoError(b, err)
	for _, definition := range definitions {
		b.Run(definition.Name(), func(b *testing.B) {
			u := newUser(b)
			laidOut := filepath.Join(os.Getenv("CASES_DIR"), definition.Name())
			u.newRepo("project").Git("pull", "--quiet", filepath.Join(laidOut, "src"))
			lite := u.path("project/" + liteFolder)
			require.NoError(b, os.CopyFS(lite, os.DirFS(filepath.Join("testdata/bench", definition.Name()))))
			_, err := u.init(Request{Dir: lite, Builder: "buildah", Input: []string{u.write("input", "")}})
			require.NoError(b, err)
			benchmarkCase(b, u.state, u.loadCase(), u.read(filepath.Join(laidOut, "fix.patch")))
		})
	}
}

// BenchmarkOwnCases does the same for the folders in $OSS_FUZZ_CASES, each with a case from `init` and a fix.patch.
func BenchmarkOwnCases(b *testing.B) {
	for _, folder := range filepath.SplitList(os.Getenv("OSS_FUZZ_CASES")) {
		b.Run(filepath.Base(folder), func(b *testing.B) {
			opened, err := config.Open(b.Context(), "")
			require.NoError(b, err)
			defer opened.Close()
			pinned, err := opened.LoadCase(b.Context(), folder, config.Case{})
			require.NoError(b, err)
			fix, err := validator.ReadPatch(filepath.Join(folder, "fix.patch"))
			require.NoError(b, err)
			require.NoError(b, newValidator(b, opened, pinned).Build(b.Context()))
			benchmarkCase(b, opened, pinned, string(fix))
		})
	}
}

func benchmarkCase(b *testing.B, opened config.State, pinned config.Pinned, fix string) {
	pinned.Reproduce = ""
	// Each round has a comment of its own in its commands and in its patch, so that no build is used again.
	build := func(command string, round int) float64 {
		changed := pinned
		changed.Build = fmt.Sprintf("# %d %d\nexport CCACHE_DISABLE=1\n%s", os.Getpid(), round, command)
		return secondsOf(func() { require.NoError(b, newValidator(b, opened, changed).Build(b.Context())) })
	}
	var whole, patched []float64
	for round := 0; b.Loop(); round++ {
		whole = append(whole, build(pinned.Build, round)-build("true", round))
		patched = append(patched, secondsOf(func() {
			diff := fmt.Appendf(nil, "%d %d\n%s", os.Getpid(), round, fix)
			experiment := validator.Experiment{Script: "echo built", Patch: diff}
			output, err := newValidator(b, opened, pinned).Run(b.Context(), validator.Baseline{}, experiment)
			require.NoError(b, err)
			require.Equal(b, "built", output)
		}))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(whole), "whole-s")
	b.ReportMetric(median(patched), "patch-s")
	b.ReportMetric(median(patched)/median(whole), "patch/whole")
}

func newValidator(b *testing.B, opened config.State, pinned config.Pinned) *validator.Validator {
	v, err := validator.New(b.Context(), opened.Dir, opened.Blobs, pinned, config.Defaults().Checking)
	require.NoError(b, err)
	return v
}

func secondsOf(work func()) float64 {
	begin := time.Now()
	work()
	return time.Since(begin).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
