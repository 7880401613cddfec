package input

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// pipeIn makes standard input a pipe, and returns its other end.
func pipeIn(t *testing.T) *os.File {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	before := os.Stdin
	os.Stdin = reader
	t.Cleanup(func() {
		os.Stdin = before
		reader.Close()
		writer.Close()
	})
	return writer
}

func TestAFileAndAPipeHaveTheSameLimit(t *testing.T) {
	full := strings.Repeat("x", int(YAML.Limit))
	path := filepath.Join(t.TempDir(), "a file")
	require.NoError(t, os.WriteFile(path, []byte(full), 0o600))
	writer := pipeIn(t)
	go func() {
		_, _ = writer.WriteString(full)
		writer.Close()
	}()
	for _, source := range []string{path, Stdin} {
		content, err := YAML.Read(source)
		require.NoError(t, err)
		require.Equal(t, full, string(content))
	}

	require.NoError(t, os.WriteFile(path, []byte(full+"x"), 0o600))
	neverClosed := pipeIn(t)
	go func() { _, _ = neverClosed.WriteString(full + "x") }()
	for _, source := range []string{path, Stdin, "/dev/zero"} {
		_, err := YAML.Read(source)
		require.ErrorContains(t, err, Name(source)+" is over 256 KiB")
		require.True(t, fault.IsSetup(err))
	}
}

func TestWhatCannotBeReadIsTheUsersToCure(t *testing.T) {
	for want, path := range map[string]string{
		"no such file":   "absent",
		"is a directory": t.TempDir(),
		"over 4 MiB":     "/dev/zero",
	} {
		_, err := Patch.Read(path)
		require.ErrorContains(t, err, want)
		require.True(t, fault.IsSetup(err), want)
	}
}

func TestAWaitForStandardInputCanBeInterrupted(t *testing.T) {
	pipeIn(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Log.Open(ctx, Stdin)
	require.ErrorIs(t, err, context.Canceled)
}
