package validator

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/state"
)

// samples holds the seconds that each kind of work took, in each round of a benchmark.
type samples map[string][]float64

func (s samples) time(name string, work func()) {
	begin := time.Now()
	work()
	s[name] = append(s[name], time.Since(begin).Seconds())
}

func (s samples) median(name string) float64 {
	return slices.Sorted(slices.Values(s[name]))[len(s[name])/2]
}

func (s samples) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for name := range s {
		b.ReportMetric(s.median(name), name+"-s")
	}
}

// runOnHost runs a command outside the sandbox, and returns its output.
func runOnHost(b *testing.B, dir string, input []byte, args ...string) string {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Stdin = bytes.NewReader(input)
	cmd.Env = append(os.Environ(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir))
	output, err := cmd.CombinedOutput()
	require.NoError(b, err, "%s", output)
	return string(output)
}

func fourAtOnce(b *testing.B, work func() error) {
	b.Helper()
	var group errgroup.Group
	for range 4 {
		group.Go(work)
	}
	require.NoError(b, group.Wait())
}

// BenchmarkVerdict times the whole `validate` command on a real case's fix, with the unpatched build made and measured.
// The aims are at most 1.5 for verdict/bare, and at least 1.7 for the throughput of four at once on two cores.
func BenchmarkVerdict(b *testing.B) {
	if os.Getenv("CASES_PROGRAM") == "" {
		b.Skip("this builds the real cases; run it by `make bench-verdict`")
	}
	for name := range strings.FieldsSeq(os.Getenv("CASES_NAMES")) {
		b.Run(name, func(b *testing.B) {
			folder := filepath.Join(os.Getenv("CASES_DIR"), name)
			command := func() *exec.Cmd {
				cmd := exec.CommandContext(b.Context(), os.Getenv("CASES_PROGRAM"),
					"validate", folder, "--patch", filepath.Join(folder, "fix.patch"))
				cmd.Env = append(os.Environ(), state.Variable+"="+os.Getenv("CASES_STATE"))
				return cmd
			}
			validate := func() error { return command().Run() }
			printed, err := command().Output()
			require.NoError(b, err)
			bare, neighbours := bareVerdict(b, folder)
			require.Contains(b, string(printed), "no crash in 6 runs")
			require.Contains(b, string(printed), fmt.Sprintf("ran %d neighbouring inputs", neighbours))
			seconds := samples{}
			for b.Loop() {
				seconds.time("verdict", func() { require.NoError(b, validate()) })
				seconds.time("bare", bare)
				seconds.time("four", func() { fourAtOnce(b, validate) })
			}
			seconds.report(b)
			b.ReportMetric(seconds.median("verdict")/seconds.median("bare"), "verdict/bare")
			b.ReportMetric(4*seconds.median("verdict")/seconds.median("four"), "throughput")
		})
	}
}

// bareVerdict returns a function that does a verdict's work in one shell, with no sandbox: it applies the fix,
// builds once, and runs the reproducer six times, the tests, and the reproducer on each neighbour.
func bareVerdict(b *testing.B, folder string) (run func(), neighbourCount int) {
	b.Helper()
	v := openFolder(b, state.Dir(os.Getenv("CASES_STATE")), folder, config.Case{}, config.Defaults().Checking)
	neighbours, err := (&validation{session: &session{Validator: v}}).neighbours(b.Context())
	require.NoError(b, err)
	inputs := slices.Repeat([]string{filepath.Join(v.caseDir, v.pinned.Input[0])}, 6)
	scratch := b.TempDir()
	for i, neighbour := range neighbours {
		inputs = append(inputs, filepath.Join(scratch, fmt.Sprint(i, filepath.Ext(neighbour.Name))))
		require.NoError(b, os.WriteFile(inputs[len(inputs)-1], neighbour.content, 0o644))
	}

	src := b.TempDir()
	require.NoError(b, buildtree.Export(b.Context(), v.state, v.repo, v.pinned.Commit, src))
	build := fmt.Sprintf("export CASE_DIR=%s\n(export ASAN_OPTIONS=detect_leaks=0\n%s\n) || exit\n",
		v.caseDir, v.pinned.Build)
	runOnHost(b, src, nil, "sh", "-c", build)
	script := fmt.Sprintf("%s(:\n%s\n) || exit\nfor INPUT; do %s; done; true", build, v.pinned.Test, v.pinned.Reproduce)
	fix := filepath.Join(folder, "fix.patch")
	return func() {
		runOnHost(b, src, nil, "git", "apply", fix)
		runOnHost(b, src, nil, slices.Concat([]string{"sh", "-c", script, "sh"}, inputs)...)
		runOnHost(b, src, nil, "git", "apply", "-R", fix)
	}, len(neighbours)
}
