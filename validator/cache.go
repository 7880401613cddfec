package validator

import (
	"context"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/filekind"
	"github.com/code-researcher/code-researcher/internal/image"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/validator/internal/stale"
)

// A case that names a `cache` never has its build run twice in one tree. Each patch is built from clean sources,
// with a copy of the cache that the unpatched build has left. So no patch's objects reach another's build.

// buildWithCache is buildClean with that cache.
func (v *validation) buildWithCache(ctx context.Context, files *buildtree.Copy) error {
	if at := slices.IndexFunc(v.changes, addsHeader); at >= 0 {
		v.note.CleanBecause = "a compiler's cache may not see that " + v.changes[at].Path + " hides another header"
		return v.buildClean(ctx, files)
	}
	v.note.Cached = true
	if err := files.TakeCache(ctx, v.tree); err != nil {
		return err
	}
	return v.buildClean(ctx, files)
}

// addsHeader matters because ccache checks the files that a compiler read, and not the places where it found none.
func addsHeader(change patch.Change) bool {
	return change.Before == nil && filekind.Of(change.Path, change.After) == filekind.C &&
		!stale.IsCompilationUnit(change.Path)
}

// lendCompilerCache gives the host's ccache to a build in an image that has none. It changes nothing that is built.
func (v *Validator) lendCompilerCache(ctx context.Context, box *sandbox.Box) error {
	opened := v.image.Load()
	if opened == nil || v.pinned.Cache == "" || opened.Find(box.SearchPath(), "ccache") != "" {
		return nil
	}
	lent, err := image.Lend(ctx, v.state, []string{"ccache"})
	if err != nil || len(lent) == 0 {
		return err
	}
	box.Mounts = append(box.Mounts, lent...)
	box.Env = append(box.Env, "PATH="+strings.Join(append(box.SearchPath(), image.LentPrograms), ":"))
	return nil
}
