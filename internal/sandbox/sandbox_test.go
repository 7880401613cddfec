package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func confined(t *testing.T, mounts ...Mount) Box {
	t.Helper()
	if err := Check(t.Context()); err != nil {
		t.Skip(err)
	}
	return Box{Mounts: mounts}
}

func bothWays(t *testing.T, test func(*testing.T, Box)) {
	t.Run("confined", func(t *testing.T) { test(t, confined(t)) })
	t.Run("unconfined", func(t *testing.T) { test(t, Box{Disabled: true}) })
}

func run(t *testing.T, box Box, script string) Result {
	t.Helper()
	command := Command{Dir: "/", Args: Shell(script), Timeout: time.Minute, MaxMemory: 200 << 20}
	result, err := box.Run(t.Context(), command)
	require.NoError(t, err)
	return result
}

func TestEndingsAreToldApart(t *testing.T) {
	bothWays(t, func(t *testing.T, box Box) {
		require.True(t, run(t, box, "true").OK())
		require.Equal(t, 3, run(t, box, "exit 3").ExitCode)
		require.Equal(t, syscall.SIGSEGV, run(t, box, "kill -SEGV $$").Signal)
		require.True(t, run(t, box, "head -c 1G /dev/zero | tail -n 1 | sleep 50").OutOfMemory)

		slow, err := box.Run(t.Context(), Command{Dir: "/", Args: Shell("sleep 50"), Timeout: time.Second})
		require.NoError(t, err)
		require.True(t, slow.TimedOut)
	})
}

func TestAnAbortedCommandHasTimedOutHoweverItEnds(t *testing.T) {
	bothWays(t, func(t *testing.T, box Box) {
		command := Command{Dir: "/", Args: Shell("echo early; sleep 50; echo late"), Timeout: time.Second, Abort: true}
		result, err := box.Run(t.Context(), command)
		require.NoError(t, err)
		require.True(t, result.TimedOut)
		require.False(t, result.OK())
		require.Equal(t, "early\n", string(result.Output))
		require.Contains(t, string(result.AbortOutput), "late")
	})
}

// A noisy build must not fill our memory, or pass the limit on a workflow's payload.
func TestLongOutputKeepsBothEnds(t *testing.T) {
	output := run(t, Box{Disabled: true}, "echo first; yes | head -c 10M; echo last").Output
	require.Less(t, len(output), 4*keptBytes)
	require.Regexp(t, `(?s)^first\n.*bytes left out.*last\n$`, string(output))
}

// Our environment holds keys. Bubblewrap's own process, which a command can read in /proc, must not have it either.
func TestOurEnvironmentIsNotPassedOn(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "sk-secret")
	bothWays(t, func(t *testing.T, box Box) {
		box.Env = []string{"GIVEN=yes"}
		output := string(run(t, box, `env; cat /proc/$$/environ`).Output)
		require.Contains(t, output, "GIVEN=yes")
		require.NotContains(t, output, "sk-secret")
	})
	require.NotContains(t, string(run(t, confined(t), "cat /proc/1/environ").Output), "sk-secret")
}

func TestOnlyMountsAreVisible(t *testing.T) {
	shown := t.TempDir()
	unseen := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(shown, "file"), []byte("content"), 0o600))
	box := confined(t, Mount{Host: shown, Guest: "/case"})
	require.Equal(t, "content", string(run(t, box, "cat /case/file").Output))
	require.False(t, run(t, box, "touch /case/new").OK())
	require.False(t, run(t, box, "ls "+unseen).OK())
	require.Equal(t, "1\n", string(run(t, box, "grep -c : /proc/net/dev").Output), "loopback is the only interface")
}

func TestASandboxThatDoesNotStartIsAnError(t *testing.T) {
	box := confined(t, Mount{Host: filepath.Join(t.TempDir(), "absent"), Guest: "/case"})
	_, err := box.Run(t.Context(), Command{Dir: "/", Args: []string{"true"}, Timeout: time.Minute})
	require.ErrorContains(t, err, "did not start")
}

func TestBackgroundChildrenAreKilled(t *testing.T) {
	bothWays(t, func(t *testing.T, box Box) {
		require.True(t, run(t, box, "sleep 4321.5 & true").OK())
		require.Eventually(t, func() bool {
			return exec.CommandContext(t.Context(), "pgrep", "-fx", "sleep 4321.5").Run() != nil
		}, 10*time.Second, 50*time.Millisecond)
	})
}

func TestFilesInMemoryCountAsMemory(t *testing.T) {
	for _, folder := range []string{"/tmp", "/dev/shm", ""} {
		result := run(t, confined(t), "head -c 250M /dev/zero >"+folder+"/hoard; sleep 5")
		require.True(t, result.OutOfMemory, folder)
	}
	require.True(t, run(t, confined(t), "head -c 20M /dev/zero >/tmp/hoard; sleep 0.3").OK())
}

func TestOrphansCount(t *testing.T) {
	bothWays(t, func(t *testing.T, box Box) {
		require.True(t, run(t, box, "(head -c 300M /dev/zero | tail -n 1 | sleep 50 &); sleep 10").OutOfMemory)
	})
}

func TestTheMachinesOwnNamesResolve(t *testing.T) {
	result := run(t, confined(t), `getent ahosts localhost && getent hosts "$(uname -n)"`)
	require.True(t, result.OK(), "%s", result.Output)
	require.Contains(t, string(result.Output), "127.0.0.1")
}
