package mail

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// subjectsTime bounds the walk for a file that seldom changes, which takes minutes in Linux.
	subjectsTime = 10 * time.Second
	// maxCitations bounds the ids that are looked up, since each may walk the whole history.
	maxCitations = 20
	// importSize is more new files than one change of a project's own brings.
	importSize = 100
)

var (
	commitID      = regexp.MustCompile(`\b[0-9a-f]{7,64}\b`)
	importSubject = regexp.MustCompile(`(?i)(^|: )(import(ed)? |initial (import|commit|revision|check-?in)|new upstream )`)
)

// Subjects returns the subjects of up to 20 commits that changed the files, newest first, from
// commit back, leaving out imports. On a long history it returns those that it found in ten seconds.
func Subjects(ctx context.Context, repo *git.Repo, commit string, files []string) ([]string, error) {
	bounded, cancel := context.WithTimeout(ctx, subjectsTime)
	defer cancel()
	out, err := repo.Output(bounded, append([]string{
		"log", "--no-show-signature", "--encoding=UTF-8", "--no-merges", "--max-count=20", "--format=%s",
		"--end-of-options", commit, "--",
	}, files...)...)
	if err != nil && (bounded.Err() == nil || ctx.Err() != nil) {
		return nil, err
	}
	var subjects []string
	for line := range strings.Lines(text.Decode(out)) {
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
		found, ok, err := ancestor(ctx, repo, commit, prefix)
		if err != nil {
			return nil, err
		}
		if ok && !slices.Contains(cited, found) {
			cited = append(cited, found)
		}
	}
	return cited, nil
}

func ancestor(ctx context.Context, repo *git.Repo, commit, prefix string) (found runs.Commit, ok bool, err error) {
	id, err := repo.Resolve(ctx, prefix)
	if err != nil && !fault.IsSetup(err) {
		return found, false, err
	}
	if !strings.HasPrefix(id, prefix) { // unknown, or the name of a branch
		return found, false, nil
	}
	_, err = repo.Output(ctx, "merge-base", "--is-ancestor", id, commit)
	if saidNo(err) {
		return found, false, nil
	} else if err != nil {
		return found, false, err
	}
	subject, err := field(ctx, repo, id, "%s")
	return runs.Commit{ID: id, Subject: subject}, err == nil, err
}

// fixesTag returns the value of a Fixes trailer, or nothing if the named commit cannot carry the blame.
// A root, a shallow clone's boundary and an import all seem to add code that is older than they are.
func fixesTag(ctx context.Context, repo *git.Repo, commit, named string) (string, error) {
	cited, err := Cited(ctx, repo, commit, commitID.FindString(strings.ToLower(named)))
	if err != nil || len(cited) == 0 || importSubject.MatchString(cited[0].Subject) {
		return "", err
	}
	id := cited[0].ID
	if parents, err := field(ctx, repo, id, "%P"); err != nil || parents == "" {
		return "", err
	}
	added, err := repo.Output(ctx, "diff-tree", "-r", "--name-only", "--no-commit-id", "--diff-filter=A", id+"^", id)
	if err != nil || strings.Count(string(added), "\n") >= importSize {
		return "", err
	}
	return fmt.Sprintf(`%.12s ("%s")`, id, cited[0].Subject), nil
}

func field(ctx context.Context, repo *git.Repo, id, format string) (string, error) {
	out, err := repo.Output(ctx, "log", "--no-show-signature", "--encoding=UTF-8", "--max-count=1", "--format="+format, id, "--")
	return text.Line(text.Decode(out), maxField), err
}

// saidNo tells git's answer to a question from its failure to answer.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}
