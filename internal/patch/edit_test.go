package patch

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
)

func sourceOf(content string, extents ...Extent) Source {
	return Source{
		Read: func(file string) ([]byte, error) {
			if file != "src/a b.c" {
				return nil, fs.ErrNotExist
			}
			return []byte(content), nil
		},
		Extents: func(string) ([]Extent, error) { return extents, nil },
	}
}

// applyEdits returns the first changed file as git makes it from the diff of the edits.
func applyEdits(t *testing.T, source Source, edits ...Edit) string {
	t.Helper()
	for i := range edits {
		if edits[i].File == "" {
			edits[i].File = "src/a b.c"
		}
	}
	changes, err := source.Changes(edits)
	require.NoError(t, err)
	diff, err := Diff(t.Context(), changes)
	require.NoError(t, err)
	applied, err := Preview(t.Context(), diff, source.Read)
	require.NoError(t, err, "%s", diff)
	require.Equal(t, changes, applied)
	return string(applied[0].After)
}

func TestARewriteKeepsEveryOtherByte(t *testing.T) {
	for name, test := range map[string]struct{ before, reply, after string }{
		"CRLF": {
			before: "int f(void)\r\n{\r\n  a();\r\n}\r\n",
			reply:  "int f(void)\n{\n  b();\n  a();\n}",
			after:  "int f(void)\r\n{\r\n  b();\r\n  a();\r\n}\r\n",
		},
		"Latin-1": {
			before: "int f(void)\n{\n  a(); /* caf\xe9 */\n}\n",
			reply:  "int f(void)\n{\n  a(); /* café */\n  b(\"é\");\n}",
			after:  "int f(void)\n{\n  a(); /* caf\xe9 */\n  b(\"\xe9\");\n}\n",
		},
		"spaces for tabs": {
			before: "int f(void)\n{\n\ta();\t/* x */ \n}\n",
			reply:  "int f(void)\n{\n    if (c)\n        b();\n    a(); /* x */\n}",
			after:  "int f(void)\n{\n\tif (c)\n\t\tb();\n\ta();\t/* x */ \n}\n",
		},
		"indented on purpose": {
			before: "int f(void)\n{\n\ta();\n}\n",
			reply:  "int f(void)\n{\n\tif (c)\n\t\ta();\n}",
			after:  "int f(void)\n{\n\tif (c)\n\t\ta();\n}\n",
		},
		"spaces in a string": {
			before: "int f(void)\n{\n\ta(\"x y\");\n}\n",
			reply:  "int f(void)\n{\n\ta(\"x  y\");\n}",
			after:  "int f(void)\n{\n\ta(\"x  y\");\n}\n",
		},
		"BOM and no last line end": {
			before: "\ufeffint f(void)\n{\n\ta();\n}",
			reply:  "int f(void)\n{\n\tb();\n}\nint g;",
			after:  "\ufeffint f(void)\n{\n\tb();\n}\nint g;",
		},
	} {
		t.Run(name, func(t *testing.T) {
			source := sourceOf(test.before, Extent{"f", 1, 4})
			require.Equal(t, test.after, applyEdits(t, source, Edit{Kind: Symbol, Name: "f", New: test.reply}))
		})
	}
}

// twoArms has the same definition in both arms of an #ifdef, and an edit must hit only one of them.
var twoArms = sourceOf("#ifdef A\nint f = 1;\n#else\nint f = 1;\n#endif\n", Extent{"f", 2, 2}, Extent{"f", 4, 4})

func TestEditsUseTheLineNumbersOfTheUnchangedFile(t *testing.T) {
	require.Equal(t, "#include <b.h>\n#ifdef A\nint f = 2;\nint g;\n#else\nint f = 3;\n#endif\n", applyEdits(t, twoArms,
		Edit{Kind: Symbol, Name: "f", Line: 4, New: "int f = 3;"},
		Edit{Kind: Replace, Line: 2, Old: "  int  f = 1;", New: "int f = 2;\nint g;"},
		Edit{Kind: Insert, New: "#include <b.h>"}))
	require.Equal(t, "int g;\n", applyEdits(t, twoArms, Edit{Kind: Create, File: "new/b.h", New: "int g;"}))
}

func TestBadEditsAreRefusedPrecisely(t *testing.T) {
	const file = "src/a b.c"
	for message, edits := range map[string][]Edit{
		"at lines 2 and 4":       {{Kind: Symbol, File: file, Name: "f", New: "int f;"}},
		"at lines [2 4]":         {{Kind: Replace, File: file, Old: "int f = 1;"}},
		`did you mean "f"?`:      {{Kind: Symbol, File: file, Name: "ff"}},
		`has no line "int f = 2`: {{Kind: Replace, File: file, Old: "#else\nint f = 2;"}},
		"do not follow":          {{Kind: Replace, File: file, Old: "#else\n#endif"}},
		"has 5 lines":            {{Kind: Insert, File: file, Line: 6, New: "x"}},
		"exists already":         {{Kind: Create, File: file, New: "x"}},
		"has no file b.c":        {{Kind: Symbol, File: "b.c", Name: "f"}},
		"inside the repository":  {{Kind: Create, File: "../b.c", New: "x"}},
		"changes nothing":        {{Kind: Symbol, File: file, Name: "f", Line: 2, New: "int f = 1; "}},
		"overlap at line 2": {
			{Kind: Symbol, File: file, Name: "f", Line: 2},
			{Kind: Replace, File: file, Old: "#ifdef A\nint f = 1;"},
		},
	} {
		_, err := twoArms.Changes(edits)
		require.ErrorAs(t, err, new(*Refusal))
		require.ErrorContains(t, err, message)
	}
}
