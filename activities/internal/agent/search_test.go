package agent

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/memory"
	"github.com/code-researcher/code-researcher/tools"
)

func TestAConstructorInsideItsClassIsShownOnce(t *testing.T) {
	class := tools.Definition{File: "clip.h", Start: 1, End: 3, Listing: "the class"}
	inside := tools.Definition{File: "clip.h", Start: 2, End: 2, Listing: "the constructor inside"}
	outside := tools.Definition{File: "clip.h", Start: 9, End: 9, Listing: "the constructor outside"}
	entries := entriesOf("", tools.Answer{Definitions: []tools.Definition{class, inside, outside}})
	require.Len(t, entries, 2)
	require.Equal(t, outside.Listing, entries[1].Result)

	class.Cut = true
	require.Len(t, entriesOf("", tools.Answer{Definitions: []tools.Definition{class, inside}}), 2,
		"a listing that was cut may have left the constructor out")
}

func TestReadLinesRecordsTheRepositorysSpellingOfAPath(t *testing.T) {
	repo := gittest.New(t, t.TempDir())
	a := newAgent(t, "")
	a.Case.Repo = repo.Dir
	a.Case.Commit = repo.Commit("add", map[string]string{"src/ring.c": "int a;\nint b;\n"})

	action := protocol.Action{Name: "read_lines", Args: []string{"ring.c", "1", "2"}}
	found, err := a.Search(t.Context(), SearchInput{Action: action})
	require.NoError(t, err)

	steps, err := a.Ledger.Steps(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, []string{"src/ring.c"}, steps[0].Files)
	started, err := store.Save(t.Context(), a.Blobs, memory.Memory{Steps: []memory.Step{{}}})
	require.NoError(t, err)
	mem, err := a.loadMemory(t.Context(), Knowledge{Memory: started, Results: []store.Ref{found.Result}})
	require.NoError(t, err)
	require.Equal(t, []string{"src/ring.c"}, mem.OpenFiles())
}
