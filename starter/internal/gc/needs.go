package gc

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/state"
)

// Needs lists the runs that have not ended.
type Needs []Need

// Need is what one run may yet use.
type Need struct {
	Run, Commit string
	// Repo and Files are the store.Key of the case's repository and of its snapshot.
	Repo, Files string
	// CommonDir is the git folder of the repository, if it is the user's own and on this machine.
	CommonDir string
	// Image is the folder of the case's image, if it has one.
	Image  string
	Kernel bool
}

func (n Need) covers(item Item) bool {
	name := filepath.Base(item.Path)
	switch item.Kind {
	case tree:
		return strings.HasPrefix(name, fmt.Sprintf("%.12s-", n.Commit))
	case image:
		return name == n.Image
	case mirror:
		return strings.HasPrefix(name, n.Repo) || (n.Kernel && name == "linux") // one mirror serves all kernel trees
	case index:
		return name == state.IndexName(n.CommonDir)
	case caseFiles:
		return name == n.Files
	case guestProgram, compilerCache:
		return n.Kernel
	}
	return name == n.Run // a run's locks are in a folder with its name
}

// protect gives a reason to each item that must stay.
func protect(items []Item, needs Needs) {
	for i, item := range items {
		release, free := tryLock(item)
		release()
		if j := slices.IndexFunc(needs, func(n Need) bool { return n.covers(item) }); j >= 0 {
			items[i].Reason = "needed by the run " + needs[j].Run
		} else if !free {
			items[i].Reason = inUse
		}
	}
	for i, item := range items {
		for j, other := range items {
			switch {
			case item.Kind == mirror && other.Kind == index && isIndexOf(other, item):
				// An open index reads its mirror, and a run that needs a mirror needs its index.
				items[i].Reason = cmp.Or(items[i].Reason, other.Reason)
				items[j].Reason = cmp.Or(other.Reason, item.Reason)
			case item.Kind == compilerCache && other.Kind == tree && other.Reason == inUse:
				items[i].Reason = cmp.Or(items[i].Reason, inUse)
			}
		}
	}
}

func isIndexOf(indexItem, mirrorItem Item) bool {
	// An index is named after the path that git reports, which has no links. A mirror that has gone matches none.
	path, _ := filepath.EvalSymlinks(mirrorItem.Path)
	return filepath.Base(indexItem.Path) == state.IndexName(path)
}
