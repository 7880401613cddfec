package stress

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

// smallDisk holds a machine's state and temporary files, in a mount namespace that only its commands enter.
type smallDisk struct {
	m       *machine
	ballast string
}

func (m *machine) useSmallDisk() smallDisk {
	mount := m.path("disk")
	require.NoError(m, os.Mkdir(mount, 0o700))
	holder := m.spawn(nil, "unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
		`mount -t tmpfs -o size=400m small "$0" && mkdir "$0/tmp" && echo mounted >&2 && exec sleep 1d`, mount)
	within(patience, func() bool { return holder.said() != "" })
	require.Equal(m, "mounted\n", holder.said())
	pid := strconv.Itoa(holder.Process.Pid)
	m.enter = []string{"nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials", "env", "--chdir", m.dir}
	m.env = append(m.env, state.Variable+"="+mount+"/state", "TMPDIR="+mount+"/tmp")
	outside := "/proc/" + pid + "/root" + mount
	m.state = state.Dir(outside + "/state")
	return smallDisk{m, outside + "/ballast"}
}

// fill leaves so many bytes free.
func (d smallDisk) fill(free int64) {
	file, err := os.Create(d.ballast)
	require.NoError(d.m, err)
	defer file.Close()
	block := make([]byte, 1<<20)
	for err == nil {
		_, err = file.Write(block)
	}
	require.ErrorIs(d.m, err, syscall.ENOSPC)
	if info, err := file.Stat(); free > 0 && err == nil {
		require.NoError(d.m, file.Truncate(info.Size()-free))
	}
}

func (d smallDisk) free() { require.NoError(d.m, os.Remove(d.ballast)) }

// fillAtCall fills the disk while the model is answering, once it has given so many replies. So the reply cannot be stored.
func (d smallDisk) fillAtCall(replies, free int64, phase runs.Kind) (filled func() bool) {
	done := make(chan struct{})
	var once sync.Once
	d.m.model.trouble = func(_ http.ResponseWriter, _ *http.Request, asked runs.Kind) bool {
		if d.m.model.replies.Load() >= replies && asked == phase {
			once.Do(func() {
				d.fill(free)
				close(done)
			})
		}
		return false
	}
	return func() bool { return closed(done) }
}

// resumeAfter checks how a command stopped on a full disk, makes room, and resumes its run.
func (d smallDisk) resumeAfter(stopped *process) *process {
	d.m.Helper()
	run := d.m.ledgers()[0].ID
	require.True(d.m, within(time.Minute, stopped.over), "it goes on with a full disk:\n%s", stopped.said())
	require.Regexp(d.m, "is full; free some room.*resume "+run, stopped.ends(statusFailed).said())
	require.Empty(d.m, d.m.results())
	d.m.requireSoundStore()
	d.free()
	return d.m.start("resume", run, "--json")
}

func TestAFullDiskStopsARunUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.layOutProject()
	disk, j := m.useSmallDisk(), m.someJobs()[0]
	filled := disk.fillAtCall(m.Int64N(4), 0, runs.Analysis)
	fix := m.start(j.fix()...)
	require.True(t, within(patience, filled))
	require.True(t, within(time.Minute, fix.over), "it goes on with a full disk:\n%s", fix.said())
	require.Contains(t, m.start("resume", m.ledgers()[0].ID).ends(statusFailed).said(), "is full")
	fix = disk.resumeAfter(fix)
	for range 2 {
		<-m.model.replied
		time.Sleep(m.upTo(300 * time.Millisecond))
		disk.fill(0)
		fix = disk.resumeAfter(fix)
	}
	m.requireAsScripted(j, printed[runs.Result](fix.ends(0)))
	m.requireSoundStore()
}

// The reproducer gives up without a word, and so without a crash, if it cannot write its work file.
func TestAFullDiskNeverPassesAPatch(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.layOutProject()
	disk := m.useSmallDisk()
	filled := disk.fillAtCall(0, 80<<20, runs.Synthesis)
	j := job{7, []string{string(runs.StillCrashes)}}
	fix := m.start(j.fix("-k", "1", "--reproduce", fmt.Sprintf("head -c 120M /dev/zero >work 2>/dev/null && rm work && echo %d 4 | ./harness", j.bug))...)
	require.True(t, within(patience, filled))
	m.requireAsScripted(j, printed[runs.Result](disk.resumeAfter(fix).ends(statusNoPatch)))
}

func TestServeWaitsOutAFullDisk(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.layOutProject()
	disk, j := m.useSmallDisk(), m.someJobs()[0]
	filled := disk.fillAtCall(m.Int64N(8), 0, runs.Analysis)
	run := m.submit(j.fix())
	serve := m.start("serve")
	require.True(t, within(patience, filled))
	// This outlasts the retries that any other failure of the machine gets.
	time.Sleep(150 * time.Second)
	disk.free()
	require.True(t, within(patience, func() bool { return len(m.results()) > 0 || serve.over() }), serve.said())
	m.requireAsScripted(j, m.results()[run])
	serve.kill()
	m.requireSoundStore()
}
