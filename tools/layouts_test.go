package tools

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

// origin has three commits, of which the second adds the needle.
func origin(t *testing.T, options ...string) (repo *gittest.Repo, added string) {
	repo = gittest.New(t, t.TempDir(), options...)
	repo.Git("config", "uploadpack.allowFilter", "true")
	repo.Commit("first", map[string]string{"src/a.c": "int hay;\n"})
	added = repo.Commit("second", map[string]string{"src/a.c": "int hay;\nint needle;\n"})
	repo.Commit("third", map[string]string{"README": "straw\n"})
	return repo, added
}

func clone(t *testing.T, repo *gittest.Repo, options ...string) string {
	dir := t.TempDir()
	repo.Git(append([]string{"clone", "--quiet", "file://" + repo.Dir, dir}, options...)...)
	return dir
}

func requireSourceIsFound(t *testing.T, s *Searcher) {
	require.Equal(t, []string{"src/a.c:2"}, places(ask(t, s, Scope{}, "search_code", "needle").Matches))
	require.Len(t, ask(t, s, Scope{}, "search_definition", "needle").Definitions, 1)
	content, err := s.ReadFile(t.Context(), "src/a.c")
	require.NoError(t, err)
	require.Equal(t, "int hay;\nint needle;\n", string(content))
}

func requireAllIsFound(t *testing.T, s *Searcher, added string) {
	requireSourceIsFound(t, s)
	for _, action := range []Action{
		{"search_commits", []string{"needle"}},
		{"blame", []string{"src/a.c", "needle"}},
		{"show_commit", []string{added}},
	} {
		commits := ask(t, s, Scope{}, action.Name, action.Args...).Commits
		require.Len(t, commits, 1, action.Name)
		require.Equal(t, added, commits[0].ID)
	}
}

// go-git cannot open several of these layouts, and the user's settings must not change what git prints.
func TestWholeRepositoriesOfEveryLayout(t *testing.T) {
	repo, added := origin(t)
	linked := t.TempDir()
	shared := t.TempDir()
	repo.Git("worktree", "add", "--quiet", "--detach", linked)
	repo.Git("clone", "--quiet", "--shared", repo.Dir, shared)
	configured := clone(t, repo,
		"--config=diff.noprefix=true", "--config=color.ui=always", "--config=diff.renames=copies",
		"--config=log.showSignature=true", "--config=diff.external=false", "--config=blame.ignoreRevsFile=absent",
		"--config=i18n.logOutputEncoding=UTF-16", "--config=diff.suppressBlankEmpty=true")
	for name, dir := range map[string]string{
		"bare":             clone(t, repo, "--bare"),
		"sparse":           clone(t, repo, "--sparse"),
		"linked work tree": linked,
		"shared objects":   shared,
		"unusual settings": configured,
	} {
		t.Run(name, func(t *testing.T) { requireAllIsFound(t, openAt(t, dir, "HEAD", t.TempDir()), added) })
	}
	t.Run("SHA-256", func(t *testing.T) {
		repo, added := origin(t, "--object-format=sha256")
		requireAllIsFound(t, openAt(t, repo.Dir, "HEAD", t.TempDir()), added)
	})
}

func TestShallowCloneBlamesNobodyAndCanBeDeepened(t *testing.T) {
	repo, added := origin(t)
	dir := clone(t, repo, "--depth=1")
	index := t.TempDir()
	s := openAt(t, dir, "HEAD", index)
	requireSourceIsFound(t, s)
	answer := ask(t, s, Scope{}, "search_commits", "needle")
	require.Empty(t, answer.Commits)
	require.Contains(t, answer.Text, "shallow clone")
	require.Contains(t, ask(t, s, Scope{}, "blame", "src/a.c", "needle").Text, "or an older commit")
	require.NotContains(t, ask(t, s, Scope{}, "show_commit", "HEAD").Text, "needle")

	repo.Git("-C", dir, "fetch", "--quiet", "--unshallow")
	s = openAt(t, dir, "HEAD", index)
	requireAllIsFound(t, s, added)
	require.Len(t, ask(t, s, Scope{}, "search_commits", "straw").Commits, 1)
}

func TestPartialCloneIsSearchedAsFarAsItGoes(t *testing.T) {
	repo, added := origin(t)
	dir := clone(t, repo, "--filter=blob:none")
	objects := repo.Git("-C", dir, "count-objects", "-v")
	s := openAt(t, dir, "HEAD", t.TempDir())
	requireSourceIsFound(t, s)
	answer := ask(t, s, Scope{}, "search_commits", "second")
	require.Equal(t, added, answer.Commits[0].ID)
	require.Contains(t, answer.Text, "partial clone: only commit messages")

	_, err := Open(t.Context(), Options{Repo: dir, Commit: "HEAD~2", IndexDir: t.TempDir()})
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, "partial clone")
	require.Equal(t, objects, repo.Git("-C", dir, "count-objects", "-v"), "nothing may be fetched")
}

func TestSubmodulesAndLinksAreNotSearched(t *testing.T) {
	library, _ := origin(t)
	repo := gittest.New(t, t.TempDir())
	repo.Git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.Dir, "deps/library")
	require.NoError(t, os.Symlink("deps/library/needle", filepath.Join(repo.Dir, "link.c")))
	s := openAt(t, repo.Dir, repo.Commit("start", nil), t.TempDir())
	require.Equal(t, []string{".gitmodules"}, s.Files())
	for _, name := range []string{"search_code", "search_definition", "find_references"} {
		require.Contains(t, ask(t, s, Scope{}, name, "needle").Text, "Submodules were not searched: deps/library.")
	}
	_, err := s.Do(t.Context(), Action{"read_lines", []string{"deps/library/src/a.c", "1", "2"}}, Scope{})
	require.ErrorContains(t, err, "deps/library is a submodule")
}

func TestEmptyTree(t *testing.T) {
	repo := gittest.New(t, t.TempDir())
	index := t.TempDir()
	commit := repo.Commit("nothing yet", nil)
	for range 2 {
		s := openAt(t, repo.Dir, commit, index)
		require.Equal(t, "No line matches in 0 files.", ask(t, s, Scope{}, "search_code", "x").Text)
		require.Len(t, ask(t, s, Scope{}, "search_commits", "nothing").Commits, 1)
	}
}
