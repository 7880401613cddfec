package eval

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/sandbox"
)

func TestACasesCompilerSeesNoMoreThanABuild(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "a-made-up-key")
	dir := t.TempDir()
	compiler := filepath.Join(dir, "cc")
	mark := filepath.Join(dir, "mark")
	script := "#!/bin/sh\necho \"cc 1.0 [$OPENAI_API_KEY]\"\ntouch '" + mark + "'\nexit 0\n"
	require.NoError(t, os.WriteFile(compiler, []byte(script), 0o755))
	survey := func(box sandbox.Box) map[string]string {
		return DescribeMachine(t.Context(), "", nil, map[string]sandbox.Box{compiler: box}).Toolchain
	}

	require.NotContains(t, survey(sandbox.Box{}), compiler, "no mount shows it")
	require.Equal(t, "cc 1.0 []", survey(sandbox.Box{Mounts: []sandbox.Mount{{Host: dir, Guest: dir}}})[compiler])
	require.NoFileExists(t, mark)
	require.Equal(t, "cc 1.0 []", survey(sandbox.Box{Disabled: true})[compiler])
	require.FileExists(t, mark)
}
