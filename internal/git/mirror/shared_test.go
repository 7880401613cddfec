package mirror

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/state"
)

func fork(t *testing.T, origin *gittest.Repo) *gittest.Repo {
	forked := gittest.New(t, t.TempDir())
	forked.Git("remote", "add", "origin", "file://"+origin.Dir)
	forked.Git("pull", "--quiet", "origin", "main")
	return forked
}

func TestOneMirrorServesAFamily(t *testing.T) {
	dir := state.Dir(t.TempDir())
	mainline := gittest.New(t, t.TempDir())
	base := mainline.Commit("base", map[string]string{"a.c": "a"})
	net := fork(t, mainline)
	own := net.Commit("net", map[string]string{"b.c": "b"})
	net.Commit("later", nil)

	first, err := OpenShared(t.Context(), dir, "linux", "file://"+mainline.Dir, base)
	require.NoError(t, err)
	// The old protocol serves no commit by its id unless a ref has it.
	_, err = first.Output(t.Context(), "config", "protocol.version", "0")
	require.NoError(t, err)
	second, err := OpenShared(t.Context(), dir, "linux", "file://"+net.Dir, own)
	require.NoError(t, err)
	require.Equal(t, first.Dir, second.Dir)
	content, err := second.ReadFile(t.Context(), own, "b.c")
	require.NoError(t, err)
	require.Equal(t, "b", string(content))

	_, err = OpenShared(t.Context(), dir, "linux", "file://"+filepath.Join(net.Dir, "gone"), own)
	require.NoError(t, err, "a commit that is there needs no remote")
	_, err = OpenShared(t.Context(), dir, "linux", "file://"+net.Dir, strings.Repeat("4", 40))
	require.True(t, fault.IsSetup(err))
	require.ErrorContains(t, err, "no longer has commit")
}

func TestARemoteBranchIsFetchedWithoutTouchingTheClone(t *testing.T) {
	dir := state.Dir(t.TempDir())
	upstream := gittest.New(t, t.TempDir())
	old := upstream.Commit("base", nil)
	clone := fork(t, upstream)
	clone.Git("branch", "origin/mine")
	for range 2 {
		tip := upstream.Commit("newer", nil)
		remote, branch := Upstream(t.Context(), clone.Dir, "origin/main")
		repo, err := OpenShared(t.Context(), dir, "linux", remote, branch)
		require.NoError(t, err)
		got, err := repo.Resolve(t.Context(), branch)
		require.NoError(t, err)
		require.Equal(t, tip, got)
	}
	require.Equal(t, old, clone.Git("rev-parse", "origin/main"))
	for _, local := range []string{"main", "origin/mine", "topic/one"} {
		repo, branch := Upstream(t.Context(), clone.Dir, local)
		require.Equal(t, []string{clone.Dir, local}, []string{repo, branch})
	}
}

func TestAnOldCommitOfLinuxNextIsFoundInItsHistory(t *testing.T) {
	host := t.TempDir()
	next := gittest.New(t, t.TempDir())
	next.Commit("base", nil)
	history := fork(t, next)
	yesterday := history.Commit("yesterday", map[string]string{"a.c": "a"})
	require.NoError(t, os.Symlink(next.Dir, filepath.Join(host, "linux-next.git")))
	require.NoError(t, os.Symlink(history.Dir, filepath.Join(host, "linux-next-history.git")))

	repo, err := OpenShared(t.Context(), state.Dir(t.TempDir()), "linux", "file://"+host+"/linux-next.git", yesterday)
	require.NoError(t, err)
	require.True(t, has(t.Context(), repo, yesterday))
}

func TestHTTPSIsTriedBeforeGitsOwnPort(t *testing.T) {
	require.Equal(t, []string{"https://git.example/linux.git", "git://git.example/linux.git"},
		sourcesOf("git://git.example/linux.git"))
	for _, remote := range []string{"git://git.example:9000/linux.git", "git.example:linux.git"} {
		require.Equal(t, []string{remote}, sourcesOf(remote))
	}
}
