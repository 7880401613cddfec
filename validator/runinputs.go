package validator

import (
	"context"
	"os"
	"path"
	"path/filepath"

	"github.com/code-researcher/code-researcher/internal/buildtree"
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
	s := v.newSession()
	defer s.close()
	if err := s.openTree(ctx); err != nil {
		return err
	}
	return s.onUnpatched(ctx, func(files *buildtree.Copy) error {
		s.progress.set("running inputs on the unpatched build")
		box := v.box(files)
		box.Mounts = append(box.Mounts, sandbox.Mount{Host: files.Scratch, Guest: guestInputs})
		r := program{v}.newReproducer(files, box)
		defer r.close()
		return use(func(name string, input []byte) (*crash.Report, error) {
			file := filepath.Join(files.Scratch, name)
			if err := os.WriteFile(file, input, 0o644); err != nil {
				return nil, err
			}
			defer os.Remove(file)
			return r.firstCrash(ctx, path.Join(guestInputs, name))
		})
	})
}

func (r *reproducer) firstCrash(ctx context.Context, input string) (*crash.Report, error) {
	for range r.program.settings.Runs {
		run, err := r.runInput(ctx, input, r.program.timeout())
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
