package inquiry

import (
	"context"
	"fmt"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/tools"
	"github.com/code-researcher/code-researcher/validator"
)

// Result is a verdict on one patch, with what the unpatched build did.
type Result struct {
	runs.Judgement
	Commit   string        `json:"commit"`
	Baseline runs.Baseline `json:"baseline"`
}

// Judge is a machine that patches are judged on.
type Judge struct {
	State    state.Dir
	Blobs    *store.Store
	Settings config.Checking
}

// Validate reproduces a case's crash and then judges a patch. It gives say a line for each stage.
func (j Judge) Validate(ctx context.Context, pinned config.Pinned, diff []byte, say func(string)) (Result, error) {
	result := Result{Commit: pinned.Commit}
	if err := j.equipped(ctx, pinned); err != nil {
		return result, err
	}
	v, err := validator.New(ctx, j.State, j.Blobs, pinned, j.Settings)
	if err != nil {
		return result, err
	}
	if pinned.HasReproducer() {
		say(fmt.Sprintf("Building commit %.12s and reproducing the crash.", pinned.Commit))
	}
	if result.Baseline, err = v.Reproduce(ctx); err != nil {
		return result, err
	}
	say(result.Baseline.Summary)
	result.Judgement, err = v.Judge(ctx, result.Baseline, diff)
	return result, err
}

func (j Judge) equipped(ctx context.Context, pinned config.Pinned) error {
	if !j.Settings.NoSandbox && pinned.Builds() {
		if err := sandbox.Check(ctx); err != nil {
			return err
		}
	}
	if !j.Settings.Switches().ExtraChecks {
		return nil
	}
	return tools.Check(ctx) // the search for concerns needs ctags
}
