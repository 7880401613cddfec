package tools

import (
	"context"
	"errors"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/tools/internal/linematch"
)

// Query is one search. Kind is "definition", "code" or "commits".
// Pattern is a name for the first, and a regular expression for the others.
// Path keeps the search to one file for the first, and to the paths that start with it for the others.
// A Limit of 0 means 5.
type Query struct {
	Kind, Pattern, Path string
	Limit               int
}

// kindPrefix makes an action's name of a Query's Kind.
const kindPrefix = "search_"

// SearchResult is the answer to a search.
type SearchResult struct {
	Results []Hit `json:"results"`
	// More is whether the limit left results out.
	More bool `json:"more"`
	// Text is the answer as the model would read it, apart from the listings of definitions.
	Text string `json:"text"`
}

// Hit is a line, a definition or a commit.
type Hit struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Text   string `json:"text,omitempty"`
	Within string `json:"within,omitempty"`

	Name      string `json:"name,omitempty"`
	Kind      string `json:"kind,omitempty"`
	StartLine int    `json:"start_line,omitempty"`
	EndLine   int    `json:"end_line,omitempty"`

	Commit  string `json:"commit,omitempty"`
	Date    string `json:"date,omitempty"`
	Author  string `json:"author,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// Prose returns the whole answer, for reading.
func (s SearchResult) Prose() string {
	var prose strings.Builder
	for _, hit := range s.Results {
		if hit.StartLine > 0 {
			prose.WriteString(hit.Text + "\n\n")
		}
	}
	return prose.String() + s.Text
}

// Search builds whatever index the query needs, and answers it.
func Search(ctx context.Context, options Options, q Query) (SearchResult, error) {
	spec := FindAction(kindPrefix + q.Kind)
	if spec.search == nil {
		return SearchResult{}, fault.Setup("%q cannot be searched; say %s", q.Kind, listKinds())
	}
	args := make([]string, len(spec.Params))
	for i, param := range spec.Params {
		if param.Optional {
			args[i] = q.Path
		} else {
			args[i] = q.Pattern
		}
	}
	return spec.Search(ctx, options, args, q.Limit)
}

// listKinds names the kinds of Query, as in "definition, code or commits".
func listKinds() string {
	var kinds []string
	for _, spec := range actions {
		if kind, ok := strings.CutPrefix(spec.Name, kindPrefix); ok {
			kinds = append(kinds, kind)
		}
	}
	last := len(kinds) - 1
	return strings.Join(kinds[:last], ", ") + " or " + kinds[last]
}

// Search builds whatever index the action needs, and carries it out once. args are in the order of Params.
func (a ActionSpec) Search(ctx context.Context, options Options, args []string, limit int) (SearchResult, error) {
	// A bad pattern is refused now, not after minutes of indexing.
	if err := a.checkPatterns(args); err != nil {
		return SearchResult{}, fault.Setup("%w", err)
	}
	searcher, err := Open(ctx, options)
	if err != nil {
		return SearchResult{}, err
	}
	defer searcher.Close()
	if a.historyIndex {
		if err := searcher.Index(ctx); err != nil {
			return SearchResult{}, err
		}
	}
	answer, err := searcher.Do(ctx, Action{Name: a.Name, Args: args}, Scope{Results: limit})
	if bad, ok := errors.AsType[*BadAction](err); ok {
		return SearchResult{}, fault.Setup("%w", bad)
	}
	if err != nil {
		return SearchResult{}, err
	}
	return searchResultOf(answer), nil
}

func (a ActionSpec) checkPatterns(args []string) error {
	for i, param := range a.Params {
		if !param.regex || i >= len(args) {
			continue
		}
		if _, err := linematch.Compile(args[i]); err != nil {
			return err
		}
	}
	return nil
}

func searchResultOf(answer Answer) SearchResult {
	results := []Hit{}
	for _, d := range answer.Definitions {
		results = append(results, Hit{
			File: d.File, Line: d.Line, Text: d.Listing, Name: d.Name, Kind: d.Kind, StartLine: d.Start, EndLine: d.End,
		})
	}
	for _, m := range answer.Matches {
		results = append(results, Hit{File: m.File, Line: m.Line, Text: m.Text, Within: m.Within})
	}
	for _, c := range answer.Commits {
		results = append(results, Hit{Commit: c.ID, Date: c.Date, Author: c.Author, Subject: c.Subject})
	}
	return SearchResult{Results: results, More: answer.More, Text: answer.Text}
}
