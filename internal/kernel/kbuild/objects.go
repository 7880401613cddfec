package kbuild

import (
	"context"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// Beside returns a tree with the same source, and a folder of its own under this one's.
func (t Tree) Beside(name string) Tree {
	t.folder = name
	return t
}

// Prepare generates the headers and the tools that any object needs.
func (t Tree) Prepare(ctx context.Context) (sandbox.Result, error) {
	return t.run(ctx, t.make("prepare"))
}

// Compile builds some objects, and links nothing.
func (t Tree) Compile(ctx context.Context, objects []string) (sandbox.Result, error) {
	return t.run(ctx, t.make(objects...))
}

// builtApart matches the folders whose objects have rules of their own, and cannot be asked for by name.
var builtApart = regexp.MustCompile(`(^|/)(tools|scripts|boot|libstub|purgatory|realmode|vdso\w*|pi|nvhe)/`)

// Includers returns up to limit objects of a built tree that were compiled with a file, the nearest to it first.
func (t Tree) Includers(file string, limit int) ([]string, error) {
	root, err := os.OpenRoot(t.Out)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var objects []string
	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		object, isRecord := strings.CutSuffix(strings.TrimPrefix(path.Base(name), "."), ".o.cmd")
		if err != nil || !isRecord {
			return err
		}
		if !builtApart.MatchString(name) && strings.Contains(t.read(name), "/"+file+" \\\n") {
			objects = append(objects, path.Join(path.Dir(name), object+".o"))
		}
		return nil
	})
	slices.SortStableFunc(objects, func(a, b string) int { return sharedFolders(b, file) - sharedFolders(a, file) })
	return objects[:min(len(objects), limit)], err
}

// sharedFolders counts the folders of a that b has too, wherever in its path.
func sharedFolders(a, b string) (count int) {
	names := strings.Split(strings.TrimSuffix(b, path.Ext(b)), "/")
	for folder := range strings.SplitSeq(path.Dir(a), "/") {
		if slices.Contains(names, folder) {
			count++
		}
	}
	return count
}
