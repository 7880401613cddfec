package git

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

func TestARepositorysFilterIsGivenNoSecret(t *testing.T) {
	fixture := gittest.New(t, t.TempDir())
	fixture.Commit("first", map[string]string{".gitattributes": "*.c filter=record\n", "a.c": "int a;\n"})
	record := filepath.Join(t.TempDir(), "environment")
	fixture.Git("config", "filter.record.clean", fmt.Sprintf("env >'%s'; cat", record))
	// The file keeps its size, so git must filter it to tell whether it has changed.
	require.NoError(t, os.WriteFile(filepath.Join(fixture.Dir, "a.c"), []byte("int b;\n"), 0o644))
	home := t.TempDir()
	t.Setenv("HOME", home)
	secrets := []string{"GEMINI_API_KEY", "MY_KEY", "AWS_SECRET_ACCESS_KEY", "GH_TOKEN", "SSH_AUTH_SOCK", "https_proxy"}
	for _, name := range secrets {
		t.Setenv(name, "made-up")
	}

	repo, err := Open(t.Context(), fixture.Dir)
	require.NoError(t, err)
	_, err = repo.Output(t.Context(), "status", "--porcelain")
	require.NoError(t, err)

	content, err := os.ReadFile(record)
	require.NoError(t, err)
	// A failure prints only names, since the record would then hold the tester's own secrets.
	environment := strings.Split(string(content), "\n")
	for _, name := range secrets {
		assert.False(t, slices.Contains(environment, name+"=made-up"), name)
	}
	assert.True(t, slices.Contains(environment, "HOME="+home), "HOME")
	assert.True(t, slices.Contains(environment, "LC_ALL=C"), "LC_ALL")
}
