package validator

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/kernel/kbuild"
	"github.com/code-researcher/code-researcher/internal/kernel/narrow"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/text"
)

// maxIncluders bounds the objects that are compiled to try one header.
const maxIncluders = 8

// wholeNote says how a patch for a narrowed kernel fares under the whole configuration.
type wholeNote struct {
	// Objects were compiled. Untried lists the changed files that none of them stands for.
	Objects []string `json:"objects,omitempty"`
	Untried []string `json:"untried,omitempty"`
}

func (n wholeNote) finding() finding {
	evidence := "rebuilt from the unpatched build's tree"
	if len(n.Objects) > 0 {
		evidence += ", and compiled " + listSome(n.Objects) + " under the whole configuration"
	}
	if len(n.Untried) > 0 {
		return partial("%s; nothing tried %s under the whole configuration", evidence, listSome(n.Untried))
	}
	return passed("%s", evidence)
}

// compileWhole compiles a patch's files under the whole configuration. It returns nil if the tree was built with
// that. The error is a *buildFailure if the patch is at fault.
func (k *kernel) compileWhole(ctx context.Context, files *buildtree.Copy, changes []patch.Change) (*wholeNote, error) {
	tree, err := k.tree(ctx, files)
	if err != nil {
		return nil, err
	}
	beside := tree.Beside(wholeFolder)
	wholeOptions := beside.Options()
	if len(wholeOptions) == 0 {
		return nil, nil
	}
	note := &wholeNote{}
	for _, change := range changes {
		objects, err := wholeObjects(tree, wholeOptions, files, change)
		if err != nil {
			return nil, err
		}
		if len(objects) == 0 {
			note.Untried = append(note.Untried, change.Path)
		}
		note.Objects = append(note.Objects, objects...)
	}
	slices.Sort(note.Objects)
	note.Objects = slices.Compact(note.Objects)
	if len(note.Objects) == 0 {
		return note, nil
	}
	result, err := beside.Compile(ctx, note.Objects)
	if err != nil || result.OK() {
		return note, err
	}
	if err := machineFault(result); err != nil {
		return nil, err
	}
	result.Output = fmt.Appendf(nil, "%s\nThe crash's smaller configuration builds. The whole one fails in %s.\n",
		result.Output, text.Count(len(note.Objects), "object"))
	return nil, &buildFailure{result}
}

// wholeObjects returns a source file's own object, or else some of those that include the file.
func wholeObjects(
	tree kbuild.Tree, wholeOptions kbuild.Options, files *buildtree.Copy, change patch.Change,
) ([]string, error) {
	if len(change.After) == 0 || !slices.Contains([]string{".c", ".S", ".rs", ".h"}, path.Ext(change.Path)) {
		return nil, nil
	}
	read := func(name string) []byte {
		content, _ := readPlainFile(files.Src(), name)
		return content
	}
	options, listed := narrow.Listing(read, change.Path)
	if !listed {
		return tree.Includers(change.Path, maxIncluders)
	}
	object := strings.TrimSuffix(change.Path, path.Ext(change.Path)) + ".o"
	if !isPlainFile(files.Out(), object) && len(wholeOptions.Lacks(options...)) > 0 {
		return nil, nil // the whole configuration may not build it either
	}
	return []string{object}, nil
}
