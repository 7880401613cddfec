package bisect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/text"
)

const maxSubject = 100

// LaterChange says how the default branch has changed a crash's code since a commit, or nothing if it has not.
// It builds nothing and fetches nothing. The report must have been localized.
func LaterChange(ctx context.Context, repo *git.Repo, commit string, report *crash.Report) (string, error) {
	branches, err := repo.DefaultBranches(ctx)
	if err != nil {
		return "", err
	}
	for _, branch := range branches {
		w := weigher{repo: repo, question: Question{Commit: commit, FixedIn: branch.Commit}, places: placesOf(report)}
		files, functions := w.touches(ctx)
		what := "code"
		suspects := functions
		if len(functions) == 0 {
			what = "files"
			suspects = files
		}
		if len(suspects) == 0 {
			continue
		}
		first := suspects.strongest()
		_, subject, err := repo.Summary(ctx, first)
		where := fmt.Sprintf("%.12s (%q)", first, text.Line(text.Decode([]byte(subject)), maxSubject))
		if len(suspects) > 1 {
			where += " and " + text.Count(len(suspects)-1, "other commit")
		}
		return fmt.Sprintf("%s has since changed the crashing %s, in %s. "+
			"Use --onto %[1]s to try the crash there before a model is paid.", branch.Name, what, where), err
	}
	return "", nil
}

func (c clue) strongest() string {
	return slices.MaxFunc(slices.Sorted(maps.Keys(c)), func(a, b string) int { return cmp.Compare(c[a], c[b]) })
}
