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
	made := gittest.New(t, t.TempDir())
	made.Commit("add", map[string]string{"ring.c": ring, "tests/pop.c": "int main(void) { return 0; }\n"})
	commit := made.Git("rev-parse", "HEAD")
	made.Commit("fix", map[string]string{
		"ring.c": strings.NewReplacer("int head;", "unsigned head;", "int ring_pop(struct ring *r)\n{\n",
			"static int empty(struct ring *r)\n{\n\treturn !r->head;\n}\n\nint ring_pop(struct ring *r)\n{\n\tif (empty(r))\n\t\treturn -1;\n").Replace(ring),
		"tests/pop.c": "int main(void) { return 1; }\n", "NEWS": "Mended.\n",
	})
	diff := made.Git("diff", "HEAD~") + "\n"
	repo, err := git.Open(t.Context(), made.Dir)
	require.NoError(t, err)

	edits, applies, err := Locate(t.Context(), repo, commit, []byte(diff))
	require.NoError(t, err)
	require.True(t, applies)
	fix := edits.Code()
	require.Equal(t, Edits{Files: []string{"ring.c"}, Functions: []string{"ring.c:empty", "ring.c:ring", "ring.c:ring_pop"}}, fix)

	row := Row{Edited: Edits{Files: []string{"other.c", "ring.c"}, Functions: []string{"other.c:f", "ring.c:ring_pop"}}}
	row.Compare(fix)
	require.Equal(t, []float64{1, 0.25}, []float64{*row.Recall, *row.FunctionOverlap})

	edits, applies, err = Locate(t.Context(), repo, commit, []byte(strings.Replace(diff, "-\tint head;", "-\tint tail;", 1)))
	require.NoError(t, err)
	require.False(t, applies)
	require.Equal(t, Edits{Files: []string{"NEWS", "ring.c", "tests/pop.c"}}, edits)
	require.Equal(t, []string{"Makefile"}, Edits{Files: []string{"Makefile"}}.Code().Files, "a fix with no source still has files")
}

func TestCodeWords(t *testing.T) {
	const mail = "From 1234 Mon Sep 17 00:00:00 2001\nFrom: Ann McDonald <ann_m@example.org>\nSubject: ring: check for an empty ring\n\n" +
		"ring_pop and drain() don't look at `head` of struct ring, see ring_buffer.c, so xmlFreeNode runs twice.\n" +
		"More at https://example.org/some_page\n\nSigned-off-by: Bo DeLuca <bo@example.org>\n---\n ring_other | 2\n\ndiff --git a/x b/x\n+in_the_diff\n"
	require.Equal(t, []string{"drain", "head", "ring", "ring_pop", "xmlFreeNode"}, CodeWords(Message([]byte(mail))))
	require.Empty(t, Message([]byte("--- a/x\n+++ b/x\n")))

	seen := Words{}
	seen.AddBeyond("#0 in ring_pop\ncommit 0123abcd45: ring_pop_all(r)", "ERROR\n  #0 in ring_pop\n")
	require.False(t, seen.Has("ring_pop"))
	require.True(t, seen.HasCommit("0123abcd456789"))
	require.False(t, seen.HasCommit("0123abcd446789"))
}
