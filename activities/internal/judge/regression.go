package judge

import (
	"context"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator"
)

// leftOutSentence ends the summary of an accepted candidate that has lost its test.
const leftOutSentence = " Its test was not proved, and is left out."

// leaveOutUnprovedTest sets a judged candidate's Fix. If a model's test was not proved, and the fix is accepted
// without it, the fix becomes the patch, and the judgement says so.
func leaveOutUnprovedTest(
	ctx context.Context, run *work.Run, baseline runs.Baseline, candidate *runs.Candidate,
) error {
	candidate.Fix = candidate.Patch
	if !run.Settings.Switches().ExtraChecks {
		return nil
	}
	fix, err := withoutTests(ctx, run, candidate)
	if err != nil || len(fix) == 0 {
		return err
	}
	if candidate.Fix, err = run.Blobs.Put(ctx, fix); err != nil {
		return err
	}
	isModels := run.Patch == ""
	if reason := whyUnproved(candidate.Judgement); reason != "" && isModels && candidate.Fix != candidate.Patch {
		alone, err := judgeOnce(ctx, run, candidate.Fix, baseline, (*validator.Validator).Judge)
		if err != nil || alone.Verdict != runs.Accepted {
			return err
		}
		candidate.TestLeftOut = reason
		candidate.Patch = candidate.Fix
		candidate.Diff = text.Decode(fix)
		candidate.Judgement = alone
	}
	noteLeftOutTest(candidate)
	return nil
}

func withoutTests(ctx context.Context, run *work.Run, candidate *runs.Candidate) ([]byte, error) {
	diff, err := run.Blobs.Get(ctx, candidate.Patch)
	if err != nil {
		return nil, err
	}
	v, err := run.Validator(ctx)
	if err != nil {
		return nil, err
	}
	return v.WithoutTests(ctx, diff)
}

// whyUnproved says what is wrong with a patch's test. It is empty if the test was proved, or if the patch
// was rejected for something that no test can cause.
func whyUnproved(judgement runs.Judgement) string {
	switch judgement.Verdict {
	case runs.TestsFail, runs.BuildFails, runs.ForbiddenEdit:
		return judgement.Summary + "\n" + text.Ends(judgement.Output, work.MaxDetail/2)
	case runs.Accepted:
		if check := judgement.Check(runs.RegressionTestCheck); check.Status != runs.Passed {
			return check.Evidence
		}
	}
	return ""
}

func noteLeftOutTest(candidate *runs.Candidate) {
	if candidate.TestLeftOut == "" {
		return
	}
	for i, check := range candidate.Checks {
		if check.Name == runs.RegressionTestCheck {
			candidate.Checks[i].Evidence = "the model's test was not proved, and is left out of the patch"
		}
	}
	detail := "the model's test is left out of the patch, since it was not proved: " + candidate.TestLeftOut
	candidate.Concerns = append(candidate.Concerns, runs.Concern{Kind: "test-left-out", Detail: detail})
	candidate.Summary += leftOutSentence
}
