package mail

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestBranchLeavesTheCheckoutAloneAndRepeats(t *testing.T) {
	p := newProject(t, "a\n", "b \n")
	head := p.Commit("ring: go on", map[string]string{"ring.c": "later\n"})
	require.NoError(t, os.WriteFile(filepath.Join(p.Dir, "ring.c"), []byte("staged\n"), 0o644))
	p.Git("add", "ring.c")
	p.Git("config", "commit.gpgSign", "true")
	p.Git("config", "apply.whitespace", "error")
	index := func() []byte {
		content, err := os.ReadFile(filepath.Join(p.Dir, ".git", "index"))
		require.NoError(t, err)
		return content
	}
	before := index()
	content, _ := p.compose(t)

	require.NoError(t, CheckBranch(t.Context(), p.repo, "fix/ring"))
	for range 2 {
		require.NoError(t, Branch(t.Context(), p.repo, "fix/ring", p.draft.Commit, content))
	}
	require.Equal(t, p.draft.Commit, p.Git("rev-parse", "fix/ring^"))
	require.Equal(t, "b", p.Git("show", "fix/ring:ring.c"))
	require.Equal(t, head, p.Git("rev-parse", "HEAD"))
	require.Equal(t, before, index())
	require.Equal(t, "staged\n", p.ring(t))
}

func TestBadAndTakenNames(t *testing.T) {
	p := newProject(t, "a\n", "b\n")
	p.Git("branch", "fix/ring")
	p.Git("switch", "--orphan", "unborn")
	content, _ := p.compose(t)
	refs := p.Git("for-each-ref")
	bad := []string{"", "a b", "a..b", "-f", "HEAD", "@{-1}"}
	taken := []string{"main", "main/x", "fix", "fix/ring", "unborn"}
	for _, name := range append(bad, taken...) {
		require.True(t, fault.IsSetup(CheckBranch(t.Context(), p.repo, name)), name)
		require.True(t, fault.IsSetup(Branch(t.Context(), p.repo, name, p.draft.Commit, content)), name)
	}
	require.Equal(t, refs, p.Git("for-each-ref"))
	require.NoError(t, CheckBranch(t.Context(), p.repo, "fix/ring2"))
}
