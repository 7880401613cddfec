package runs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Rank counts each accepted candidate's agreement, and puts the best candidate first. In order of
// weight: the verdict, few concerns, the review, agreement, the checks passed, a short diff.
func Rank(candidates []Candidate) {
	for i, candidate := range candidates {
		candidates[i].Agreeing = 0
		for _, other := range candidates {
			if candidate.Verdict == Accepted && other.Verdict == Accepted &&
				other.Trajectory != candidate.Trajectory && overlap(candidate.Diff, other.Diff) {
				candidates[i].Agreeing++
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b Candidate) int { return slices.Compare(demerits(a), demerits(b)) })
}

func demerits(c Candidate) []int {
	// A patch that nobody reviewed comes after an accurate one, and before any that a review faulted.
	grades := []Grade{Accurate, "", Incomplete, Overspecialised, Incorrect}
	passed := 0
	for _, check := range c.Checks {
		if check.Status == Passed {
			passed++
		}
	}
	verdict := -slices.Index([]Verdict{Unverified, Accepted}, c.Verdict)
	if c.Verdict == "" {
		verdict++
	}
	return []int{verdict, len(c.Concerns), slices.Index(grades, cmp.Or(c.Review, &Review{}).Grade), -c.Agreeing, -passed, len(c.Diff)}
}

// overlap reports whether two diffs change lines of one file within a hunk's context of each other.
func overlap(a, b string) bool {
	first, _, _ := gitdiff.Parse(strings.NewReader(a)) // a diff that cannot be read agrees with none
	second, _, _ := gitdiff.Parse(strings.NewReader(b))
	for _, f := range first {
		for _, g := range second {
			if f.OldName == g.OldName && f.NewName == g.NewName && hunksMeet(f.TextFragments, g.TextFragments) {
				return true
			}
		}
	}
	return false
}

func hunksMeet(first, second []*gitdiff.TextFragment) bool {
	return slices.ContainsFunc(first, func(a *gitdiff.TextFragment) bool {
		return slices.ContainsFunc(second, func(b *gitdiff.TextFragment) bool {
			return a.OldPosition <= b.OldPosition+b.OldLines && b.OldPosition <= a.OldPosition+a.OldLines
		})
	})
}
