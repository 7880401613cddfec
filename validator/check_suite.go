package validator

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator/internal/logdiff"
)

// With a patch the tests get testSlack times as long as they took without it, and leastTestTime on top.
// A patch that makes them hang must not cost the hours that a build may.
const (
	testSlack     = 10
	leastTestTime = 2 * time.Minute
)

// checkTests rejects a patch only for a failure that is new, and that comes twice.
func (v *validation) checkTests(ctx context.Context) (finding, error) {
	if !v.testsWanted() {
		return notRun("the case has no test command"), nil
	}
	log, err := v.blobs.Get(ctx, v.baseline.TestLog)
	if err != nil {
		return finding{}, err
	}
	first, err := v.runTests(ctx)
	if err != nil {
		return finding{}, err
	}
	result := v.compareTests(log, first)
	if result.verdict == "" || first.TimedOut {
		return result, nil
	}
	second, err := v.runTests(ctx)
	if err != nil {
		return finding{}, err
	}
	if v.compareTests(log, second).verdict != "" {
		return result, nil
	}
	detail := "the tests are flaky with the patch: a second run had no new failure, but in the first " + result.evidence
	v.raise("flaky-tests", "%s", detail)
	return flagged("%s", detail), nil
}

func (v *validation) runTests(ctx context.Context) (sandbox.Result, error) {
	v.needsRebuild = true // tests may rebuild with other flags, or clean up
	limited, cancel := context.WithTimeout(ctx, leastTestTime+testSlack*v.baseline.TestTime)
	defer cancel()
	result, err := v.target.test(limited, v.tree.Work())
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return sandbox.Result{TimedOut: true}, nil
	}
	return result, err
}

func (v *validation) compareTests(unpatchedLog []byte, result sandbox.Result) finding {
	if result.OK() {
		return passed("the case's test command passes")
	}
	if v.baseline.Tests == runs.Passed {
		evidence := "the test command passes without the patch, and with it " + describeFailure(result)
		return rejected(runs.TestsFail, evidence, excerpt(result.Output))
	}
	before := logdiff.Failures(unpatchedLog)
	after := logdiff.Failures(result.Output)
	added := slices.DeleteFunc(slices.Clone(after), func(line string) bool { return slices.Contains(before, line) })
	switch {
	case len(before) == 0 || len(after) == 0 || logdiff.IsCut(unpatchedLog):
		return notRun("the test command fails with and without the patch, " +
			"and its output does not list the failures, so it shows nothing")
	case len(added) > 0:
		evidence := "the tests have failures that the unpatched build lacks: " + listSome(added)
		return rejected(runs.TestsFail, evidence, excerpt(result.Output))
	}
	return passed("the test command fails, but only with %s that the unpatched build has too",
		text.Count(len(after), "failure"))
}
