package score

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

const ring = `struct ring {
	int head;
};

int ring_pop(struct ring *r)
{
	return r->head--;
}

int ring_size(struct ring *r)
{
	return r->head;
}
`

func TestLocate(t *testing.T) {
	source := gittest.New(t, t.TempDir())
	source.Commit("add", map[string]string{"ring.c": ring, "tests/pop.c": "int main(void) { return 0; }\n"})
	commit := source.Git("rev-parse", "HEAD")
	fixed := strings.NewReplacer(
		"int head;", "unsigned head;",
		"int ring_pop(", "static int empty(struct ring *r)\n{\n\treturn !r->head;\n}\n\nint ring_pop(",
		"\treturn r->head--;", "\tif (empty(r))\n\t\treturn -1;\n\treturn r->head--;",
	).Replace(ring)
	source.Commit("fix", map[string]string{
		"ring.c":      fixed,
		"tests/pop.c": "int main(void) { return 1; }\n",
		"NEWS":        "Mended.\n",
	})
	diff := source.Git("diff", "HEAD~") + "\n"
	repo, err := git.Open(t.Context(), source.Dir)
	require.NoError(t, err)

	edits, applies, err := Locate(t.Context(), repo, commit, []byte(diff))
	require.NoError(t, err)
	require.True(t, applies)
	fix := edits.Code()
	require.Equal(t, []string{"ring.c"}, fix.Files)
	require.Equal(t, []string{"ring.c:empty", "ring.c:ring", "ring.c:ring_pop"}, fix.Functions)

	row := Row{Edited: Edits{Files: []string{"other.c", "ring.c"}, Functions: []string{"other.c:f", "ring.c:ring_pop"}}}
	row.Compare(fix)
	require.Equal(t, []float64{1, 0.25}, []float64{*row.Recall, *row.FunctionOverlap})

	stale := strings.Replace(diff, "-\tint head;", "-\tint tail;", 1)
	edits, applies, err = Locate(t.Context(), repo, commit, []byte(stale))
	require.NoError(t, err)
	require.False(t, applies)
	require.Equal(t, Edits{Files: []string{"NEWS", "ring.c", "tests/pop.c"}}, edits)
	require.Equal(t, []string{"Makefile"}, Edits{Files: []string{"Makefile"}}.Code().Files,
		"a fix with no source still has files")
}
