package eval

import (
	"bytes"
	"context"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Study finds what a fix changes at the commit before it, and which earlier commits its message cites.
func Study(
	ctx context.Context, repo *git.Repo, commit string, diff []byte, message string,
) (fix KnownFix, applies bool, err error) {
	edits, applies, err := score.Locate(ctx, repo, commit, diff)
	if err != nil {
		return fix, false, err
	}
	cited, err := mail.Cited(ctx, repo, commit, message)
	if err != nil {
		return fix, false, err
	}
	fix = KnownFix{Fix: score.Fix{Edits: edits.Code()}, Message: message, Diff: text.Decode(score.WithoutMessage(diff))}
	for _, earlier := range cited {
		fix.Commits = append(fix.Commits, earlier.ID)
	}
	return fix, applies, nil
}

var changedLine = regexp.MustCompile(`(?m)^[+-][^+\r\n-][^\r\n]*\w[^\r\n]*`)

// HoldsFix reports whether a file is a copy of a diff in any wrapping: it has every changed line, with its sign.
func HoldsFix(content, diff []byte) bool {
	// Before the first hunk, a dash starts an item of a list and not a removed line.
	_, hunks, _ := strings.Cut(string(diff), "\n@@ -")
	lines := changedLine.FindAllString(hunks, -1)
	for _, line := range lines {
		if !bytes.Contains(content, []byte("\n"+line)) {
			return false
		}
	}
	return len(lines) > 0
}
