package main

import (
	"flag"
	"fmt"
	"go/types"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "add today's new names to "+apiFile)

// opaque types have no members listed, since no outside program can get a working value of one.
// They are the state folder, the store, the model's client and a git repository.
var opaque = []string{"activities.New#1", "activities.New#2", "activities.New#3", "config.Pinned.Repository#2"}

func addLines(t *testing.T, lines []apiLine) {
	file, err := os.OpenFile(apiFile, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	for _, line := range lines {
		_, err := fmt.Fprintln(file, line.path, line.shape)
		require.NoError(t, err)
	}
	require.NoError(t, file.Close())
}

// unlisted returns the lines for all that can be reached today and is not listed yet.
func (a api) unlisted(listed []apiLine) []apiLine {
	w := &walk{api: a, paths: map[types.Type]string{}}
	known := map[string]bool{}
	for _, line := range listed {
		known[line.path] = true
		w.reach(line.path)
	}
	for _, folder := range slices.Sorted(maps.Keys(a)) {
		for _, name := range a[folder].Scope().Names() {
			w.reach(folder + "." + name)
		}
	}
	var lines []apiLine
	// Describing a symbol may add to the queue.
	for i := 0; i < len(w.queue); i++ {
		line := w.visit(w.queue[i])
		if !known[line.path] {
			known[line.path] = true
			lines = append(lines, line)
		}
	}
	slices.SortFunc(lines, func(a, b apiLine) int { return strings.Compare(a.path, b.path) })
	return lines
}

// walk goes breadth first, so that each type is known by a short path.
type walk struct {
	api
	queue []string
	// paths holds the first path to each type.
	paths map[types.Type]string
}

// reach queues a path, if it leads to something that an outside program can use.
func (w *walk) reach(path string) {
	found := w.resolve(path)
	if found.Object == nil || !found.Exported() && !strings.Contains(path, "#") {
		return
	}
	w.queue = append(w.queue, path)
	if named := types.Unalias(found.Type()); found.isType() && w.paths[named] == "" {
		w.paths[named] = path
	}
}

// visit describes a symbol, and queues its members and the types that it is the first to mention.
func (w *walk) visit(path string) apiLine {
	found := w.resolve(path)
	for i, named := range found.mentions() {
		if w.paths[named] == "" {
			w.reach(fmt.Sprint(path, "#", i+1))
		}
	}
	shape := found.describe(func(named *types.Named) string { return "<" + w.paths[named] + ">" })
	if slices.Contains(opaque, path) {
		return apiLine{path, strings.TrimSuffix(shape, " comparable")}
	}
	if found.isType() && w.paths[types.Unalias(found.Type())] == path {
		for _, name := range memberNames(found.Type()) {
			w.reach(strings.TrimSuffix(path, "#1") + "." + name)
		}
	}
	return apiLine{path, shape}
}

// memberNames leaves out what an exported embedded field promotes, since that is listed under the field's own type.
func memberNames(owner types.Type) []string {
	var names []string
	if named, isNamed := types.Unalias(owner).(*types.Named); isNamed {
		for method := range named.Methods() {
			names = append(names, method.Name())
		}
	}
	if fields, isStruct := owner.Underlying().(*types.Struct); isStruct {
		for field := range fields.Fields() {
			names = append(names, field.Name())
			if field.Embedded() && !field.Exported() {
				names = append(names, memberNames(field.Type())...)
			}
		}
	}
	return names
}
