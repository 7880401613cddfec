package nightly

import (
	"context"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/text"
)

// A hint is cut at 8,000 bytes, so each of its parts is kept well below that.
const (
	maxReason      = 1500
	maxEarlierDiff = 3000
	maxDismissals  = 3
)

// hintFor adds to the plan's hint why the crash's earlier patches will not do, and shows the last of them.
func (r *Runner) hintFor(ctx context.Context, entry backlog.Entry) string {
	parts := []string{r.plan.Settings.Hint}
	var run string
	for _, dismissal := range entry.Dismissals[max(0, len(entry.Dismissals)-maxDismissals):] {
		parts = append(parts, "A maintainer dismissed an earlier patch: "+text.Clip(dismissal.Reason, maxReason))
		run = dismissal.Run
	}
	// The try that is starting has made the fate void, but it still tells why that try is needed.
	if fate := entry.Fate; fate != nil && (fate.State == backlog.Stale || fate.State == backlog.CameBack) {
		parts = append(parts, text.Clip(fate.Note, maxReason))
		run = fate.Run
	}
	if run != "" {
		if p, err := r.loadProposal(ctx, run); err == nil { // The reasons are of use without it.
			parts = append(parts, "That patch was:\n\n"+text.Clip(p.best.Diff, maxEarlierDiff))
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
