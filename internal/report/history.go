package report

import (
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// BackportFile holds the fix of a crash that is already fixed, carried back to the case's own commit.
const BackportFile = "backport.patch"

// OfferedBackport refers to the content of BackportFile. It is empty if the run has none.
func OfferedBackport(result runs.Result) store.Ref {
	if result.Outcome != runs.OutcomeAlreadyFixed || result.Backport == nil {
		return ""
	}
	return result.Backport.Mail
}

// BisectionNote returns the answer of a search for the crash's cause, unless the Fixes line gives it.
func BisectionNote(result runs.Result) string {
	if result.Bisection == nil || !result.Baseline.Reproduced() || result.Fixes != nil && result.Fixes.Proved {
		return ""
	}
	return "Bisection: " + result.Bisection.Summary
}
