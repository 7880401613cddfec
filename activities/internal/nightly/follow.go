package nightly

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// fatesFolder holds, among a night's records, what the night has found out about each crash of the backlog.
const fatesFolder = "fates"

// finding is a crash's fate, or else why that could not be found out.
type finding struct {
	Crash   string           `json:"crash"`
	Title   string           `json:"title"`
	Fate    backlog.Fate     `json:"fate"`
	Problem *backlog.Problem `json:"problem,omitempty"`
}

// follower finds out what has become of the backlog at tonight's commit. It may work on any host, so it leaves
// the backlog to the ranking.
type follower struct {
	*Runner
	found    survey
	groups   *backlog.Groups
	entries  map[string]backlog.Entry
	deadline time.Time
	// fates holds each crash's latest, and looked counts those that were looked into.
	fates  map[string]backlog.Fate
	looked int
	// proposals holds the runs that have been read, by their ids.
	proposals map[string]proposal
}

// FollowPatches closes the crashes that have gone, reopens those that have come back, judges the open patches
// again, tries them on the crashes that have none, and splits a crash that is two bugs.
// It takes up to half of the time that is left.
func (r *Runner) FollowPatches(ctx context.Context) (looked int, err error) {
	f := &follower{Runner: r, fates: map[string]backlog.Fate{}, proposals: map[string]proposal{}}
	f.deadline = time.Now().Add(time.Until(r.night.Deadline) / 2)
	if f.found, err = store.Read[survey](ctx, r.Blobs, r.records.Key(surveyKey)); err != nil {
		return 0, err
	}
	if f.groups, err = r.backlog.Groups(ctx); err != nil {
		return 0, err
	}
	if f.entries, err = r.backlog.Entries(ctx); err != nil {
		return 0, err
	}
	for _, id := range slices.Sorted(maps.Keys(f.entries)) {
		f.fates[id] = f.entries[id].CurrentFate()
		if err := f.follow(ctx, f.entries[id]); err != nil {
			return f.looked, err
		}
	}
	for _, seen := range f.groups.Sightings(f.found.Files) {
		if err := f.cover(ctx, seen); err != nil {
			return f.looked, err
		}
	}
	return f.looked, nil
}

// lookInto stores what look finds out about a crash, unless an earlier attempt has or the time is up.
// A fault that lies in that one crash is a problem for the digest.
func (f *follower) lookInto(ctx context.Context, name, id, title string, look func() (backlog.Fate, error)) error {
	if time.Now().After(f.deadline) {
		return nil
	}
	f.looked++
	found, err := store.Once(ctx, f.Blobs, f.records.Key(fatesFolder+"/"+id+"-"+name), func() (finding, error) {
		f.announce(ctx, "0-track-"+id+name, "%s  %-14s  %s", id, "rechecking", title)
		fate, err := look()
		_, isOutage := fault.AsOutage(err)
		if err != nil && !isOutage && !fault.IsPause(err) && ctx.Err() == nil {
			return finding{Crash: id, Problem: new(newProblem("rechecking the crash "+id, err))}, nil
		}
		return finding{Crash: id, Title: title, Fate: fate}, err
	})
	if found.Fate.State != "" {
		f.fates[id] = found.Fate
	}
	return err
}

// follow looks into a crash whose fate may have changed.
func (f *follower) follow(ctx context.Context, e backlog.Entry) error {
	fate := e.CurrentFate()
	bug, fromInputs := f.groups.Find(e.ID)
	look := func() (backlog.Fate, error) { return f.followKernel(ctx, fate) }
	switch {
	case !fromInputs:
		tip := f.found.Template.Keys.Commit
		isSeen := slices.ContainsFunc(f.found.Seen, func(seen backlog.Sighting) bool { return seen.ID == e.ID })
		matters := fate.State == backlog.Proposed || fate.Closed() && fate.Run != "" && isSeen
		if f.plan.Onto == "" || !f.found.AtTip || !matters || fate.Commit == tip {
			return nil
		}
	case f.found.Program == nil || bug.Commit != f.found.Program.Commit:
		return nil
	case bug.Gone && !fate.Closed():
		look = func() (backlog.Fate, error) { return f.closeProgram(ctx, fate, bug) }
	case !bug.Gone && fate.Closed():
		look = func() (backlog.Fate, error) { return cameBack(fate, bug.Commit), nil }
	case fate.State == backlog.Proposed && fate.Commit != bug.Commit:
		look = func() (backlog.Fate, error) { return f.followProgram(ctx, fate, bug) }
	case fate.State == "" && f.mayBeTwoBugs(e, bug):
		look = func() (backlog.Fate, error) { return f.split(ctx, bug, lastTry(e).Run) }
	default:
		return nil
	}
	return f.lookInto(ctx, "1", e.ID, e.Title, look)
}

func (f *follower) followProgram(ctx context.Context, fate backlog.Fate, bug backlog.Group) (backlog.Fate, error) {
	atTip, err := f.caseOf(ctx, bug, f.groups.Inputs(bug.ID, f.found.Files))
	if err != nil {
		return fate, err
	}
	return f.recheck(ctx, fate, atTip)
}

func (f *follower) closeProgram(ctx context.Context, fate backlog.Fate, bug backlog.Group) (backlog.Fate, error) {
	atTip, err := f.caseOf(ctx, bug, nil)
	if err != nil {
		return fate, err
	}
	return f.close(ctx, fate, atTip, bug.LastSeen)
}

// followKernel takes the crash's own case to the tip, where only a run of the reproducer shows whether it has gone.
func (f *follower) followKernel(ctx context.Context, fate backlog.Fate) (backlog.Fate, error) {
	p, err := f.proposalOf(ctx, fate.Run)
	if err != nil {
		return fate, err
	}
	atTip := p.job.Case
	atTip.Repo = f.found.Template.Keys.Repo
	atTip.Commit = f.found.Template.Keys.Commit
	return f.recheck(ctx, fate, atTip)
}

// recheck reproduces a crash that has a patch, and judges that patch again.
func (f *follower) recheck(ctx context.Context, fate backlog.Fate, atTip config.Pinned) (backlog.Fate, error) {
	p, err := f.proposalOf(ctx, fate.Run)
	if err != nil {
		return fate, err
	}
	lastSeen := cmp.Or(fate.Commit, p.result.Commit)
	fate.Commit = atTip.Commit
	if lastSeen == atTip.Commit {
		return fate, nil
	}
	trial, err := f.reproduce(ctx, atTip, f.plan.Settings.Checking)
	switch {
	case err != nil:
		return fate, err
	case !trial.baseline.Reproduced() && fate.Closed():
		return fate, nil
	case !trial.baseline.Reproduced() && atTip.Kernel == nil:
		return fate, errors.New("its input crashed once, and then no more, so its patch could not be judged")
	case !trial.baseline.Reproduced():
		return f.close(ctx, fate, atTip, lastSeen)
	case fate.Closed():
		return cameBack(fate, atTip.Commit), nil
	}
	return f.judgeAgain(ctx, fate, p, trial)
}

func (f *follower) judgeAgain(ctx context.Context, fate backlog.Fate, p proposal, t trial) (backlog.Fate, error) {
	next := backlog.Fate{State: backlog.Stale, Run: fate.Run, Commit: t.commit, Since: time.Now()}
	by, err := f.mergedBy(ctx, t.repo, p, t.commit)
	if err != nil {
		return fate, err
	}
	if by != nil {
		next.State = backlog.CameBack
		next.Note = fmt.Sprintf("The patch was merged in %s, but %.12s has the crash even so.", cite(*by), t.commit)
		return next, nil
	}
	rebased, objection, err := f.try(ctx, t, p)
	switch {
	case err != nil:
		return fate, err
	case objection != "":
		next.Note = fmt.Sprintf("The patch does not hold at %.12s: %s", t.commit, objection)
		return next, nil
	case rebased != "" && fate.Rebased == "":
		fate.Since = time.Now()
		fate.Note = fmt.Sprintf("The patch no longer applied. It is rebased onto %.12s, and passes there.", t.commit)
	}
	fate.Rebased = rebased
	return fate, nil
}

func cameBack(closed backlog.Fate, commit string) backlog.Fate {
	note := fmt.Sprintf("The crash had gone at %.12s, and is back at %.12s.", closed.Commit, commit)
	return backlog.Fate{State: backlog.CameBack, Note: note, Run: closed.Run, Commit: commit, Since: time.Now()}
}

// cite words a commit as a message would.
func cite(commit runs.Commit) string {
	const maxSubject = 100
	return fmt.Sprintf("%.12s (%q)", commit.ID, text.Line(commit.Subject, maxSubject))
}
