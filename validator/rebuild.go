package validator

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/validator/internal/stale"
)

// buildNote says how a patch was built. It lies beside the build's log, for whoever takes the build over.
type buildNote struct {
	// CleanBecause is the reason for which the unpatched build's objects were not used.
	CleanBecause string `json:"clean_because,omitempty"`
	// Cached means that it was built from clean sources, with the case's cache.
	Cached bool `json:"cached,omitempty"`
	// Stale describes a file that even the clean build did not bring up to date.
	Stale string `json:"stale,omitempty"`
	// Whole is set for a kernel whose configuration is a narrowed one.
	Whole *wholeNote `json:"whole,omitempty"`
}

func notePath(dirs buildtree.Dirs) string { return filepath.Join(string(dirs), "note.json") }

func (v *validation) keptName() string { return "patch-" + string(store.Hash(v.diff)) }

// keepPatched leaves the patched build, if there is one, for the next call that has the same patch.
func (v *validation) keepPatched() error {
	if v.patched == nil {
		return nil
	}
	return v.patched.Keep(v.keptName())
}

// buildPatched sets v.patched and v.note. The error is a *patch.Refusal or a *buildFailure when the patch is at fault.
func (v *validation) buildPatched(ctx context.Context) error {
	v.patched = v.tree.Take(v.keptName())
	if v.patched != nil {
		encoded, err := os.ReadFile(notePath(v.patched.Written()))
		if err != nil {
			return err
		}
		return json.Unmarshal(encoded, &v.note)
	}
	v.progress.set("waiting for its turn to build the patch")
	release, err := v.tree.ReserveBuild(ctx)
	if err != nil {
		return err
	}
	defer release()
	v.progress.set("building the patch")
	if k, isKernel := v.target.(*kernel); isKernel {
		// kbuild records all that each object depends on.
		return v.buildOn(ctx, v.tree.Unpatched(), func(ctx context.Context, files *buildtree.Copy) (err error) {
			if err := v.applyAndCompile(ctx, files); err != nil {
				return err
			}
			v.note.Whole, err = k.compileWhole(ctx, files, v.changes)
			return err
		})
	}
	if v.pinned.Cache != "" {
		return v.buildOn(ctx, v.tree.Sources(), v.buildWithCache)
	}
	if err := v.rebuildProgram(ctx); err != nil || v.patched != nil {
		return err
	}
	v.progress.set("building the patch from clean sources")
	return v.buildOn(ctx, v.tree.Sources(), v.buildClean)
}

// buildOn runs build in a copy of base, which becomes the patched build if that succeeds.
func (v *validation) buildOn(
	ctx context.Context, base *buildtree.Build, build func(context.Context, *buildtree.Copy) error,
) error {
	files, err := base.Copy(ctx)
	if err != nil {
		return err
	}
	defer files.Close()
	if err := build(ctx, files); err != nil {
		return err
	}
	encoded, err := json.Marshal(v.note)
	if err != nil {
		return err
	}
	if err := os.WriteFile(notePath(files.Dirs), encoded, 0o600); err != nil {
		return err
	}
	v.patched = files.Freeze()
	return nil
}

func (v *validation) applyAndCompile(ctx context.Context, files *buildtree.Copy) error {
	if err := patch.Apply(ctx, files.Src(), v.diff); err != nil {
		return err
	}
	return v.compile(ctx, files, v.changes)
}

// staleProduct is a compiled file that a rebuild should have rewritten, and did not.
type staleProduct struct{ stale.Product }

func (p staleProduct) Error() string {
	name := strings.TrimPrefix(strings.TrimPrefix(p.Path, "root"), "src/")
	return fmt.Sprintf("the build does not remake %s when %s changes", name, p.Source)
}

func staleBuild(files *buildtree.Copy) stale.Build {
	return stale.Build{Folder: string(files.Dirs), Inherited: files.Inherited}
}

// rebuildProgram tries to build the patch from the unpatched build's objects. If the outcome cannot be trusted,
// it notes why, and gives neither a build nor an error.
func (v *validation) rebuildProgram(ctx context.Context) error {
	unpatched := string(v.tree.View().Dirs)
	products, doubt, err := stale.Plan(ctx, staleBuild(v.tree.View()), v.changes)
	if err != nil || doubt != "" {
		v.note.CleanBecause = doubt
		return err
	}
	err = v.buildOn(ctx, v.tree.Unpatched(), func(ctx context.Context, files *buildtree.Copy) error {
		if err := v.applyAndCompile(ctx, files); err != nil {
			return err
		}
		if product, found := stale.Untouched(products, unpatched, string(files.Dirs)); found {
			return staleProduct{product}
		}
		return v.checkNotOverwritten(files)
	})
	if product, ok := errors.AsType[staleProduct](err); ok {
		v.note.CleanBecause = product.Error()
		return nil
	}
	if _, ok := errors.AsType[*patch.Refusal](err); ok {
		v.note.CleanBecause = "the build rewrites a file that the patch changes"
		return nil
	}
	if failure, ok := errors.AsType[*buildFailure](err); ok && !v.isToBlameFor(failure) {
		v.note.CleanBecause = "the build fails when it is run a second time"
		return nil
	}
	return err
}

// isToBlameFor reports whether a failure would plainly come in a clean build too.
func (v *validation) isToBlameFor(failure *buildFailure) bool {
	return failure.TimedOut || failure.OutOfMemory || slices.ContainsFunc(v.changes, func(c patch.Change) bool {
		diagnostic := `\b` + regexp.QuoteMeta(path.Base(c.Path)) + `:\d+:(\d+:)? (fatal )?error: `
		return regexp.MustCompile(diagnostic).Match(failure.Output)
	})
}

// buildClean builds the patch in a copy of the sources as `setup` left them.
func (v *validation) buildClean(ctx context.Context, files *buildtree.Copy) error {
	if v.pinned.Setup != "" {
		if err := stale.OutdateObjects(files.Src()); err != nil {
			return err
		}
	}
	if err := v.applyAndCompile(ctx, files); err != nil {
		return err
	}
	if err := v.checkNotOverwritten(files); err != nil || v.pinned.Setup == "" {
		return err
	}
	return v.noteStaleSetup(ctx, files)
}

// noteStaleSetup looks for a file that only `setup` compiles. That has the network, so it is never run on a patch.
func (v *validation) noteStaleSetup(ctx context.Context, files *buildtree.Copy) error {
	sources, err := v.tree.Sources().View(ctx)
	if err != nil {
		return err
	}
	defer sources.Close()
	for _, change := range v.changes {
		products, _, err := stale.Find(ctx, staleBuild(sources), change.Path)
		if err != nil {
			return err
		}
		if products, err = v.uncommitted(ctx, products); err != nil {
			return err
		}
		if product, found := stale.Untouched(products, string(sources.Dirs), string(files.Dirs)); found {
			v.note.Stale = staleProduct{product}.Error() + "; move its compilation from `setup` to `build`"
		}
	}
	return nil
}

// uncommitted leaves out the products that are in the repository, since a committed binary is a sample.
func (v *Validator) uncommitted(ctx context.Context, products []stale.Product) ([]stale.Product, error) {
	var kept []stale.Product
	for _, product := range products {
		_, err := v.repo.ReadFile(ctx, v.pinned.Commit, strings.TrimPrefix(product.Path, "src/"))
		if errors.Is(err, fs.ErrNotExist) {
			kept = append(kept, product)
		} else if err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// checkNotOverwritten refuses a patch to a file that the build has made again as it does without the patch.
func (v *validation) checkNotOverwritten(files *buildtree.Copy) error {
	for _, change := range v.changes {
		if bytes.Equal(change.Before, change.After) {
			continue
		}
		unpatched, existed := readPlainFile(v.tree.View().Src(), change.Path)
		patched, exists := readPlainFile(files.Src(), change.Path)
		if existed && exists && bytes.Equal(unpatched, patched) && !bytes.Equal(patched, change.After) {
			return &patch.Refusal{Reason: change.Path + " is generated; change what it is made from"}
		}
	}
	return nil
}
