package validator

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/patch"
)

// refit runs `setup` only on fresh sources, since it is not written to be run twice.
func (p program) refit(ctx context.Context, files *buildtree.Copy, fresh bool) error {
	if !fresh {
		return nil
	}
	return p.prepare(ctx, files)
}

func (program) refitted(context.Context) ([]string, error) { return nil, nil }

// tracksInputs is false, because many makefiles leave out headers, and few run configure again.
func (program) tracksInputs() bool { return false }

// refit leaves out each of kernel.patches that does not apply. The commit may have it already, or not need it yet.
func (k *kernel) refit(ctx context.Context, files *buildtree.Copy, fresh bool) error {
	for _, name := range k.Patches {
		diff, err := patch.Read(filepath.Join(k.caseDir, name))
		if err != nil {
			return err
		}
		if err := patch.Apply(ctx, files.Src(), diff); err != nil && !errors.As(err, new(*patch.Refusal)) {
			return err
		}
	}
	if err := (program{k.Validator}).refit(ctx, files, fresh); err != nil {
		return err
	}
	return k.configure(ctx, files)
}

// refitted tries kernel.patches in turn on the case's commit, where they are known to apply.
func (k *kernel) refitted(ctx context.Context) ([]string, error) {
	var paths []string
	patched := map[string][]byte{}
	read := func(path string) ([]byte, error) {
		if content := patched[path]; content != nil {
			return content, nil
		}
		return k.repo.ReadFile(ctx, k.pinned.Commit, path)
	}
	for _, name := range k.Patches {
		diff, err := patch.Read(filepath.Join(k.caseDir, name))
		if err != nil {
			return nil, err
		}
		changes, err := patch.Preview(ctx, diff, read)
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			paths = append(paths, change.Path)
			patched[change.Path] = change.After
		}
	}
	return paths, nil
}

// tracksInputs relies on kbuild, which records all that each object depends on. It knows nothing of `setup`.
func (k *kernel) tracksInputs() bool { return k.pinned.Setup == "" }
