package backlog

import (
	"cmp"
	"maps"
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
	// LastSeen is then the last commit at which it crashed, if that is known.
	Gone     bool   `json:"gone,omitempty"`
	LastSeen string `json:"last_seen,omitempty"`
	// Examined is the last run whose rejected patch has been tried on each input by itself.
	Examined string `json:"examined,omitempty"`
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
// The bugs must have been rechecked on the build.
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
	for _, bug := range g.Bugs {
		if !bug.Gone && crash.Same(bug.Report, report) {
			g.Members[input.Content] = bug.ID
			return nil
		}
	}
	key := string(input.Content)
	if _, taken := g.Find(newID(key)); taken {
		key += build.Commit // The input has led another bug, which has gone.
	}
	bug := Group{ID: newID(key), Report: report, Lead: input, Commit: build.Commit}
	g.Bugs = append(g.Bugs, bug)
	g.Members[input.Content] = bug.ID
	return nil
}

// Checked reports whether every bug's lead has been run at a build's commit.
func (g *Groups) Checked(build Build) bool {
	return !slices.ContainsFunc(g.Bugs, func(bug Group) bool { return bug.Commit != build.Commit })
}

// Recheck finds out, once for each commit, which bugs have gone and which have come back.
// A bug whose lead cannot be run stays as it is.
func (g *Groups) Recheck(build Build, run runInput) {
	for i := range g.Bugs {
		bug := &g.Bugs[i]
		if bug.Commit == build.Commit {
			continue
		}
		report, err := run(bug.Lead)
		if err != nil {
			continue
		}
		wasGone := bug.Gone
		bug.Gone = report == nil || !crash.Same(bug.Report, report)
		if bug.Gone && !wasGone {
			bug.LastSeen = bug.Commit
			// Any of its inputs that still crash show another bug, so all are run again.
			maps.DeleteFunc(g.Members, func(_ store.Ref, id string) bool { return id == bug.ID })
		}
		bug.Commit = build.Commit
	}
}

// Split notes that a run's patch has been tried on a bug's inputs, and makes another bug of those that are apart.
// They look the same as the rest, so later inputs stay with the first bug until a patch tells them apart too.
func (g *Groups) Split(id, run string, apart []Input, newID func(string) string) {
	bug := &g.Bugs[slices.IndexFunc(g.Bugs, func(bug Group) bool { return bug.ID == id })]
	bug.Examined = run
	if len(apart) == 0 {
		return
	}
	other := Group{ID: newID(string(apart[0].Content) + run), Report: bug.Report, Lead: apart[0], Commit: bug.Commit}
	g.Bugs = append(g.Bugs, other)
	for _, input := range apart {
		g.Members[input.Content] = other.ID
	}
}

// Find returns the bug of an id, if the inputs have shown one.
func (g *Groups) Find(id string) (Group, bool) {
	if i := slices.IndexFunc(g.Bugs, func(bug Group) bool { return bug.ID == id }); i >= 0 {
		return g.Bugs[i], true
	}
	return Group{}, false
}

// Report returns a bug's report, or nil.
func (g *Groups) Report(id string) *crash.Report {
	bug, _ := g.Find(id)
	return bug.Report
}

// Sightings returns the bugs that these inputs show. Files with equal content count once.
func (g *Groups) Sightings(inputs []Input) []Sighting {
	byBug := map[string][]Input{}
	for _, input := range smallestFirst(inputs) {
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

// Inputs returns those of the inputs that a run of a bug is given.
func (g *Groups) Inputs(id string, inputs []Input) []Input {
	own := slices.DeleteFunc(smallestFirst(inputs), func(input Input) bool { return g.Members[input.Content] != id })
	return own[:min(len(own), maxInputs)]
}

// smallestFirst returns a copy in which files with equal content count once.
func smallestFirst(inputs []Input) []Input {
	inputs = slices.SortedStableFunc(slices.Values(inputs), func(a, b Input) int {
		return cmp.Or(a.Size-b.Size, cmp.Compare(a.Content, b.Content))
	})
	return slices.CompactFunc(inputs, func(a, b Input) bool { return a.Content == b.Content })
}

// sighting describes the bug by its inputs, which come smallest first.
func (g *Group) sighting(inputs []Input) Sighting {
	s := Sighting{ID: g.ID, Title: g.Report.Title, Source: Inputs, Origin: inputs[0].Path, Hits: len(inputs)}
	s.Severity = g.Report.Rate().Severity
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
