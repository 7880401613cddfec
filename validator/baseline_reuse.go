package validator

import (
	"context"
	"errors"
	"io/fs"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// The store remembers which baselines were measured on which tree. That saves measuring again, and it keeps a
// patch from being judged on a build that has never shown the crash.

// baselineKey names a record about the session's tree and case. subject tells such records apart.
// repo is empty, so that a repository can be moved, except in the records of earlier releases.
func baselineKey[Subject config.Checking | runs.Baseline | minimiseRequest](
	s *session, repo string, subject Subject,
) (string, error) {
	pinned := s.pinned
	pinned.Repo = repo
	key, err := store.Key(struct {
		Tree    string
		Case    config.Pinned
		Subject Subject
	}{s.tree.ID, pinned, subject})
	return "baselines/" + key + ".json", err
}

func loadBaseline[Subject config.Checking | runs.Baseline](
	ctx context.Context, s *session, subject Subject,
) (runs.Baseline, error) {
	for _, repo := range []string{"", s.pinned.Repo} {
		key, err := baselineKey(s, repo, subject)
		if err != nil {
			return runs.Baseline{}, err
		}
		baseline, err := store.Read[runs.Baseline](ctx, s.blobs, key)
		if !errors.Is(err, fs.ErrNotExist) {
			return baseline, err
		}
	}
	return runs.Baseline{}, nil
}

func saveBaseline[Subject config.Checking | runs.Baseline](
	ctx context.Context, s *session, subject Subject, baseline runs.Baseline,
) error {
	key, err := baselineKey(s, "", subject)
	if err != nil {
		return err
	}
	return store.Write(ctx, s.blobs, key, baseline)
}

// ownBaseline returns a baseline if it was measured on the session's tree. One from another host, or from before
// the compiler was upgraded, is replaced by what this tree does. The minimised input is kept in either case.
func (s *session) ownBaseline(ctx context.Context, given runs.Baseline) (runs.Baseline, error) {
	small := given.Minimised
	given.Minimised = Minimised{}
	own, err := s.ownMeasurements(ctx, given)
	own.Minimised = small
	return own, err
}

func (s *session) ownMeasurements(ctx context.Context, given runs.Baseline) (runs.Baseline, error) {
	own, err := loadBaseline(ctx, s, given)
	if err != nil || own.Reproduced() {
		return own, err
	}
	if own, err = s.reproduce(ctx, given.Report, false); err != nil {
		return own, err
	}
	if !own.Reproduced() {
		return own, fault.Setup("the unpatched commit has been built again, and no longer shows the crash; "+
			"go back to the compilers and files that it was first built with. %s", own.Summary)
	}
	return own, saveBaseline(ctx, s, given, own)
}

// crashesAgain reports whether an earlier baseline still holds, since a library or a mount may have changed.
// Failed tests are never taken on trust, because they turn a check off.
func (s *session) crashesAgain(ctx context.Context, earlier runs.Baseline) (again bool, err error) {
	if !earlier.Reproduced() || earlier.Tests == runs.Failed {
		return false, nil
	}
	wanted, err := store.Load[*crash.Report](ctx, s.blobs, earlier.Report)
	if err != nil {
		return false, err
	}
	err = s.onUnpatched(ctx, func(files *buildtree.Copy) error {
		s.progress.set("reproducing the crash")
		runner := s.target.runner(files, nil)
		defer runner.close()
		runner.expect(wanted)
		// A steady crash gets one try, and a flaky one more than it usually needs.
		for range 1 + 3*(earlier.Runs-earlier.Crashes)/earlier.Crashes {
			last, err := runner.run(ctx)
			again = last.ending == crashed && crash.Same(wanted, last.report)
			if err != nil || again {
				return err
			}
		}
		return nil
	})
	return again, err
}
