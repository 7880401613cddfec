package validator

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

const guestScreened = "/screened"

// Screen is the former name of RunInputs.
//
// Deprecated: Use RunInputs.
func (v *Validator) Screen(ctx context.Context, use func(run func(name string, input []byte) (*crash.Report, error)) error) error {
	return v.RunInputs(ctx, use)
}

// RunInputs lends use a way to run inputs on a program's unpatched build. The report is nil for an
// input that crashes in none of the least number of runs. name is a plain file name.
func (v *Validator) RunInputs(ctx context.Context, use func(run func(name string, input []byte) (*crash.Report, error)) error) error {
	tree, err := v.acquire(ctx)
	if err != nil {
		return err
	}
	defer tree.Close()
	folder := filepath.Join(string(tree.Work()), "screened")
	if err := cmp.Or(tree.Restore(), tree.MarkDirty(), os.MkdirAll(folder, 0o755)); err != nil {
		return err
	}
	box := v.box(tree.Work(), true)
	box.Mounts = append(box.Mounts, sandbox.Mount{Host: folder, Guest: guestScreened})
	return use(func(name string, input []byte) (*crash.Report, error) {
		if err := os.WriteFile(filepath.Join(folder, name), input, 0o644); err != nil {
			return nil, err
		}
		defer os.Remove(filepath.Join(folder, name))
		return program{v}.screen(ctx, box, path.Join(guestScreened, name))
	})
}

func (p program) screen(ctx context.Context, box sandbox.Box, input string) (*crash.Report, error) {
	for range p.settings.Runs {
		t, err := p.reproduce(ctx, box, input, p.timeout())
		if err != nil || t.ending == crashed {
			return t.report, err
		} else if t.ending != finished {
			return nil, fault.Setup("the reproducer did not start (%s); check that the case builds what it runs", t.detail)
		}
	}
	return nil, nil
}
