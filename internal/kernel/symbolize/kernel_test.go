package symbolize

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// The program prints a frame of its own as a kernel would: the return address of a call made in inlined code.
const program = `#include <stdio.h>
void outer(void), after(void);
__attribute__((noinline)) void trace(void) {
	printf("outer+%#lx/%#lx", (char *)__builtin_return_address(0) - (char *)outer, (char *)after - (char *)outer);
}
static inline __attribute__((always_inline)) void inner(void) {
	trace();
}
void outer(void) {
	inner();
}
void after(void) {}
int main(void) { outer(); }
`

func build(t *testing.T, flags ...string) (binary, root, frame string) {
	t.Helper()
	root = filepath.Join(t.TempDir(), "my tree")
	source := filepath.Join(root, "fs", "demo.c")
	binary = filepath.Join(root, "vmlinux")
	require.NoError(t, os.MkdirAll(filepath.Dir(source), 0o700))
	require.NoError(t, os.WriteFile(source, []byte(program), 0o600))
	flags = append(flags, "-falign-functions=64", "-o", binary, source)
	output, err := exec.CommandContext(t.Context(), "gcc", flags...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	output, err = exec.CommandContext(t.Context(), binary).Output()
	require.NoError(t, err)
	return binary, root, string(output)
}

func TestKernel(t *testing.T) {
	binary, root, frame := build(t, "-g")
	symbolize := func(console string) string {
		out, err := Kernel(t.Context(), binary, root, []byte(console))
		require.NoError(t, err)
		return string(out)
	}
	want := fmt.Sprintf("boot\n[ 1.5]  inner fs/demo.c:7 [inline]\n[ 1.5]  %s fs/demo.c:10\r\nend", frame)
	require.Equal(t, want, symbolize("boot\n[ 1.5]  "+frame+"\r\nend"))
	require.Equal(t, want, symbolize(want), "a second pass changes nothing")
	require.NotContains(t, symbolize("RIP: 0010:"+frame), "demo.c:7", "RIP is the instruction after the call")

	otherBuild := frame + "0"
	for _, console := range []string{"", " ? " + frame, frame + " [ext4]", otherBuild, "absent+0x1/0x10"} {
		require.Equal(t, console, symbolize(console))
	}
}

func TestKernelWithoutDebugInformation(t *testing.T) {
	binary, root, frame := build(t)
	out, err := Kernel(t.Context(), binary, root, []byte(frame))
	require.NoError(t, err)
	require.Equal(t, frame, string(out))
}

func TestKernelThatIsMissing(t *testing.T) {
	_, err := Kernel(t.Context(), filepath.Join(t.TempDir(), "vmlinux"), "", nil)
	require.ErrorIs(t, err, os.ErrNotExist)
}
