package nightly

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator"
)

// maxCoverTrials bounds the open patches that are tried on one crash, since each trial is a whole validation.
const maxCoverTrials = 3

// trial is a crash at tonight's commit, on which patches can be judged.
type trial struct {
	commit    string
	repo      *git.Repo
	validator *validator.Validator
	baseline  runs.Baseline
}

func (f *follower) reproduce(ctx context.Context, c config.Pinned, settings config.Checking) (t trial, err error) {
	t.commit = c.Commit
	if t.repo, err = f.Repository(ctx, c); err != nil {
		return t, err
	}
	if t.validator, err = f.Validator(ctx, c, settings); err != nil {
		return t, err
	}
	t.baseline, err = t.validator.Reproduce(ctx)
	return t, err
}

// try judges a proposal. It returns the diff if that had to be rebased, and what speaks against it, if anything does.
func (f *follower) try(ctx context.Context, t trial, p proposal) (rebased store.Ref, objection string, err error) {
	diff, isRebased, err := f.diffAt(ctx, t.repo, p, t.commit)
	if isRefusal(err) {
		return "", err.Error() + ".", nil
	}
	if err != nil {
		return "", "", err
	}
	judgement, err := t.validator.Judge(ctx, t.baseline, diff)
	if err != nil || judgement.Verdict != runs.Accepted {
		return "", text.Line(judgement.Summary, maxProblem), err
	}
	if isRebased {
		rebased, err = f.Blobs.Put(ctx, diff)
	}
	return rebased, "", err
}

// caseOf returns tonight's case with a bug's inputs, which it takes from the store, since any host may be asked.
func (f *follower) caseOf(ctx context.Context, bug backlog.Group, inputs []backlog.Input) (config.Pinned, error) {
	if len(inputs) == 0 {
		inputs = []backlog.Input{bug.Lead} // The files have been taken away.
	}
	pinned := *f.found.Program
	pinned.Files = map[string]config.File{}
	maps.Copy(pinned.Files, f.found.Program.Files)
	for _, input := range inputs {
		addInput(&pinned, input.Path, input.Content)
	}
	var err error
	pinned.Reported, err = store.Save(ctx, f.Blobs, bug.Report)
	return pinned, err
}

// cover tries the open patches of other crashes on one that would otherwise be paid for tonight.
func (f *follower) cover(ctx context.Context, seen backlog.Sighting) error {
	entry := f.entries[seen.ID]
	entry.SetFate(f.fates[seen.ID])
	standing := f.plan.Policy.Judge(seen, entry, f.night.Started)
	if !standing.State.Due() || standing.State == backlog.Requested {
		return nil
	}
	bug, _ := f.groups.Find(seen.ID)
	proposals := f.proposalsNear(ctx, bug.Report, entry)
	if len(proposals) == 0 {
		return nil
	}
	return f.lookInto(ctx, "2", seen.ID, seen.Title, func() (none backlog.Fate, err error) {
		atTip, err := f.caseOf(ctx, bug, f.groups.Inputs(bug.ID, f.found.Files))
		if err != nil {
			return none, err
		}
		t, err := f.reproduce(ctx, atTip, f.plan.Settings.Checking)
		if err != nil || !t.baseline.Reproduced() {
			return none, err
		}
		for _, p := range proposals {
			rebased, objection, err := f.try(ctx, t, p)
			if err != nil {
				return none, err
			}
			if objection == "" {
				return backlog.Fate{
					State: backlog.Proposed, Run: p.result.Run, Commit: t.commit, Rebased: rebased, Since: time.Now(),
					Note: fmt.Sprintf("The open patch for %q ends this crash too.", p.result.Title),
				}, nil
			}
		}
		return none, nil
	})
}

// proposalsNear returns some open patches that change a file of a crash's stacks, but none dismissed for it.
// Those that name one of its functions come first.
func (f *follower) proposalsNear(ctx context.Context, report *crash.Report, entry backlog.Entry) []proposal {
	var inFunction, inFile []proposal
	for _, run := range f.openRuns() {
		if entry.HasDismissed(run) || run == entry.Fate.Run {
			continue
		}
		p, err := f.proposalOf(ctx, run)
		if err != nil {
			continue // Its own recheck reports that.
		}
		var frames []crash.Frame
		for _, stack := range report.Stacks {
			frames = append(frames, stack.Frames...)
		}
		frames = slices.DeleteFunc(frames, func(frame crash.Frame) bool {
			return frame.Runtime || !strings.Contains(p.best.Diff, "/"+path.Base(frame.File)+"\n")
		})
		namesFunction := func(frame crash.Frame) bool { return strings.Contains(p.best.Diff, frame.Function) }
		if slices.ContainsFunc(frames, namesFunction) {
			inFunction = append(inFunction, p)
		} else if len(frames) > 0 {
			inFile = append(inFile, p)
		}
	}
	near := slices.Concat(inFunction, inFile)
	return near[:min(len(near), maxCoverTrials)]
}

func (f *follower) openRuns() []string {
	var open []string
	for _, fate := range f.fates {
		if fate.State == backlog.Proposed {
			open = append(open, fate.Run)
		}
	}
	slices.Sort(open)
	return slices.Compact(open)
}

// proposalOf reads each run once, however many crashes its patch is held against.
func (f *follower) proposalOf(ctx context.Context, run string) (proposal, error) {
	if p, ok := f.proposals[run]; ok {
		return p, nil
	}
	p, err := f.loadProposal(ctx, run)
	if err == nil {
		f.proposals[run] = p
	}
	return p, err
}
