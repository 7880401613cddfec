package protocol

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/patch"
)

func TestActionsAsModelsWriteThem(t *testing.T) {
	for line, args := range map[string][]string{
		`search_code("ring_free\(")`:                   {`ring_free\(`},
		`search_code("ring_free\\(\\s*")`:              {`ring_free\(\s*`},
		`search_code("\\n\(")`:                         {`\\n\(`},
		`search_code("printf\(\"a, b\"")`:              {`printf\("a, b"`},
		`search_code(r'a"b', "src/")`:                  {`a"b`, "src/"},
		`search_code("http://x") # why`:                {"http://x"},
		"- `search_code(ring)`":                        {"ring"},
		`1. search_code(file="a.c", symbol="f", 41);`:  {"a.c", "f", "41"},
		`search_code("(a|b){2,3}")  // with a comment`: {"(a|b){2,3}"},
	} {
		actions, problems := Actions("notes\n<actions>\r\n```\n" + line + "\r\n```\n</actions>")
		require.Empty(t, problems, line)
		require.Equal(t, []Action{{Name: "search_code", Args: args}}, actions, line)
	}
}

// A model may draft actions while it thinks. Those must not be carried out.
func TestOnlyTheLastBlockCountsAndABadLineSpoilsNoOther(t *testing.T) {
	const draft = "<actions>\nsearch_code(\"draft\")\n</actions>"
	actions, problems := Actions(draft + " no: <actions>\nsearch_code(\"open)\ndone\n</actions>")
	require.Equal(t, []Action{{Name: Done}}, actions)
	require.Len(t, problems, 1)
	require.ErrorContains(t, problems[0], `search_code("open)`)
}

func TestKept(t *testing.T) {
	require.Equal(t, []int{1, 3, 4, 5, 9}, Kept("I keep <keep>[1], 3-5 and 9</keep>"))
	require.Nil(t, Kept("all 12 of them"))
}

func TestEdits(t *testing.T) {
	edits, err := Edits(`<hypothesis>a <patch> follows</hypothesis><patch>
<symbol file="./a.c" name='f' start_line=8>
` + "```c\n\tint f(void) { return a<b && c->d; }\n```" + `
</symbol>
<replace file="a.h" line="2"><old>
int f();
</old><new>
</new></replace>
<insert file="a.c" after_line="0">
#include <limits.h>
</insert>
<create file="b.h">p-&gt;q</create></patch>`)
	require.NoError(t, err)
	require.Equal(t, []patch.Edit{
		{Kind: patch.Symbol, File: "a.c", Name: "f", Line: 8, New: "\tint f(void) { return a<b && c->d; }"},
		{Kind: patch.Replace, File: "a.h", Line: 2, Old: "int f();"},
		{Kind: patch.Insert, File: "a.c", New: "#include <limits.h>"},
		{Kind: patch.Create, File: "b.h", New: "p->q"},
	}, edits)
}

func TestMalformedEditsGetAPreciseMessage(t *testing.T) {
	for reply, message := range map[string]string{
		`<patch><symbol file="a.c" name="f">int f(`:          "no complete <patch>",
		`<patch><symbol file="a.c" name="f">int f(</patch>`:  "never closed by </symbol>",
		`<patch><symbol name="f">x</symbol></patch>`:         "file attribute is missing",
		`<patch><symbol file="a.c">x</symbol></patch>`:       "name attribute is missing",
		`<patch><insert file="a.c">x</insert></patch>`:       "after_line",
		`<patch><replace file="a.c">x</replace></patch>`:     "<old>existing lines</old>",
		"<patch>--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n</patch>": "a diff is not accepted",
	} {
		_, err := Edits(reply)
		require.ErrorContains(t, err, message)
	}
}
