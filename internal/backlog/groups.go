package backlog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/store"
)

// A run gets at most maxInputs of its bug's inputs, because each is run many times on every candidate.
const maxInputs = 20

// Input is one file of a fuzzer's folder.
type Input struct {
	Path    string    `json:"path"`
	Content store.Ref `json:"content"`
	Size    int       `json:"size"`
}

// Build names what inputs are run on.
type Build struct {
	Commit string `json:"commit"`
	// Recipe is a hash of the whole case, with the commit.
	Recipe string `json:"recipe"`
}

// Group is one bug.
type Group struct {
	ID     string        `json:"crash"`
	Report *crash.Report `json:"report"`
	// Lead is the input that gave the report, and Commit the last commit at which it was run.
	Lead   Input  `json:"lead"`
	Commit string `json:"commit"`
	// Gone means that a later commit ended the crash, so an input that now looks the same shows another bug.
	Gone bool `json:"gone,omitempty"`
}

// Groups remembers what each input does, so that it is run once.
type Groups struct {
	Version int     `json:"version"`
	Bugs    []Group `json:"bugs"`
	// Members gives the bug of each input that crashes.
	Members map[store.Ref]string `json:"members"`
	// Harmless gives the recipe on which an input did not crash. It is run again on another.
	Harmless map[store.Ref]string `json:"harmless"`
}

// runInput returns the crash that an input causes, or nil if it causes none.
type runInput = func(Input) (*crash.Report, error)

// Knows reports whether an input need not be run.
func (g *Groups) Knows(content store.Ref, build Build) bool {
	return g.Members[content] != "" || g.Harmless[content] == build.Recipe
}

// Add runs an input and files it under its bug. newID makes the id of a new bug from its first input's hash.
func (g *Groups) Add(input Input, build Build, run runInput, newID func(string) string) error {
	report, err := run(input)
	if err != nil {
		return err
	}
	if report == nil {
		g.Harmless[input.Content] = build.Recipe
		return nil
	}
	delete(g.Harmless, input.Content)
	for i := range g.Bugs {
		bug := &g.Bugs[i]
		if bug.Gone || !crash.Same(bug.Report, report) {
			continue
		}
		bug.recheck(build, run)
		if !bug.Gone {
			g.Members[input.Content] = bug.ID
			return nil
		}
	}
	bug := Group{ID: newID(string(input.Content)), Report: report, Lead: input, Commit: build.Commit}
	g.Bugs = append(g.Bugs, bug)
	g.Members[input.Content] = bug.ID
	return nil
}

// recheck finds out, once for each commit, whether the bug is gone. If its input cannot be run, the bug stays.
func (g *Group) recheck(build Build, run runInput) {
	if g.Commit == build.Commit {
		return
	}
	g.Commit = build.Commit
	if report, err := run(g.Lead); err == nil {
		g.Gone = report == nil || !crash.Same(g.Report, report)
	}
}

// Report returns a bug's report, or nil.
func (g *Groups) Report(id string) *crash.Report {
	if i := slices.IndexFunc(g.Bugs, func(bug Group) bool { return bug.ID == id }); i >= 0 {
		return g.Bugs[i].Report
	}
	return nil
}

// Sightings returns the bugs that these inputs show. Files with equal content count once.
func (g *Groups) Sightings(inputs []Input) []Sighting {
	inputs = slices.SortedStableFunc(slices.Values(inputs), func(a, b Input) int {
		return cmp.Or(a.Size-b.Size, cmp.Compare(a.Content, b.Content))
	})
	inputs = slices.CompactFunc(inputs, func(a, b Input) bool { return a.Content == b.Content })
	byBug := map[string][]Input{}
	for _, input := range inputs {
		id := g.Members[input.Content]
		byBug[id] = append(byBug[id], input)
	}
	var sightings []Sighting
	for _, bug := range g.Bugs {
		if len(byBug[bug.ID]) > 0 && !bug.Gone {
			sightings = append(sightings, bug.sighting(byBug[bug.ID]))
		}
	}
	return sightings
}

// sighting describes the bug by its inputs, which come smallest first.
func (g *Group) sighting(inputs []Input) Sighting {
	s := Sighting{ID: g.ID, Title: g.Report.Title, Source: Inputs, Origin: inputs[0].Path, Hits: len(inputs)}
	var hashes strings.Builder
	for _, input := range inputs[:min(len(inputs), maxInputs)] {
		s.Inputs = append(s.Inputs, input.Path)
		hashes.WriteString(string(input.Content) + " ")
	}
	s.Reproducer = Fingerprint([]byte(hashes.String()))
	return s
}

// Fingerprint is a short name for some content, and empty for none.
func Fingerprint(content []byte) string {
	const length = 12
	hash := string(store.Hash(content))
	return hash[:min(length, len(hash))]
}
