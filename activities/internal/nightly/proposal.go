package nightly

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// maxMergeCandidates bounds the commits that are searched for a patch. Only those that change its files count.
const maxMergeCandidates = 500

// proposal is the best patch of a run that has ended.
type proposal struct {
	result runs.Result
	job    work.Job
	best   runs.Candidate
}

func (r *Runner) loadProposal(ctx context.Context, run string) (p proposal, err error) {
	ledger := runs.Ledger{Blobs: r.Blobs, ID: run}
	record, err := ledger.Run(ctx)
	if err != nil {
		return p, err
	}
	result, err := ledger.Result(ctx)
	if err != nil {
		return p, err
	}
	if result == nil || len(result.Candidates) == 0 {
		return p, fmt.Errorf("the run %s has no patch", run)
	}
	p.result = *result
	p.best = result.Candidates[0]
	p.job, err = store.Load[work.Job](ctx, r.Blobs, record.Job)
	return p, err
}

// withoutTests refers to the part of the patch that mends the crash.
func (p proposal) withoutTests() store.Ref { return cmp.Or(p.best.Fix, p.best.Patch) }

// changesAt returns what a stored diff does to a commit.
func (r *Runner) changesAt(ctx context.Context, repo *git.Repo, commit string, ref store.Ref) ([]patch.Change, error) {
	diff, err := r.Blobs.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return patch.Preview(ctx, diff, filesAt(ctx, repo, commit))
}

func filesAt(ctx context.Context, repo *git.Repo, commit string) func(string) ([]byte, error) {
	return func(path string) ([]byte, error) { return repo.ReadFile(ctx, commit, path) }
}

// mergedBy returns the first commit up to tip that has the proposal's fix, or nil. A maintainer may have reworded
// the commit or left out its test, so only the lines count.
func (r *Runner) mergedBy(ctx context.Context, repo *git.Repo, p proposal, tip string) (*runs.Commit, error) {
	if _, known, err := repo.Find(ctx, p.result.Commit); err != nil || !known {
		return nil, err // The branch may have been rewritten.
	}
	changes, err := r.changesAt(ctx, repo, p.result.Commit, p.withoutTests())
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	commits, err := commitsBetween(ctx, repo, p.result.Commit, tip, paths...)
	if err != nil {
		return nil, err
	}
	for _, commit := range commits[:min(len(commits), maxMergeCandidates)] {
		left, err := patch.Merge(ctx, changes, filesAt(ctx, repo, commit.ID))
		if err == nil && len(left) == 0 {
			return &commit, nil
		}
		if err != nil && !isRefusal(err) {
			return nil, err
		}
	}
	return nil, nil
}

// commitsBetween lists, oldest first, the commits that tip has and base lacks. With paths, it keeps to those.
func commitsBetween(ctx context.Context, repo *git.Repo, base, tip string, paths ...string) ([]runs.Commit, error) {
	args := []string{"log", "--reverse", "--topo-order", "--format=%H %s", base + ".." + tip, "--"}
	listing, err := repo.Output(ctx, slices.Concat(args, paths)...)
	var commits []runs.Commit
	for line := range strings.Lines(string(listing)) {
		id, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		commits = append(commits, runs.Commit{ID: id, Subject: subject})
	}
	return commits, err
}

// diffAt returns the proposal as a diff against tip, and whether it had to be rebased.
// The error is a *patch.Refusal if it cannot be.
func (r *Runner) diffAt(ctx context.Context, repo *git.Repo, p proposal, tip string) (_ []byte, rebased bool, _ error) {
	_, err := r.changesAt(ctx, repo, tip, p.best.Patch)
	if err == nil {
		diff, err := r.Blobs.Get(ctx, p.best.Patch)
		return diff, false, err
	}
	if !isRefusal(err) {
		return nil, false, err
	}
	changes, err := r.changesAt(ctx, repo, p.result.Commit, p.best.Patch)
	if err != nil {
		return nil, false, err
	}
	carried, err := patch.Merge(ctx, changes, filesAt(ctx, repo, tip))
	if err != nil {
		return nil, false, err
	}
	diff, err := patch.Diff(ctx, carried)
	return diff, true, err
}

func isRefusal(err error) bool { return errors.As(err, new(*patch.Refusal)) }

// withDiff gives a patch's mail another diff, against another commit.
func withDiff(mail, diff []byte, commit string) []byte {
	message, _, _ := bytes.Cut(mail, []byte("\n---\n"))
	return fmt.Appendf(nil, "%s\n---\nRebased onto %.12s, and checked again there.\n\n%s\nbase-commit: %s\n",
		message, commit, diff, commit)
}
