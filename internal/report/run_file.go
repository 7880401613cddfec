package report

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// RunFile returns a run's page, or a file that the page links to, straight from the store.
// The error is fs.ErrNotExist for any other name.
func RunFile(ctx context.Context, run runs.Ledger, result runs.Result, name string) ([]byte, error) {
	if name == PageFile {
		return loadRunPage(ctx, run, result)
	}
	if patchName, content := patchOf(result); name == patchName && content != "" {
		return run.Blobs.Get(ctx, content)
	}
	if name != "" && name == MinimisedFile(result) {
		return run.Blobs.Get(ctx, result.Baseline.Minimised.Input)
	}
	for _, candidate := range result.Candidates {
		for _, replay := range candidate.Replays {
			if name != "" && name == inputFile(replay) {
				return run.Blobs.Get(ctx, replay.Input)
			}
		}
	}
	return nil, fmt.Errorf("%q of the run %s: %w", name, run.ID, fs.ErrNotExist)
}
