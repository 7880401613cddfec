package report

import (
	"context"
	"fmt"
	"regexp"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// plainExtension matches an extension that is safe in a link.
var plainExtension = regexp.MustCompile(`\.\w{1,8}$`)

// MinimisedFile names a run's minimised input in the folder of results, or is empty if the run has none.
// The file is named after its content, and so replaces nothing. It keeps its extension, which a program may go by.
func MinimisedFile(result runs.Result) string {
	small := result.Baseline.Minimised
	if small.Input == "" {
		return ""
	}
	return fmt.Sprintf("minimised-%.8s%s", small.Input, plainExtension.FindString(small.Name))
}

func writeMinimised(ctx context.Context, blobs *store.Store, result runs.Result, dir string) error {
	name := MinimisedFile(result)
	if name == "" {
		return nil
	}
	content, err := blobs.Get(ctx, result.Baseline.Minimised.Input)
	if err != nil {
		return err
	}
	return writeFile(dir, name, content)
}
