package backlog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/store"
)

// maxInputs of a bug go to its run: each is run many times on every candidate.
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
	// Lead is the input that gave the report, and Commit the last at which it was seen to.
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

// Knows reports whether an input need not be run.
func (g *Groups) Knows(content store.Ref, on Build) bool {
	return g.Members[content] != "" || g.Harmless[content] == on.Recipe
}

// Add runs an input and files it under its bug. name makes the id of a new bug.
func (g *Groups) Add(input Input, on Build, run func(Input) (*crash.Report, error), name func(string) string) error {
	report, err := run(input)
	if err != nil {
		return err
	} else if report == nil {
		g.Harmless[input.Content] = on.Recipe
		return nil
	}
	delete(g.Harmless, input.Content)
	for i := range g.Bugs {
		if bug := &g.Bugs[i]; !bug.Gone && crash.Same(bug.Report, report) && bug.stands(on, run) {
			g.Members[input.Content] = bug.ID
			return nil
		}
	}
	bug := Group{ID: name(string(input.Content)), Report: report, Lead: input, Commit: on.Commit}
	g.Bugs, g.Members[input.Content] = append(g.Bugs, bug), bug.ID
	return nil
}

// stands reports whether the bug is still there. If that cannot be told, it is taken to be.
func (g *Group) stands(on Build, run func(Input) (*crash.Report, error)) bool {
	if g.Commit != on.Commit {
		report, err := run(g.Lead)
		g.Commit, g.Gone = on.Commit, err == nil && (report == nil || !crash.Same(g.Report, report))
	}
	return !g.Gone
}

// Report returns a bug's report, or nil.
func (g *Groups) Report(id string) *crash.Report {
	if at := slices.IndexFunc(g.Bugs, func(bug Group) bool { return bug.ID == id }); at >= 0 {
		return g.Bugs[at].Report
	}
	return nil
}

// Sightings returns the bugs that these inputs show. Files with equal content count once.
func (g *Groups) Sightings(inputs []Input) (seen []Sighting) {
	inputs = slices.SortedStableFunc(slices.Values(inputs), func(a, b Input) int {
		return cmp.Or(a.Size-b.Size, cmp.Compare(a.Content, b.Content))
	})
	members := map[string][]Input{}
	for _, input := range slices.CompactFunc(inputs, func(a, b Input) bool { return a.Content == b.Content }) {
		members[g.Members[input.Content]] = append(members[g.Members[input.Content]], input)
	}
	for _, bug := range g.Bugs {
		own := members[bug.ID]
		if len(own) == 0 || bug.Gone {
			continue
		}
		sighting := Sighting{ID: bug.ID, Title: bug.Report.Title, Source: Inputs, Origin: own[0].Path, Hits: len(own)}
		var contents strings.Builder
		for _, input := range own[:min(len(own), maxInputs)] {
			sighting.Inputs = append(sighting.Inputs, input.Path)
			contents.WriteString(string(input.Content) + " ")
		}
		sighting.Reproducer = Fingerprint([]byte(contents.String()))
		seen = append(seen, sighting)
	}
	return seen
}

// Fingerprint is a short name for some content, and empty for none.
func Fingerprint(content []byte) string {
	const length = 12
	hash := string(store.Hash(content))
	return hash[:min(length, len(hash))]
}
