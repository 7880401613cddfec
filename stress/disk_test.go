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
	m *machine
	// ballast is the file that fills the disk.
	ballast string
}

func (m *machine) useSmallDisk() smallDisk {
	mount := m.path("disk")
	require.NoError(m, os.Mkdir(mount, 0o700))
	holder := m.spawn(nil, "unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
		`mount -t tmpfs -o size=400m small "$0" && mkdir "$0/tmp" && echo mounted >&2 && exec sleep 1d`, mount)
	waitFor(longWait, func() bool { return holder.stderrTail() != "" })
	require.Equal(m, "mounted\n", holder.stderrTail())
	pid := strconv.Itoa(holder.Process.Pid)
	m.enter = []string{
		"nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials",
		"env", "--chdir", m.dir,
	}
	m.env = append(m.env, state.Variable+"="+mount+"/state", "TMPDIR="+mount+"/tmp")
	outside := "/proc/" + pid + "/root" + mount
	m.state = state.Dir(outside + "/state")
	return smallDisk{m, outside + "/ballast"}
}

// fill takes up all of the disk but free bytes.
func (d smallDisk) fill(free int64) {
	file, err := os.Create(d.ballast)
	require.NoError(d.m, err)
	defer file.Close()
	block := make([]byte, 1<<20)
	for err == nil {
		_, err = file.Write(block)
	}
	require.ErrorIs(d.m, err, syscall.ENOSPC)
	if free > 0 {
		info, err := file.Stat()
		require.NoError(d.m, err)
		require.NoError(d.m, file.Truncate(info.Size()-free))
	}
}

func (d smallDisk) makeRoom() { require.NoError(d.m, os.Remove(d.ballast)) }

// fillAtCall fills the disk while the model is answering, so that the reply cannot be stored.
// It picks the first call of a phase after the model has given so many replies.
func (d smallDisk) fillAtCall(replies, free int64, phase runs.Kind) (filled func() bool) {
	done := make(chan struct{})
	var once sync.Once
	d.m.model.intercept = func(_ http.ResponseWriter, _ *http.Request, callPhase runs.Kind) bool {
		if d.m.model.replies.Load() >= replies && callPhase == phase {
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
	require.True(d.m, waitFor(time.Minute, stopped.hasEnded), "it goes on with a full disk:\n%s", stopped.stderrTail())
	require.Regexp(d.m, "is full; free some room.*resume "+run, stopped.requireStatus(statusFailed).stderrTail())
	require.Empty(d.m, d.m.results())
	d.m.requireSoundStore()
	d.makeRoom()
	return d.m.start("resume", run, "--json")
}

func TestAFullDiskStopsARunUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.layOutProject()
	disk := m.useSmallDisk()
	j := m.someJobs()[0]
	filled := disk.fillAtCall(m.Int64N(4), 0, runs.Analysis)
	fix := m.start(j.fix()...)
	require.True(t, waitFor(longWait, filled))
	require.True(t, waitFor(time.Minute, fix.hasEnded), "it goes on with a full disk:\n%s", fix.stderrTail())
	require.Contains(t, m.start("resume", m.ledgers()[0].ID).requireStatus(statusFailed).stderrTail(), "is full")
	fix = disk.resumeAfter(fix)
	for range 2 {
		<-m.model.replied
		time.Sleep(m.upTo(300 * time.Millisecond))
		disk.fill(0)
		fix = disk.resumeAfter(fix)
	}
	m.requireAsScripted(j, decodeOutput[runs.Result](fix.requireStatus(0)))
	m.requireSoundStore()
}

// The reproducer gives up without a word, and so without a crash, if it cannot write its work file.
func TestAFullDiskNeverPassesAPatch(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.layOutProject()
	disk := m.useSmallDisk()
	filled := disk.fillAtCall(0, 80<<20, runs.Synthesis)
	j := scriptedJob(runs.StillCrashes)
	reproduce := fmt.Sprintf("head -c 120M /dev/zero >work 2>/dev/null && rm work && echo %d 4 | ./harness", j.bug)
	fix := m.start(j.fix("-k", "1", "--reproduce", reproduce)...)
	require.True(t, waitFor(longWait, filled))
	m.requireAsScripted(j, decodeOutput[runs.Result](disk.resumeAfter(fix).requireStatus(statusNoPatch)))
}

func TestServeWaitsOutAFullDisk(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.layOutProject()
	disk := m.useSmallDisk()
	j := m.someJobs()[0]
	filled := disk.fillAtCall(m.Int64N(8), 0, runs.Analysis)
	run := m.submit(j.fix())
	serve := m.start("serve")
	require.True(t, waitFor(longWait, filled))
	// This outlasts the retries that any other failure of the machine gets.
	time.Sleep(150 * time.Second)
	disk.makeRoom()
	hasResult := func() bool { return len(m.results()) > 0 || serve.hasEnded() }
	require.True(t, waitFor(longWait, hasResult), serve.stderrTail())
	m.requireAsScripted(j, m.results()[run])
	serve.kill()
	m.requireSoundStore()
}
