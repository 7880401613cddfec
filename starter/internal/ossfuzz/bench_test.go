package ossfuzz

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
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
	build := func(command string, round int) cost {
		changed := pinned
		changed.Build = fmt.Sprintf("# %d\nexport CCACHE_DISABLE=1\n%s", round, command)
		return measure(b, func() { require.NoError(b, newValidator(b, opened, changed).Build(b.Context())) })
	}
	var whole, patched []cost
	for round := 0; b.Loop(); round++ {
		whole = append(whole, build(pinned.Build, round).less(build("true", round)))
		patched = append(patched, measure(b, func() {
			experiment := validator.Experiment{Script: "echo built", Patch: fmt.Appendf(nil, "%d\n%s", round, fix)}
			output, err := newValidator(b, opened, pinned).Run(b.Context(), validator.Baseline{}, experiment)
			require.NoError(b, err)
			require.Equal(b, "built", output)
		}))
	}
	b.ReportMetric(0, "ns/op")
	for unit, seconds := range map[string]func(cost) float64{
		"wall": func(c cost) float64 { return c.wall.Seconds() },
		"cpu":  func(c cost) float64 { return c.cpu.Seconds() },
	} {
		b.ReportMetric(median(whole, seconds), "whole-"+unit+"-s")
		b.ReportMetric(median(patched, seconds), "patch-"+unit+"-s")
		b.ReportMetric(median(patched, seconds)/median(whole, seconds), unit+"-patch/whole")
	}
}

func newValidator(b *testing.B, opened config.State, pinned config.Pinned) *validator.Validator {
	v, err := validator.New(b.Context(), opened.Dir, opened.Blobs, pinned, config.Defaults().Checking)
	require.NoError(b, err)
	return v
}

// cost has the processor's time too, which other work on the machine hardly changes.
type cost struct{ wall, cpu time.Duration }

func (c cost) less(other cost) cost { return cost{c.wall - other.wall, c.cpu - other.cpu} }

func measure(b *testing.B, work func()) cost {
	begin := time.Now()
	before := processorTime(b)
	work()
	return cost{wall: time.Since(begin), cpu: processorTime(b) - before}
}

func processorTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func median(costs []cost, seconds func(cost) float64) float64 {
	var values []float64
	for _, c := range costs {
		values = append(values, seconds(c))
	}
	slices.Sort(values)
	return values[len(values)/2]
}
