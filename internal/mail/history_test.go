package mail

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestSubjectsAreThoseOfTheFilesUpToTheCommit(t *testing.T) {
	p := newProject(t, "a\n", "b\n")
	p.Commit("ring: a later fix", map[string]string{"ring.c": "c\n"})
	subjects, err := Subjects(t.Context(), p.repo, p.draft.Commit, []string{"ring.c", "absent.c"})
	require.NoError(t, err)
	require.Equal(t, []string{"ring: drop the lock", "ring: add a ring"}, subjects)
}

func TestAnImportIsNoExampleOfStyle(t *testing.T) {
	p := newProject(t, "a\n", "b\n")
	imported := p.Commit("Import the upstream release of zip", map[string]string{"zip.c": "c\n"})
	subjects, err := Subjects(t.Context(), p.repo, imported, []string{"zip.c"})
	require.NoError(t, err)
	require.Empty(t, subjects)
}

func TestCitedNamesOnlyAncestors(t *testing.T) {
	p := newProject(t, "a\n", "b\n")
	later := p.Commit("ring: a later fix", nil)
	p.Git("branch", "defaced", p.draft.Commit)
	blob := p.Git("rev-parse", "HEAD:ring.c")
	words := fmt.Sprintf("See %.7s (%s), %s, %s, defaced, 0123456789 and `%.12s`.",
		p.cause, p.cause, later, blob, p.root)
	cited, err := Cited(t.Context(), p.repo, p.draft.Commit, words)
	require.NoError(t, err)
	require.Equal(t, []runs.Commit{
		{ID: p.cause, Subject: "ring: drop the lock"},
		{ID: p.root, Subject: "ring: add a ring"},
	}, cited)
}

func TestFixesNeedsACommitThatCanBeBlamed(t *testing.T) {
	p := newProject(t, "a\n", "b\n")
	many := map[string]string{}
	for i := range importSize {
		many[fmt.Sprint("zip/", i)] = ""
	}
	importBySubject := p.Commit("vendor: import zip 1.2", nil)
	importBySize := p.Commit("Add zip", many)
	boundary := p.Commit("import: read CSV", nil)
	base := p.Commit("ring: tidy", nil)
	shallowDir := t.TempDir()
	p.Git("clone", "--depth=2", "file://"+p.Dir, shallowDir)
	shallow, err := git.Open(t.Context(), shallowDir)
	require.NoError(t, err)
	later := p.Commit("ring: a later fix", nil)

	tag := func(repo *git.Repo, id string) string {
		tag, err := fixesTag(t.Context(), repo, base, id)
		require.NoError(t, err)
		return tag
	}
	for _, id := range []string{"", "HEAD", "--all", "0123456789ab", p.root, importBySubject, importBySize, later} {
		require.Empty(t, tag(p.repo, id), id)
	}
	require.Empty(t, tag(shallow, boundary))
	require.Equal(t, boundary[:12]+` ("import: read CSV")`, tag(p.repo, strings.ToUpper(boundary)))
	require.Equal(t, base[:12]+` ("ring: tidy")`, tag(shallow, base))
}
