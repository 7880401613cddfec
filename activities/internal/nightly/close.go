package nightly

import (
	"context"
	"fmt"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/bisection"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

// close says what has ended a crash that was last seen at a commit, if that is known.
func (f *follower) close(
	ctx context.Context, fate backlog.Fate, atTip config.Pinned, lastSeen string,
) (backlog.Fate, error) {
	closed := backlog.Fate{State: backlog.FixedOtherwise, Run: fate.Run, Commit: atTip.Commit, Since: time.Now()}
	closed.Note = fmt.Sprintf("The crash no longer reproduces at %.12s.", atTip.Commit)
	repo, err := f.Repository(ctx, atTip)
	if err != nil {
		return fate, err
	}
	if fate.Run != "" && fate.State != backlog.CameBack {
		p, err := f.proposalOf(ctx, fate.Run)
		if err != nil {
			return fate, err
		}
		if closed.By, err = f.mergedBy(ctx, repo, p, atTip.Commit); err != nil {
			return fate, err
		}
	}
	if closed.By != nil {
		closed.State = backlog.Merged
		closed.Note = "The patch was merged in " + cite(*closed.By) + ", and the crash has gone."
		return closed, nil
	}
	if _, known, err := repo.Find(ctx, lastSeen); err != nil || !known {
		return closed, err // The branch may have been rewritten.
	}
	since, err := commitsBetween(ctx, repo, lastSeen, atTip.Commit)
	if err != nil {
		return fate, err
	}
	if len(since) > 1 {
		closed.By = f.bisectFix(ctx, atTip, lastSeen)
	} else if len(since) == 1 {
		closed.By = &since[0]
	}
	if closed.By != nil {
		closed.Note = "The crash was ended by " + cite(*closed.By) + "."
	} else {
		closed.Note += fmt.Sprintf(" It was last seen at %.12s, %s before.", lastSeen, text.Count(len(since), "commit"))
	}
	return closed, ctx.Err()
}

// bisectFix returns the commit that ended a crash, or nil if that is not found in time. The crash is closed either way.
func (f *follower) bisectFix(ctx context.Context, atTip config.Pinned, lastSeen string) *runs.Commit {
	settings := f.plan.Settings
	if !settings.Switches().Bisect {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, min(settings.BisectTime, time.Until(f.deadline)))
	defer cancel()
	id := backlog.Fingerprint([]byte(f.night.ID + string(atTip.Reported)))
	question := bisect.Question{Commit: lastSeen, FixedIn: atTip.Commit}
	found, err := bisection.Find(ctx, f.Env, work.Job{Case: atTip, Settings: settings}, id, question)
	if err != nil || found.Outcome != bisect.Found {
		return nil
	}
	return &runs.Commit{ID: found.Commit, Subject: found.Subject}
}
