package tools

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/outline"
)

// role orders files that are equally near: a crash is seldom explained by a test or a manual.
type role byte

const (
	roleSource role = iota
	rolePeripheral
	roleOther
)

func roleOf(file string) role {
	if outline.LanguageOf(file) == outline.None {
		return roleOther
	}
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		switch strings.ToLower(folder) {
		case "test", "tests", "testing", "unittests", "selftests", "t", "testsuite", "testdata",
			"regress", "regression", "fixtures", "tools", "scripts", "samples", "examples",
			"doc", "docs", "documentation", "contrib", "third_party", "vendor", "staging":
			return rolePeripheral
		}
	}
	return roleSource
}

// These are the distances, nearest first. Between distanceSameFolder and distanceShared lie the folders
// that are one, two or more levels up.
const (
	distanceOpen = iota
	distanceReported
	distanceSameFolder
	distanceShared = distanceSameFolder + 4 // headers and core code, which every subsystem uses
	distanceFar    = distanceShared + 1
	distances      = distanceFar + 1 // how many there are
)

// levelUp returns the distance of the folder above one of the given distance.
func levelUp(distance int) int { return min(distance+1, distanceShared-1) }

// proximity measures how far a path is from the research. It is not safe for concurrent use.
type proximity struct {
	files   map[string]int // the distance of each open or reported file
	folders map[string]int // the distance of the files in their folders, and in the folders above those
	// Paths mostly come in order, so the last folder's answer is kept.
	lastFolder   string
	lastDistance int
}

func newProximity(scope Scope) *proximity {
	p := &proximity{files: map[string]int{}, folders: map[string]int{}, lastFolder: "/"}
	for file := range scope.Marked {
		p.files[file] = distanceReported
	}
	for _, file := range scope.Open {
		p.files[file] = distanceOpen
	}
	for file := range p.files {
		p.folders[folderOf(file)] = distanceSameFolder
		distance := distanceSameFolder
		// The root is above every file, so it is near only if the file itself is there.
		for folder := folderOf(folderOf(file)); folder != ""; folder = folderOf(folder) {
			distance = levelUp(distance)
			if known, ok := p.folders[folder]; !ok || distance < known {
				p.folders[folder] = distance
			}
		}
	}
	return p
}

// folderOf returns the folder of a path, which is empty for the root.
func folderOf(file string) string { return file[:max(0, strings.LastIndexByte(file, '/'))] }

func (p *proximity) distance(file string) int {
	if folder := folderOf(file); folder != p.lastFolder {
		p.lastFolder = folder
		p.lastDistance = p.folderDistance(folder)
	}
	if p.lastDistance == distanceSameFolder {
		if distance, ok := p.files[file]; ok {
			return distance
		}
	}
	return p.lastDistance
}

func (p *proximity) folderDistance(folder string) int {
	if distance, ok := p.folders[folder]; ok {
		return distance
	}
	top := folder
	for above := folderOf(folder); above != ""; above = folderOf(above) {
		if distance, ok := p.folders[above]; ok {
			return levelUp(distance)
		}
		top = above
	}
	switch top {
	case "", "include", "lib", "kernel", "mm", "src":
		return distanceShared
	}
	return distanceFar
}

// nearestFirst returns the paths that start with prefix, in the order of their distance.
func (p *proximity) nearestFirst(paths []string, prefix string) []string {
	var nearest buckets[string]
	for _, file := range paths {
		if strings.HasPrefix(file, prefix) {
			nearest.add(p.distance(file), file)
		}
	}
	return slices.Collect(nearest.all())
}

// fileRank is a file's place in the order of search.
// Manuals and data come after all code, unless they are open or reported.
func (r *request) fileRank(file int) int {
	distance := r.proximity.distance(r.tree.paths[file])
	switch role := r.tree.roles[file]; {
	case distance <= distanceReported:
		return distance
	case distance == distanceSameFolder && role == rolePeripheral:
		return distance
	default:
		return int(role)*distances + distance
	}
}

// buckets holds items under small whole ranks, and yields them by rank, then in the order they were added.
type buckets[T any] [][]T

func (b *buckets[T]) add(rank int, item T) {
	for len(*b) <= rank {
		*b = append(*b, nil)
	}
	(*b)[rank] = append((*b)[rank], item)
}

func (b buckets[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, items := range b {
			for _, item := range items {
				if !yield(item) {
					return
				}
			}
		}
	}
}
