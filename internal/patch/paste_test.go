package patch_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/patch"
)

const (
	pastedSource = "int f(int n)\n{\n\tif (n) {\n\t\tn++; \n\t}\n\n\treturn n;\n}\n"
	pastedHeader = "diff --git a/lib/x.c b/lib/x.c\nindex 1234567..89abcde 100644\n--- a/lib/x.c\n+++ b/lib/x.c\n"
	pastedHunk   = " {\n \tif (n) {\n \t\tn++; \n+\t\tif (n > 9)\n+\t\t\tputs(\"big\");\n \t}\n \n-\treturn n;\n" +
		"+\treturn n + 1;\n }\n"
	pastedRange  = "@@ -2,7 +2,9 @@\n"
	pastedResult = "int f(int n)\n{\n\tif (n) {\n\t\tn++; \n\t\tif (n > 9)\n\t\t\tputs(\"big\");\n\t}\n\n" +
		"\treturn n + 1;\n}\n"
)

// applyPasted returns the patched file, once it has seen that Preview and Apply agree.
func applyPasted(t *testing.T, pasted, source string) (string, error) {
	t.Helper()
	changes, previewErr := previewSaved(t, pasted, source)
	diff, err := patch.Clean("the patch", []byte(pasted))
	require.NoError(t, err)
	dir := t.TempDir()
	file := filepath.Join(dir, "lib", "x.c")
	require.NoError(t, os.Mkdir(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte(source), 0o600))
	if err := patch.Apply(t.Context(), dir, diff); err != nil {
		require.ErrorAs(t, previewErr, new(*patch.Refusal))
		return "", previewErr
	}
	require.NoError(t, previewErr)
	after, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, string(after), string(changes[0].After))
	return string(after), nil
}

func TestAPatchFromAWebPageApplies(t *testing.T) {
	const stop = "       " // from a marker to the first tab stop
	inHunk := func(pairs ...string) string {
		return pastedHeader + pastedRange + strings.NewReplacer(pairs...).Replace("\n" + pastedHunk)[1:]
	}
	whole := pastedHeader + pastedRange + pastedHunk
	for name, pasted := range map[string]string{
		"no-break spaces":        inHunk(" ", "\u00a0"),
		"no-break markers":       inHunk("\n ", "\n\u00a0"),
		"no-break indents":       inHunk("\t", "\u00a0 \u00a0 "),
		"narrow spaces":          inHunk(" (", "\u202f("),
		"tabs to four spaces":    inHunk("\t", "    "),
		"tabs to tab stops":      inHunk(" \t", " "+stop, "+\t", "+"+stop, "-\t", "-"+stop, "\t", " "+stop),
		"spaces added":           strings.ReplaceAll(whole, "\n", "  \n"),
		"no-break spaces added":  strings.ReplaceAll(whole, "\n", "\u00a0\n"),
		"spaces stripped":        strings.ReplaceAll(whole, " \n", "\n"),
		"markers stripped":       inHunk("\n ", "\n"),
		"zero width before":      "\u200b" + strings.ReplaceAll(whole, "\n", "\n\u200b"),
		"zero width within":      strings.NewReplacer("(", "(\u200b", "/", "/\u200b").Replace(whole),
		"at another line":        strings.Replace(inHunk(" ", "\u00a0"), "-2,7 +2,9", "-40,7 +40,9", 1),
		"before a mail's ending": inHunk("\t", "    ") + "-- \n2.39.0\n",
	} {
		t.Run(name, func(t *testing.T) {
			after, err := applyPasted(t, pasted, pastedSource)
			require.NoError(t, err)
			require.Equal(t, pastedResult, after)
		})
	}
}

func TestAPatchFromAWebPageGetsItsReturnsBack(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n")
	after, err := applyPasted(t, pastedHeader+pastedRange+pastedHunk, crlf.Replace(pastedSource))
	require.NoError(t, err)
	require.Equal(t, crlf.Replace(pastedResult), after)
}

func TestDamageThatCannotBeUndoneIsNamed(t *testing.T) {
	with := func(pairs ...string) string {
		return strings.NewReplacer(pairs...).Replace(pastedHeader + pastedRange + pastedHunk)
	}
	for pasted, want := range map[string]string{
		with("n > 9", "n\u00a0> 9"):              "line 9 of the patch has a no-break space",
		with("n > 9", "n\u200b > 9"):             "line 9 of the patch has an invisible",
		with("\t", "\u00a0 ", "big", "b\u00a0g"): "line 10 of the patch has a no-break space",
		with(" (n)", "\u00a0(n)", "n++", "n--"):  "line 7 of the patch has a no-break space",
		with("\t", ""):                           "line 7 of the patch differs from line 3",
	} {
		_, err := applyPasted(t, pasted, pastedSource)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "web page")
	}
}

func TestANoBreakSpaceThatIsMeantStays(t *testing.T) {
	const (
		source = "/*\n * One.\n */\nchar *a = \"1\u00a0km\";\n\tint b;\n"
		header = "--- a/lib/x.c\n+++ b/lib/x.c\n"
		added  = "+ * 2\u00a0km.\n  */\n char *a = \"1\u00a0km\";\n+char *c = \"3\u00a0km\";\n \tint b;\n"
	)
	after, err := applyPasted(t, header+"@@ -2,4 +2,6 @@\n  * One.\n"+added, source)
	require.NoError(t, err)
	require.Equal(t, 3, strings.Count(after, "\u00a0km"))

	lostTabs := header + "@@ -4,2 +4,2 @@\n-char *a = \"1\u00a0km\";\n+char a[] = \"1\u00a0km\";\n     int b;\n"
	after, err = applyPasted(t, lostTabs, source)
	require.NoError(t, err)
	require.Equal(t, strings.Replace(source, "*a", "a[]", 1), after)

	dir := t.TempDir()
	data := "--- /dev/null\n+++ b/input.dat\n@@ -0,0 +1 @@\n+1\u00a0km\n"
	require.NoError(t, patch.Apply(t.Context(), dir, []byte(data)))
	created, err := os.ReadFile(filepath.Join(dir, "input.dat"))
	require.NoError(t, err)
	require.Equal(t, "1\u00a0km\n", string(created))
}
