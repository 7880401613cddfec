package gc

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/code-researcher/code-researcher/internal/state"
)

// The kinds of item.
const (
	tree          = "tree"
	index         = "index"
	mirror        = "mirror"
	caseFiles     = "case"
	guestProgram  = "guest-program"
	compilerCache = "compiler-cache"
	download      = "download"
	leftover      = "leftover"
)

const draftSuffix = ".draft"

// places gives the kind of the folders that match a pattern, within the state folder.
var places = map[state.Folder]string{
	state.Trees + "/*":                tree,
	state.Indexes + "/*/*":            index,
	state.Mirrors + "/*":              mirror,
	state.Cases + "/*":                caseFiles,
	state.Guests + "/*":               guestProgram,
	state.Downloads + "/*":            download,
	state.CompilerCache:               compilerCache,
	state.CompilerCache + draftSuffix: leftover,
	state.PatchLocks + "/*":           leftover,
}

func kindOf(name string) string {
	for pattern, kind := range places {
		if matched, _ := filepath.Match(string(pattern), name); matched && strings.HasSuffix(name, draftSuffix) {
			return leftover
		} else if matched {
			return kind
		}
	}
	return ""
}

// survey measures the folder, and lists its items in the order in which they should go.
// Files come and go meanwhile, so one that cannot be read counts for nothing.
func survey(ctx context.Context, dir state.Dir) (items []Item, total int64) {
	root := string(dir) + "/" // the folder may be a link
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return ctx.Err()
		}
		const block = 512
		size := info.Sys().(*syscall.Stat_t).Blocks * block
		total += size
		if last := len(items) - 1; last >= 0 && strings.HasPrefix(path, items[last].Path+"/") {
			if items[last].Bytes += size; items[last].Kind == compilerCache && info.ModTime().After(items[last].Used) {
				items[last].Used = info.ModTime() // ccache does not mark its own top folder
			}
		} else if kind := kindOf(strings.TrimPrefix(path, root)); kind != "" && entry.IsDir() {
			items = append(items, Item{Kind: kind, Path: path, Bytes: size, Used: info.ModTime()})
		}
		return ctx.Err()
	})
	rank := map[string]int{leftover: -1}
	slices.SortStableFunc(items, func(a, b Item) int { return cmp.Or(rank[a.Kind]-rank[b.Kind], a.Used.Compare(b.Used)) })
	return items, total
}
