package nightly

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// mayBeTwoBugs reports whether a crash's last run may have failed only because its inputs show different bugs.
func (f *follower) mayBeTwoBugs(e backlog.Entry, bug backlog.Group) bool {
	last := lastTry(e)
	hasFailed := last.Outcome == runs.OutcomeNoPatch && last.Run != bug.Examined
	return hasFailed && !bug.Gone && len(f.groups.Inputs(bug.ID, f.found.Files)) > 1
}

// split tries a run's best patch that still crashed on each of a bug's inputs. If it cures only some, the bug becomes
// two. That patch may also just be too narrow, so it is not proposed, and each part gets a run of its own.
func (f *follower) split(ctx context.Context, bug backlog.Group, run string) (fate backlog.Fate, err error) {
	cured, left, err := f.sortInputs(ctx, bug, run)
	if err != nil {
		return fate, err
	}
	var apart []backlog.Input
	if len(cured) > 0 && len(left) > 0 {
		apart = left
		if slices.ContainsFunc(left, func(input backlog.Input) bool { return input.Content == bug.Lead.Content }) {
			apart = cured
		}
		fate = backlog.Fate{State: backlog.Split, Since: time.Now()}
		fate.Note = fmt.Sprintf("A patch cured %d of its inputs and left %d, so they now count as two crashes.",
			len(cured), len(left))
	}
	f.groups.Split(bug.ID, run, apart, f.crashID)
	return fate, f.backlog.SaveGroups(ctx, f.groups)
}

// sortInputs returns nothing for a run with no patch that built and still crashed.
func (f *follower) sortInputs(
	ctx context.Context, bug backlog.Group, run string,
) (cured, left []backlog.Input, err error) {
	result, err := f.resultOf(ctx, run)
	if err != nil || result == nil {
		return nil, nil, err
	}
	best := slices.IndexFunc(result.Candidates, func(c runs.Candidate) bool { return c.Verdict == runs.StillCrashes })
	if best < 0 {
		return nil, nil, nil
	}
	diff, err := f.Blobs.Get(ctx, result.Candidates[best].Patch)
	if err != nil {
		return nil, nil, err
	}
	for _, input := range f.groups.Inputs(bug.ID, f.found.Files) {
		verdict, err := f.judgeOn(ctx, bug, input, diff)
		if err != nil {
			return nil, nil, err
		}
		switch verdict {
		case runs.Accepted:
			cured = append(cured, input)
		case runs.StillCrashes:
			left = append(left, input)
		case runs.DoesNotApply, runs.BuildFails:
			return nil, nil, nil
		}
	}
	return cured, left, nil
}

// judgeOn judges a patch by one input alone, with none of the checks that go beyond the reproducer.
func (f *follower) judgeOn(
	ctx context.Context, bug backlog.Group, input backlog.Input, diff []byte,
) (runs.Verdict, error) {
	alone, err := f.caseOf(ctx, bug, []backlog.Input{input})
	if err != nil {
		return "", err
	}
	settings := f.plan.Settings.Checking
	settings.Profile = "paper"
	t, err := f.reproduce(ctx, alone, settings)
	if err != nil {
		return "", err
	}
	judgement, err := t.validator.Judge(ctx, t.baseline, diff)
	return judgement.Verdict, err
}
