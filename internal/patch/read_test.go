package patch_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/patch"
)

const (
	savedSource = "int a;\n\nint b;\nint c;\n"
	savedHunk   = "@@ -1,4 +1,4 @@\n int a;\n \n-int b;\n+long b;\n int c;\n"
	savedDiff   = "diff --git a/lib/x.c b/lib/x.c\n--- a/lib/x.c\n+++ b/lib/x.c\n" + savedHunk
)

func previewSaved(t *testing.T, saved, source string) ([]patch.Change, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "fix.patch")
	require.NoError(t, os.WriteFile(file, []byte(saved), 0o600))
	diff, err := patch.Read(file)
	if err != nil {
		return nil, err
	}
	return patch.Preview(t.Context(), diff, func(path string) ([]byte, error) {
		if path != "lib/x.c" {
			return nil, fs.ErrNotExist
		}
		return []byte(source), nil
	})
}

func TestAPatchAppliesHoweverItIsSaved(t *testing.T) {
	crlf := strings.ReplaceAll(savedDiff, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	quoted := "> " + strings.NewReplacer("\n \n", "\n>\n> ", "\n", "\n> ").Replace(savedDiff)
	want := []patch.Change{{Path: "lib/x.c", Before: []byte(savedSource), After: []byte("int a;\n\nlong b;\nint c;\n")}}
	for name, saved := range map[string]string{
		"clean":              savedDiff,
		"CRLF":               crlf,
		"BOM":                "\ufeff" + savedDiff,
		"PowerShell":         wide,
		"no last newline":    strings.TrimSuffix(savedDiff, "\n"),
		"spaces trimmed":     strings.ReplaceAll(savedDiff, " \n", "\n"),
		"fenced":             "Try this:\n\n```diff\n" + savedDiff + "```\n",
		"beside a copy":      "--- lib/x.c.orig\t2024-01-01\n+++ lib/x.c\t2024-01-02\n" + savedHunk,
		"CR":                 strings.ReplaceAll(savedDiff, "\n", "\r"),
		"no-break spaces":    strings.ReplaceAll(savedDiff, " ", "\u00a0"),
		"padded headers":     strings.ReplaceAll(savedDiff, "x.c\n", "x.c  \n"),
		"quoted":             "Ada wrote:\n" + quoted + "\nLooks good.\n",
		"indented":           "Try:\r\n\r\n    " + strings.ReplaceAll(savedDiff, "\n", "\r\n    "),
		"below a quoted one": "> --- a/y.c\n> +++ b/y.c\n> @@ -1 +1 @@\n> -a\n> +b\nNo, this:\n" + savedDiff,
		"no prefix":          strings.NewReplacer("a/lib", "lib", "b/lib", "lib").Replace(savedDiff),
		"mail": "From 1 Mon Sep 17 00:00:00 2001\nSubject: [PATCH] Widen b\n\n" +
			"Why.\n---\n lib/x.c | 2 +-\n\n" + savedDiff + "-- \n2.39.0\n\n",
		"diff -u": "--- old/lib/x.c\t2024-01-01 10:00:00 +0000\n" +
			"+++ new/lib/x.c\t2024-01-01 10:01:00 +0000\n" + savedHunk,
		"coloured": "\x1b[1mdiff --git a/lib/x.c b/lib/x.c\x1b[m\n" +
			"\x1b[1m--- a/lib/x.c\x1b[m\n\x1b[1m+++ b/lib/x.c\x1b[m\n" +
			strings.ReplaceAll(savedHunk, "\n", "\x1b[m\n"),
	} {
		t.Run(name, func(t *testing.T) {
			changes, err := previewSaved(t, saved, savedSource)
			require.NoError(t, err)
			require.Equal(t, want, changes)
		})
	}
}

func TestAPatchOfACRLFFileKeepsItsLineEndings(t *testing.T) {
	changes, err := previewSaved(t, "--- a/lib/x.c\n+++ b/lib/x.c\n@@ -1 +1 @@\n-int b;\r\n+long b;\r\n", "int b;\r\n")
	require.NoError(t, err)
	require.Equal(t, "long b;\r\n", string(changes[0].After))
}

func TestAFileThatIsNoPatchIsRefused(t *testing.T) {
	for _, saved := range []string{"", savedSource, savedDiff + strings.Repeat("\n", 5<<20)} {
		_, err := previewSaved(t, saved, savedSource)
		require.True(t, fault.IsSetup(err), "%v", err)
	}
	_, err := previewSaved(t, savedDiff, "int other;\n")
	require.ErrorAs(t, err, new(*patch.Refusal))
}

func TestAMissingGitIsASetupError(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := previewSaved(t, savedDiff, savedSource)
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, "apt install git")
}
