package mail

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// subjectsTime bounds the walk for a file that seldom changes, which takes minutes in Linux.
	subjectsTime = 10 * time.Second
	// maxCitations bounds the ids that are looked up, since each may walk the whole history.
	maxCitations = 20
	// A commit that adds importSize files is taken to import code from elsewhere.
	importSize = 100
)

var (
	commitID      = regexp.MustCompile(`\b[0-9a-f]{7,64}\b`)
	importSubject = regexp.MustCompile(
		`(?i)(^|: )(import(ed)? |initial (import|commit|revision|check-?in)|new upstream )`)
)

// Subjects returns the subjects of up to 20 commits that changed the files, newest first, from
// commit back, leaving out imports. On a long history it returns those that it found in ten seconds.
func Subjects(ctx context.Context, repo *git.Repo, commit string, files []string) ([]string, error) {
	logCtx, cancel := context.WithTimeout(ctx, subjectsTime)
	defer cancel()
	args := []string{"--no-merges", "--max-count=20", "--format=%s", "--end-of-options", commit, "--"}
	out, err := gitLog(logCtx, repo, append(args, files...)...)
	outOfTime := logCtx.Err() != nil && ctx.Err() == nil
	if err != nil && !outOfTime {
		return nil, err
	}
	var subjects []string
	for line := range strings.Lines(out) {
		if !importSubject.MatchString(line) {
			subjects = append(subjects, text.Line(line, maxField))
		}
	}
	return subjects, nil
}

// Cited returns the commits that words name by id, in that order, if they are commit or its ancestors.
func Cited(ctx context.Context, repo *git.Repo, commit, words string) ([]runs.Commit, error) {
	var cited []runs.Commit
	var tried []string
	for _, prefix := range commitID.FindAllString(strings.ToLower(words), -1) {
		if slices.Contains(tried, prefix) || len(tried) == maxCitations {
			continue
		}
		tried = append(tried, prefix)
		ancestor, err := findAncestor(ctx, repo, commit, prefix)
		if err != nil {
			return nil, err
		}
		if ancestor != nil && !slices.Contains(cited, *ancestor) {
			cited = append(cited, *ancestor)
		}
	}
	return cited, nil
}

// findAncestor returns the commit whose id begins with prefix, or nil unless that is commit or one of its ancestors.
func findAncestor(ctx context.Context, repo *git.Repo, commit, prefix string) (*runs.Commit, error) {
	id, _, err := repo.Find(ctx, prefix)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(id, prefix) { // unknown, or the name of a branch
		return nil, nil
	}
	_, err = repo.Output(ctx, "merge-base", "--is-ancestor", id, commit)
	if answeredNo(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	subject, err := commitField(ctx, repo, id, "%s")
	if err != nil {
		return nil, err
	}
	return &runs.Commit{ID: id, Subject: subject}, nil
}

// Culprit returns the ancestor of commit that some words name, or nil if that cannot carry the blame for a bug.
// A root, a shallow clone's boundary and an import all seem to add code that is older than they are.
func Culprit(ctx context.Context, repo *git.Repo, commit, fixes string) (*runs.Commit, error) {
	prefix := commitID.FindString(strings.ToLower(fixes))
	if prefix == "" {
		return nil, nil
	}
	culprit, err := findAncestor(ctx, repo, commit, prefix)
	if err != nil {
		return nil, err
	}
	if culprit == nil || importSubject.MatchString(culprit.Subject) {
		return nil, nil
	}
	parents, err := commitField(ctx, repo, culprit.ID, "%P")
	if err != nil {
		return nil, err
	}
	if parents == "" {
		return nil, nil
	}
	newFiles, err := repo.Output(ctx, "diff-tree", "-r", "--name-only", "--no-commit-id", "--diff-filter=A",
		culprit.ID+"^", culprit.ID)
	if err != nil {
		return nil, err
	}
	if strings.Count(string(newFiles), "\n") >= importSize {
		return nil, nil
	}
	return culprit, nil
}

// fixesTag returns the value of a Fixes trailer, or nothing if there is no culprit.
func fixesTag(ctx context.Context, repo *git.Repo, commit, fixes string) (string, error) {
	culprit, err := Culprit(ctx, repo, commit, fixes)
	if culprit == nil {
		return "", err
	}
	return fmt.Sprintf(`%.12s ("%s")`, culprit.ID, culprit.Subject), nil
}

// commitField returns what git log prints for one commit in a format such as %s.
func commitField(ctx context.Context, repo *git.Repo, id, format string) (string, error) {
	out, err := gitLog(ctx, repo, "--max-count=1", "--format="+format, id, "--")
	return text.Line(out, maxField), err
}
