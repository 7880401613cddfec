package patch

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/input"
)

var (
	hasDiff    = regexp.MustCompile(`(?m)^(@@ -\d|diff --git )`)
	fileHeader = regexp.MustCompile(`(?m)^--- ([^\t\n]+).*\n\+\+\+ ([^\t\n]+).*\n@@ `)
	gitHeader  = regexp.MustCompile(`(?m)^diff --git (\S+) (\S+)$`)
	colour     = regexp.MustCompile(`\x1b\[[\d;]*m`)
	// margin finds what stands before each line of the first diff: a mail's quotes, an indent, or nothing.
	margin = regexp.MustCompile(`(?m)^([> \t]*)--- .*\n[> \t]*\+\+\+ `)
	// paddedHeader is a file's header with spaces after it, as a terminal leaves them.
	paddedHeader = regexp.MustCompile(`(?m)^(--- .*?) *\n(\+\+\+ .*?) *\n@@ `)
)

// A hunk may hold any bytes, so each kind of damage is undone only if a diff's headers show it.
var damages = []struct {
	sign *regexp.Regexp
	undo func([]byte) []byte
}{
	{regexp.MustCompile(`(?m)^(\x1b\[[\d;]*m)+(\+\+\+ |@@ -)`), withoutColour},
	{regexp.MustCompile(`(?m)^[> \t]*@@\x{a0}-\d`), replacing("\u00a0", " ")},
	{regexp.MustCompile(`\r\+\+\+ [^\r\n]*\r@@ `), replacing("\r", "\n")},
	{margin, withoutMargin},
	{regexp.MustCompile(`(?m)^\+\+\+ .*\r\n@@ `), replacing("\r\n", "\n")},
	{paddedHeader, withoutPadding},
}

// Read reads a file, or standard input for "-", and cleans it.
func Read(path string) ([]byte, error) {
	saved, err := input.Patch.Read(path)
	if err != nil {
		return nil, err
	}
	return Clean(input.Name(path), saved)
}

// Clean takes a diff, or a mail that holds one, and undoes what editors, terminals and mailers do to it.
func Clean(name string, diff []byte) ([]byte, error) {
	if err := input.Patch.Check(name, int64(len(diff))); err != nil {
		return nil, err
	}
	for _, damage := range damages {
		if damage.sign.Match(diff) {
			diff = damage.undo(diff)
		}
	}
	if !hasDiff.MatchString(plainSpaces(string(diff))) {
		return nil, fault.Setup("%s holds no unified diff; make one with `git diff` or `git format-patch`", name)
	}
	if !bytes.HasSuffix(diff, []byte("\n")) {
		diff = append(diff, '\n')
	}
	return withPrefixes(diff), nil
}

func replacing(wrong, right string) func([]byte) []byte {
	return func(diff []byte) []byte { return bytes.ReplaceAll(diff, []byte(wrong), []byte(right)) }
}

func withoutColour(diff []byte) []byte { return colour.ReplaceAll(diff, nil) }

func withoutPadding(diff []byte) []byte { return paddedHeader.ReplaceAll(diff, []byte("$1\n$2\n@@ ")) }

// withoutMargin keeps only the lines of a quoted or indented diff.
// A diff with no margin outranks any that its message quotes.
func withoutMargin(diff []byte) []byte {
	if hasDiff.MatchString(plainSpaces(string(diff))) {
		return diff
	}
	prefix := margin.FindSubmatch(diff)[1]
	var bare []byte
	for line := range bytes.Lines(diff) {
		if rest, found := bytes.CutPrefix(line, prefix); found {
			bare = append(bare, rest...)
		} else if bytes.Equal(bytes.TrimSpace(line), bytes.TrimSpace(prefix)) {
			bare = append(bare, '\n') // an empty line of context, trimmed
		}
	}
	return bare
}

// withPrefixes adds a/ and b/ to a diff that lacks them, as git's diff.noprefix and `diff -u x.c.orig x.c` make.
func withPrefixes(diff []byte) []byte {
	if !lacksPrefixes(diff) {
		return diff
	}
	diff = gitHeader.ReplaceAll(diff, []byte("diff --git a/$1 b/$2"))
	return fileHeader.ReplaceAllFunc(diff, func(header []byte) []byte {
		names := fileHeader.FindSubmatch(header)
		return fmt.Appendf(nil, "--- %s\n+++ %s\n@@ ", addPrefix("a/", names[1]), addPrefix("b/", names[2]))
	})
}

func lacksPrefixes(diff []byte) bool {
	for _, names := range fileHeader.FindAllSubmatch(diff, -1) {
		before := strings.TrimSuffix(string(names[1]), ".orig")
		after := string(names[2])
		if before == after && !strings.HasPrefix(after, "a/") && !strings.HasPrefix(after, "b/") {
			return true
		}
	}
	return false
}

func addPrefix(prefix string, name []byte) string {
	if name[0] == '/' { // such as /dev/null
		return string(name)
	}
	return prefix + strings.TrimPrefix(strings.TrimSuffix(string(name), ".orig"), "./")
}
