package sandbox

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func newBatch(t *testing.T, box Box) func(script string, env ...string) Result {
	batch := &Batch{Box: box}
	t.Cleanup(batch.Close)
	return func(script string, env ...string) Result {
		t.Helper()
		command := Command{Dir: "/", Args: Shell(script), Env: env, Timeout: 2 * time.Second, MaxMemory: 200 << 20}
		result, err := batch.Run(t.Context(), command)
		require.NoError(t, err)
		return result
	}
}

func TestABatchGivesTheResultsOfSandboxesOfTheirOwn(t *testing.T) {
	box := confined(t)
	inBatch := newBatch(t, box)
	for _, script := range []string{
		"true", "echo line", "printf 'no end'", "echo error >&2; exit 3", "kill -SEGV $$", "cat", `printf '\0\377\n\n'`,
		"./absent", "head -c 9000 /dev/zero", "yes | head -c 700K",
		"head -c 4080 /dev/zero", "head -c 4096 /dev/zero", "echo once; kill -9 0",
		"echo \"it's\"\necho '$(two)'", "kill -9 -1; echo on",
	} {
		want := run(t, box, script)
		have := inBatch(script)
		want.Took = have.Took
		require.Equal(t, string(want.Output), string(have.Output), script)
		want.Output = have.Output
		require.Equal(t, want, have, script)
	}
	require.True(t, inBatch("sleep 50").TimedOut)
	require.True(t, inBatch("head -c 1G /dev/zero | tail -n 1 | sleep 50").OutOfMemory)
	require.Equal(t, syscall.SIGABRT, inBatch("kill -ABRT $$").Signal)
}

func TestTheValuesOfVariablesStayTextAndLastForOneCommand(t *testing.T) {
	inBatch := newBatch(t, confined(t))
	const value = "it's $(echo no) `echo no` \"x\"\n\\"
	require.Equal(t, value, string(inBatch(`printf %s "$INPUT"`, "INPUT="+value).Output))
	require.Empty(t, inBatch(`printf %s "$INPUT"`).Output)
}

func TestACommandFindsNothingThatAnEarlierOneLeft(t *testing.T) {
	inBatch := newBatch(t, confined(t))
	for leave, look := range map[string]string{
		"touch /tmp/left":            "test -e /tmp/left",
		"touch /tmp/.left":           "test -e /tmp/.left",
		"touch /dev/shm/left":        "test -e /dev/shm/left",
		"sleep 50 >/dev/null 2>&1 &": "grep -q sleep /proc/[0-9]*/comm",
	} {
		require.True(t, inBatch(leave).OK())
		require.False(t, inBatch(look).OK(), leave)
	}
}

func TestQuickCommandsShareASandbox(t *testing.T) {
	inBatch := newBatch(t, confined(t))
	// In a sandbox of its own, a command always has the same process id.
	first := inBatch("echo $$")
	require.NotEqual(t, first.Output, inBatch("echo $$").Output)
}

func TestAnAbortedCommandInABatchCanStillReport(t *testing.T) {
	batch := &Batch{Box: confined(t)}
	defer batch.Close()
	command := Command{Dir: "/", Args: Shell("echo early; sleep 50; echo late"), Timeout: time.Second, Abort: true}
	result, err := batch.Run(t.Context(), command)
	require.NoError(t, err)
	require.True(t, result.TimedOut)
	require.Equal(t, "early\n", string(result.Output))
	require.Contains(t, string(result.AbortOutput), "late")
}

func TestASharedSandboxThatDoesNotStartIsAnError(t *testing.T) {
	gone := filepath.Join(t.TempDir(), "gone")
	batch := &Batch{Box: confined(t, Mount{Host: gone, Guest: "/case"})}
	defer batch.Close()
	_, err := batch.Run(t.Context(), Command{Dir: "/", Args: []string{"true"}, Timeout: time.Minute})
	require.ErrorContains(t, err, "did not start")
}
