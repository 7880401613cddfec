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

// runsWith reports whether some process below has a word on its command line.
func (p *process) runsWith(word string) bool {
	return slices.ContainsFunc(descendants(p.Process.Pid), func(stat procfs.ProcStat) bool {
		process, _ := procfs.NewProc(stat.PID) // one that has ended has no words
		words, _ := process.CmdLine()
		return slices.Contains(words, word)
	})
}

func TestKernelRunUnderKills(t *testing.T) {
	m, kept := newMachine(t), os.Getenv("KERNEL_TEST_DIR")
	if kept == "" {
		t.Skip("this builds and boots a kernel; run it by its target in stress.mk")
	}
	require.NoError(t, os.Mkdir(string(m.state), 0o700))
	for _, cache := range []string{"trees", "guests", "ccache", "indexes"} {
		require.NoError(t, os.MkdirAll(filepath.Join(kept, "state", cache), 0o700))
		require.NoError(t, os.Symlink(filepath.Join(kept, "state", cache), m.state.Join(state.Folder(cache))))
	}
	m.model.patch = func(string, int64) string {
		return "<insert file=\"fs/adfs/super.c\" after_line=\"345\">\n\tif (!dr->nzones && !dr->nzones_high)\n\t\treturn -EILSEQ;\n\n</insert>"
	}
	fix := m.start("fix", filepath.Join(kept, "linux-adfs-no-zones"), "--json", "-k", "1", "--max-calls", "0", "--retries", "0",
		"--runs", "1", "--confidence-time", "0")
	const anyQEMU, guest, compiler = "-nodefaults", "-kernel", "-D__KERNEL__" // the first QEMU is the probe for KVM, if there is one
	for _, moment := range []struct {
		word    string
		replies int64
	}{{anyQEMU, 0}, {guest, 0}, {compiler, 1}, {guest, 1}} {
		under := func() bool { return m.model.replies.Load() >= moment.replies && fix.runsWith(moment.word) }
		require.True(t, within(time.Hour, func() bool { return under() || fix.over() }))
		if moment.word == guest {
			time.Sleep(m.upTo(2 * time.Second))
		}
		t.Log("killed with", fix.kill())
		m.requireNothingRunning()
		fix = m.start("resume", m.ledgers()[0].ID, "--json")
	}
	result := printed[runs.Result](fix.ends(0))
	require.Equal(t, runs.Accepted, result.Verdict)
	require.EqualValues(t, m.model.replies.Load(), result.Usage.Calls)
	m.requireNothingRunning()
	require.Empty(t, m.names(m.path("tmp/*")))
}
