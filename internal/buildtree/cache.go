package buildtree

import (
	"context"
	"path/filepath"
)

// Cache is for a compiler's cache. Only the build of a case that names one has it.
func (d Dirs) Cache() string { return filepath.Join(string(d), "cache") }

// TakeCache replaces the copy's cache with a copy of the one that a tree's unpatched build has left.
func (c *Copy) TakeCache(ctx context.Context, from *Tree) error {
	if err := RemoveAll(c.Cache()); err != nil {
		return err
	}
	return copyFiles(ctx, Dirs(from.path(unpatchedName).Cache()), Dirs(c.Cache()))
}
