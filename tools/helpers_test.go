package tools

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

func openAt(t testing.TB, repo, commit, indexDir string) *Searcher {
	s, err := Open(t.Context(), Options{Repo: repo, Commit: commit, IndexDir: indexDir})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func searcherOf(t *testing.T, files map[string]string) *Searcher {
	repo := gittest.New(t, t.TempDir())
	return openAt(t, repo.Dir, repo.Commit("start", files), t.TempDir())
}

// ask carries out an action that must succeed.
func ask(t testing.TB, s *Searcher, scope Scope, name string, args ...string) Answer {
	answer, err := s.Do(t.Context(), Action{name, args}, scope)
	require.NoError(t, err)
	return answer
}

func places(matches []Match) (found []string) {
	for _, m := range matches {
		found = append(found, fmt.Sprintf("%s:%d", m.File, m.Line))
	}
	return found
}

const ringSource = `#include "ring.h"

/* ring_free is called once. */
static int
ring_pop(struct ring *r)
{
	if (!r->count)
		ring_free(r);
	return r->count--;
}
`

const ringHeader = "/* caf\xe9 */\r\nstruct ring {\r\n\tint count;\r\n};\r\nenum { RING_EMPTY, RING_FULL };\r\n"

// ringHistory has three commits on main. The searcher is at the second.
func ringHistory(t *testing.T) (s *Searcher, first, second, fix string) {
	repo := gittest.New(t, t.TempDir())
	first = repo.Commit("Add the ring", map[string]string{
		"src/ring.c": strings.Replace(ringSource, "\tif (!r->count)\n\t\tring_free(r);\n", "", 1),
		"src/ring.h": ringHeader,
	})
	second = repo.Commit("Plug a leak\n\nAn empty ring stayed for ever.", map[string]string{"src/ring.c": ringSource})
	fix = repo.Commit("The secret fix", map[string]string{"src/ring.c": ringSource + "int secret;\n"})
	return openAt(t, repo.Dir, second, t.TempDir()), first, second, fix
}
