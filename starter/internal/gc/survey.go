package gc

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/code-researcher/code-researcher/internal/state"
)

// The kinds of item.
const (
	tree          = "tree"
	image         = "image"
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
	state.Images + "/*":               image,
	state.Indexes + "/*/*":            index,
	state.Mirrors + "/*":              mirror,
	state.Cases + "/*":                caseFiles,
	state.Guests + "/*":               guestProgram,
	state.Downloads + "/*":            download,
	state.CompilerCache:               compilerCache,
	state.CompilerCache + draftSuffix: leftover,
	state.PatchLocks + "/*":           leftover,
}

// kindOf returns the kind of item at a path within the state folder. It is empty for a path that is no item.
func kindOf(name string) string {
	for pattern, kind := range places {
		if matched, _ := filepath.Match(string(pattern), name); !matched {
			continue
		}
		if strings.HasSuffix(name, draftSuffix) {
			return leftover
		}
		return kind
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
		const blockSize = 512
		size := info.Sys().(*syscall.Stat_t).Blocks * blockSize
		total += size
		// The walk is depth first, so a path inside an item is inside the last one found.
		if last := len(items) - 1; last >= 0 && strings.HasPrefix(path, items[last].Path+"/") {
			items[last].addFile(size, info.ModTime())
		} else if kind := kindOf(strings.TrimPrefix(path, root)); kind != "" && entry.IsDir() {
			items = append(items, Item{Kind: kind, Path: path, Bytes: size, Used: info.ModTime()})
		}
		return ctx.Err()
	})
	rank := map[string]int{leftover: -1} // leftovers go first
	slices.SortStableFunc(items, func(a, b Item) int {
		return cmp.Or(cmp.Compare(rank[a.Kind], rank[b.Kind]), a.Used.Compare(b.Used))
	})
	return items, total
}

func (item *Item) addFile(size int64, modified time.Time) {
	item.Bytes += size
	// ccache does not mark its own top folder as used.
	if item.Kind == compilerCache && modified.After(item.Used) {
		item.Used = modified
	}
}
