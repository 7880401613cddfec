package stress

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

// hasChildWithArg reports whether some process below has an argument on its command line.
func (p *process) hasChildWithArg(arg string) bool {
	return slices.ContainsFunc(descendants(p.Process.Pid), func(stat procfs.ProcStat) bool {
		proc, _ := procfs.NewProc(stat.PID) // one that has ended has no arguments
		args, _ := proc.CmdLine()
		return slices.Contains(args, arg)
	})
}

const adfsPatch = `<insert file="fs/adfs/super.c" after_line="345">
	if (!dr->nzones && !dr->nzones_high)
		return -EILSEQ;

</insert>`

func TestKernelRunUnderKills(t *testing.T) {
	m := newMachine(t)
	kernelDir := os.Getenv("KERNEL_TEST_DIR")
	if kernelDir == "" {
		t.Skip("this builds and boots a kernel; run it by its target in stress.mk")
	}
	require.NoError(t, os.Mkdir(string(m.state), 0o700))
	for _, cache := range []string{"trees", "guests", "ccache", "indexes"} {
		require.NoError(t, os.MkdirAll(filepath.Join(kernelDir, "state", cache), 0o700))
		require.NoError(t, os.Symlink(filepath.Join(kernelDir, "state", cache), m.state.Join(state.Folder(cache))))
	}
	m.model.patch = func(string, int64) string { return adfsPatch }
	fix := m.start("fix", filepath.Join(kernelDir, "linux-adfs-no-zones"), "--json", "-k", "1",
		"--max-calls", "0", "--retries", "0", "--runs", "1", "--confidence-time", "0")
	// Each of these arguments tells what a process is.
	const (
		anyQEMU  = "-nodefaults" // the first is the probe for KVM, if there is one
		guest    = "-kernel"
		compiler = "-D__KERNEL__"
	)
	for _, moment := range []struct {
		arg     string
		replies int64
	}{{anyQEMU, 0}, {guest, 0}, {compiler, 1}, {guest, 1}} {
		reached := func() bool { return m.model.replies.Load() >= moment.replies && fix.hasChildWithArg(moment.arg) }
		require.True(t, waitFor(time.Hour, func() bool { return reached() || fix.hasEnded() }))
		if moment.arg == guest {
			time.Sleep(m.upTo(2 * time.Second))
		}
		t.Log("killed with", fix.kill())
		m.requireNothingRunning()
		fix = m.start("resume", m.ledgers()[0].ID, "--json")
	}
	result := decodeOutput[runs.Result](fix.requireStatus(0))
	require.Equal(t, runs.Accepted, result.Verdict)
	require.EqualValues(t, m.model.replies.Load(), result.Usage.Calls)
	m.requireNothingRunning()
	require.Empty(t, m.names(m.path("tmp/*")))
}
