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
	result, err := v.runTests(ctx)
	found := v.compareTests(log, result)
	if err != nil || found.verdict == "" || result.TimedOut {
		return found, err
	}
	if result, err = v.runTests(ctx); err != nil || v.compareTests(log, result).verdict != "" {
		return found, err
	}
	detail := "the tests are flaky with the patch: a second run had no new failure, but in the first " + found.evidence
	v.Concerns = append(v.Concerns, runs.Concern{Kind: "flaky-tests", Detail: detail})
	return flagged("%s", detail), nil
}

func (v *validation) runTests(ctx context.Context) (sandbox.Result, error) {
	v.displaced = true // tests may rebuild with other flags, or clean up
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
	} else if v.baseline.Tests == runs.Passed {
		return rejected(runs.TestsFail, "the test command passes without the patch, and with it "+failure(result), excerpt(result.Output))
	}
	known, now := logdiff.Failures(unpatchedLog), logdiff.Failures(result.Output)
	fresh := slices.DeleteFunc(slices.Clone(now), func(line string) bool { return slices.Contains(known, line) })
	switch {
	case len(known) == 0 || len(now) == 0 || logdiff.IsCut(unpatchedLog):
		return notRun("the test command fails with and without the patch, and its output does not list the failures, so it shows nothing")
	case len(fresh) > 0:
		return rejected(runs.TestsFail, "the tests have failures that the unpatched build lacks: "+listed(fresh), excerpt(result.Output))
	}
	return passed("the test command fails, but only with %s that the unpatched build has too", text.Count(len(now), "failure"))
}
