package eval

import (
	"context"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Study finds what a fix changes at the commit before it, and which earlier commits its message cites.
func Study(ctx context.Context, repo *git.Repo, commit string, diff []byte, message string) (fix KnownFix, applies bool, err error) {
	edits, applies, err := score.Locate(ctx, repo, commit, diff)
	if err != nil {
		return fix, false, err
	}
	fix = KnownFix{Fix: score.Fix{Edits: edits.Code()}, Message: message, Diff: text.Decode(score.WithoutMessage(diff))}
	cited, err := mail.Cited(ctx, repo, commit, message)
	for _, earlier := range cited {
		fix.Commits = append(fix.Commits, earlier.ID)
	}
	return fix, applies, err
}

var changedLine = regexp.MustCompile(`(?m)^[+-][^+\r\n-][^\r\n]*\w[^\r\n]*`)

// HoldsFix reports whether a file is a copy of a diff in any wrapping: it has every changed line, with its sign.
func HoldsFix(content, diff []byte) bool {
	lines, held := changedLine.FindAllString(string(diff[len(headerOf(diff)):]), -1), string(content)
	for _, line := range lines {
		if !strings.Contains(held, "\n"+line) {
			return false
		}
	}
	return len(lines) > 0
}

// headerOf returns all that comes before the first hunk, where a dash starts a list's item and no change.
func headerOf(diff []byte) string {
	header, _, _ := strings.Cut(string(diff), "\n@@ -")
	return header
}
