package tools

import (
	"context"
	"errors"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/tools/internal/linematch"
)

// Query is one search. Kind is "definition", "code" or "commits".
type Query struct {
	Kind, Pattern, Path string
	Limit               int
}

// SearchResult is the answer to a Query.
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
func Search(ctx context.Context, where Options, q Query) (SearchResult, error) {
	action, err := q.action()
	if err != nil {
		return SearchResult{}, err
	}
	searcher, err := Open(ctx, where)
	if err != nil {
		return SearchResult{}, err
	}
	defer searcher.Close()
	if q.Kind == "commits" {
		if err := searcher.Index(ctx); err != nil {
			return SearchResult{}, err
		}
	}
	answer, err := searcher.Do(ctx, action, Scope{Results: q.Limit})
	if bad, ok := errors.AsType[*BadAction](err); ok {
		return SearchResult{}, fault.Setup("%w", bad)
	}
	return searchResultOf(answer), err
}

func (q Query) action() (Action, error) {
	switch q.Kind {
	case "definition":
		return Action{Name: "search_definition", Args: []string{q.Path, q.Pattern}}, nil
	case "code", "commits":
		// A bad pattern is refused now, not after minutes of indexing.
		if _, err := linematch.Compile(q.Pattern); err != nil {
			return Action{}, fault.Setup("%w", err)
		}
		return Action{Name: "search_" + q.Kind, Args: []string{q.Pattern, q.Path}}, nil
	}
	return Action{}, fault.Setup("%q cannot be searched; say definition, code or commits", q.Kind)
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
