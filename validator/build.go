package validator

import (
	"context"
	"errors"
	"os"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// Build makes the unpatched build, unless this machine has it already.
func (v *Validator) Build(ctx context.Context) error {
	tree, err := v.acquire(ctx)
	if err != nil {
		return err
	}
	return tree.Close()
}

func (v *Validator) buildUnpatched(ctx context.Context, dirs buildtree.Dirs) error {
	if err := buildtree.Export(ctx, v.state, v.repo, v.pinned.Commit, dirs.Src()); err != nil {
		return err
	}
	if err := v.target.prepare(ctx, dirs); err != nil {
		return err
	}
	err := v.compile(ctx, dirs, nil)
	if failed, ok := errors.AsType[*buildFailure](err); ok {
		return fault.Setup("the build of the unpatched commit %.12s %s; correct the case. "+
			"It is built from committed files alone, with no network, so it may need `setup`, `env` or `mounts`. "+
			"The whole log is %s\n%s", v.pinned.Commit, failed, dirs.Log(), excerpt(failed.Output))
	}
	return err
}

// buildFailure is a build that ran and did not succeed, through no fault of the machine's.
type buildFailure struct{ sandbox.Result }

func (f *buildFailure) Error() string { return describeFailure(f.Result) }

func (v *Validator) compile(ctx context.Context, dirs buildtree.Dirs, changes []patch.Change) error {
	result, err := v.target.build(ctx, dirs, changes)
	if err != nil {
		return err
	}
	if err := machineFault(result); err != nil {
		return err
	}
	if err := os.WriteFile(dirs.Log(), result.Output, 0o600); err != nil {
		return err
	}
	if !result.OK() {
		return &buildFailure{result}
	}
	return nil
}
