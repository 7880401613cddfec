package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/image"
	"github.com/code-researcher/code-researcher/internal/image/imagetest"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
)

func imageBox(t *testing.T, layers ...imagetest.Layer) sandbox.Box {
	t.Helper()
	if err := sandbox.Check(t.Context()); err != nil {
		t.Skip(err)
	}
	t.Parallel()
	return sandbox.Box{Image: true, Root: imagetest.Unpack(t, imagetest.New(t, nil, layers...)).Root()}
}

func command(script string) sandbox.Command {
	return sandbox.Command{Dir: "/", Args: sandbox.Shell("set -e; " + script), Timeout: time.Minute}
}

func outputIn(t *testing.T, box sandbox.Box, script string) string {
	t.Helper()
	result, err := box.Run(t.Context(), command(script))
	require.NoError(t, err)
	require.True(t, result.OK(), "%s", result.Output)
	return strings.TrimSpace(string(result.Output))
}

func TestACommandIsRootInAnImageAndSeesNothingOfTheHost(t *testing.T) {
	box := imageBox(t, imagetest.Programs(t, "id", "chmod", "chown"))
	require.Equal(t, "0 0 /root", outputIn(t, box, "cd; echo $(id -u) $(id -g) $PWD"))
	require.Equal(t, "/etc/hosts /usr/bin/*", outputIn(t, box, "echo /etc/* /usr/bin/*"))
	outputIn(t, box, "echo one >/file; chown 1234:1234 /file; chown -h 1 /file; chmod 444 /file; echo two >/file")

	box.Network = true
	require.NotContains(t, outputIn(t, box, "echo /etc/*"), "ssl")
}

func TestAnImageNeedsNoSetarch(t *testing.T) {
	box := imageBox(t, imagetest.Programs(t))
	if exec.CommandContext(t.Context(), "setarch", "-R", "true").Run() != nil {
		t.Skip("address randomisation cannot be turned off here")
	}
	require.Equal(t, "00040000", outputIn(t, box, "read -r flags </proc/self/personality; echo $flags"))
}

func TestAnImagesVariablesReachNoProgramOfTheHost(t *testing.T) {
	box := imageBox(t, imagetest.Programs(t))
	// Any program that is started with these writes a file there.
	traces := t.TempDir()
	box.Env = []string{"LD_DEBUG=files", "LD_DEBUG_OUTPUT=" + filepath.Join(traces, "trace"), "ODD=--bind / /\n'"}
	require.Contains(t, outputIn(t, box, `echo "$LD_DEBUG $ODD"`), "files --bind / /\n'")
	written, err := os.ReadDir(traces)
	require.NoError(t, err)
	require.Empty(t, written)

	box.Env = []string{"A=\x00--bind\x00/\x00/host"}
	_, err = box.Run(t.Context(), command(":"))
	require.ErrorContains(t, err, "zero byte")
}

func TestAnImagesLinksMakeNoMountPointOnTheHost(t *testing.T) {
	outside := t.TempDir()
	var links imagetest.Layer
	for _, name := range []string{"etc", "tmp", "proc", "dev", "root", "src"} {
		links = append(links, imagetest.Symlink(name, strings.Repeat("../", 30)+outside[1:]+"/"+name))
	}
	box := imageBox(t, imagetest.Programs(t), links)
	box.Mounts = []sandbox.Mount{{Host: t.TempDir(), Guest: "/src/project"}}
	outputIn(t, box, "cd /src/project; test -f /etc/hosts")
	made, err := os.ReadDir(outside)
	require.NoError(t, err)
	require.Empty(t, made)
}

func TestAShellThatCannotStartIsTheImagesFault(t *testing.T) {
	box := imageBox(t, imagetest.Layer{imagetest.File("bin/sh", "#!/missing\n")})
	_, err := box.Run(t.Context(), command(":"))
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, "the image's shell cannot be started")
}

func TestALentProgramRunsWithTheHostsLibraries(t *testing.T) {
	box := imageBox(t, imagetest.Programs(t))
	var err error
	box.Mounts, err = image.Lend(t.Context(), state.Dir(t.TempDir()), []string{"git", "no-such-program"})
	require.NoError(t, err)
	require.Equal(t, image.LentPrograms+"/git", outputIn(t, box, "echo "+image.LentPrograms+"/*"))
	require.Contains(t, outputIn(t, box, image.LentPrograms+"/git --version"), "git version")
}
