package mail

import (
	"context"
	"fmt"
	"strings"

	"github.com/code-researcher/code-researcher/internal/git"
)

// Picked writes the mail of a cherry-picked commit, which keeps its author and its message.
// Of the draft it uses only Commit, Diff and Checked.
func Picked(ctx context.Context, repo *git.Repo, picked string, d Draft) ([]byte, error) {
	original, err := gitLog(ctx, repo, "--max-count=1", "--no-notes", "--pretty=email", picked, "--")
	if err != nil {
		return nil, err
	}
	_, stat, err := summarize(ctx, repo, d.Diff)
	if err != nil {
		return nil, err
	}
	message := fmt.Sprintf("%s\n\n(cherry picked from commit %s)\n", strings.TrimRight(original, "\n"), picked)
	return d.withDiff(message, []string{prose(d.Checked)}, stat), nil
}
