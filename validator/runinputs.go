package validator

import (
	"context"
	"os"
	"path"
	"path/filepath"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// guestInputs is where the reproducer finds an input that is not among the case's files.
const guestInputs = "/screened"

// Screen is the former name of RunInputs.
//
// Deprecated: Use RunInputs.
func (v *Validator) Screen(
	ctx context.Context, use func(run func(name string, input []byte) (*crash.Report, error)) error,
) error {
	return v.RunInputs(ctx, use)
}

// RunInputs calls use with a function that runs one input, given a plain file name and the content, on a program's
// unpatched build. That returns the crash's report, or nil if none of the least number of runs crashes.
func (v *Validator) RunInputs(
	ctx context.Context, use func(run func(name string, input []byte) (*crash.Report, error)) error,
) error {
	tree, err := v.acquire(ctx)
	if err != nil {
		return err
	}
	defer tree.Close()
	if err := restoreForRun(tree); err != nil {
		return err
	}
	folder := filepath.Join(string(tree.Work()), "screened")
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	box := v.box(tree.Work(), true)
	box.Mounts = append(box.Mounts, sandbox.Mount{Host: folder, Guest: guestInputs})
	return use(func(name string, input []byte) (*crash.Report, error) {
		file := filepath.Join(folder, name)
		if err := os.WriteFile(file, input, 0o644); err != nil {
			return nil, err
		}
		defer os.Remove(file)
		return program{v}.firstCrash(ctx, box, path.Join(guestInputs, name))
	})
}

func (p program) firstCrash(ctx context.Context, box sandbox.Box, input string) (*crash.Report, error) {
	for range p.settings.Runs {
		run, err := p.reproduce(ctx, box, input, p.timeout())
		if err != nil {
			return nil, err
		}
		if run.ending == crashed {
			return run.report, nil
		}
		if run.ending != finished {
			return nil, fault.Setup("the reproducer did not start (%s); check that the case builds what it runs",
				run.detail)
		}
	}
	return nil, nil
}
