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
	return v.widening(ctx, func(s *session, _ bool) (bool, error) {
		err := s.openTree(ctx)
		return err == nil, err
	})
}

func (v *Validator) prepare(ctx context.Context, files *buildtree.Copy) error {
	if err := buildtree.Export(ctx, v.state, v.repo, v.pinned.Commit, files.Src()); err != nil {
		return err
	}
	return v.target.prepare(ctx, files)
}

func (v *Validator) buildUnpatched(ctx context.Context, files *buildtree.Copy) error {
	err := v.compile(ctx, files, nil)
	failed, ok := errors.AsType[*buildFailure](err)
	if !ok {
		return err
	}
	err = fault.Setup("the build of the unpatched commit %.12s %s; correct the case. "+
		"It is built from committed files alone, with no network, so it may need `setup`, `env` or `mounts`. "+
		"The whole log is %s\n%s", v.pinned.Commit, failed, files.BuiltAt.Log(), excerpt(failed.Output))
	if failed.TimedOut || failed.OutOfMemory {
		return err
	}
	return configFault{err}
}

// buildFailure is a build that ran and did not succeed, through no fault of the machine's.
type buildFailure struct{ sandbox.Result }

func (f *buildFailure) Error() string { return describeFailure(f.Result) }

func (v *Validator) compile(ctx context.Context, files *buildtree.Copy, changes []patch.Change) error {
	result, err := v.target.build(ctx, files, changes)
	if err != nil {
		return err
	}
	if err := machineFault(result); err != nil {
		return err
	}
	if err := os.WriteFile(files.Log(), result.Output, 0o600); err != nil {
		return err
	}
	if !result.OK() {
		return &buildFailure{result}
	}
	return nil
}
