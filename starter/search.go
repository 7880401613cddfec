package starter

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/linematch"
	"github.com/code-researcher/code-researcher/tools"
)

// searched is the result of search.
type searched struct {
	Results []searchResult `json:"results"`
	// More is whether --limit left results out.
	More bool `json:"more"`
	// Text is the answer as the model would read it, apart from the listings of definitions.
	Text string `json:"text"`
}

// searchResult is a line, a definition or a commit.
type searchResult struct {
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

// search is what one search command was asked.
type search struct {
	source
	kind, pattern, path string
	limit               int
}

func searchCommand(a *app) *cobra.Command {
	var asked search
	command := &cobra.Command{
		Use:   "search definition|code|commits PATTERN",
		Short: "Search a repository with the model's own tools",
		Long: `Search a repository at one commit, with the model's own tools.

  definition   whole C and C++ definitions of a name
  code         lines that match a regular expression (RE2)
  commits      commits whose message or changed lines match one

Indexes are built on first use. Put -- before a pattern that starts with a dash.`,
		Example: `  code-researcher search definition 'struct inode' --repo ~/linux
  code-researcher search code 'kfree\(.*->name' --repo ~/linux --path fs/
  code-researcher search commits '(?i)double free' --limit 20 --json`,
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			asked.kind, asked.pattern = args[0], args[1]
			return a.search(command.Context(), asked)
		},
	}
	asked.addFlags(command)
	command.Flags().IntVar(&asked.limit, "limit", 5, "how many results to show")
	command.Flags().StringVar(&asked.path, "path", "", "only paths that start with this; for a definition, only this file")
	a.addJSON(command)
	return command
}

// maxSearchLimit keeps sums of limits from overflowing. No reader wants more.
const maxSearchLimit = 1_000_000

func (s search) action() (tools.Action, error) {
	if s.limit < 1 || s.limit > maxSearchLimit {
		return tools.Action{}, fault.Setup("--limit is %d; give a number from 1 to %d", s.limit, maxSearchLimit)
	}
	switch s.kind {
	case "definition":
		return tools.Action{Name: "search_definition", Args: []string{s.path, s.pattern}}, nil
	case "code", "commits":
		// A bad pattern is refused now, not after minutes of indexing.
		if _, err := linematch.Compile(s.pattern); err != nil {
			return tools.Action{}, fault.Setup("%w", err)
		}
		return tools.Action{Name: "search_" + s.kind, Args: []string{s.pattern, s.path}}, nil
	}
	return tools.Action{}, fault.Setup("%q cannot be searched; say definition, code or commits", s.kind)
}

func (a *app) search(ctx context.Context, asked search) error {
	action, err := asked.action()
	if err != nil {
		return err
	}
	return a.withSearcher(ctx, asked.source, func(s *tools.Searcher, _ string) error {
		if asked.kind == "commits" {
			if err := s.Index(ctx); err != nil {
				return err
			}
		}
		answer, err := s.Do(ctx, action, tools.Scope{Results: asked.limit})
		if bad, ok := errors.AsType[*tools.BadAction](err); ok {
			return fault.Setup("%w", bad)
		} else if err != nil {
			return err
		}
		return printResult(a, searchedOf(answer), func() {
			for _, d := range answer.Definitions {
				a.print(plain, "%s\n", d.Listing)
			}
			a.print(plain, "%s", answer.Text)
		})
	})
}

func searchedOf(answer tools.Answer) searched {
	results := []searchResult{}
	for _, d := range answer.Definitions {
		results = append(results, searchResult{
			File: d.File, Line: d.Line, Text: d.Listing, Name: d.Name, Kind: d.Kind, StartLine: d.Start, EndLine: d.End,
		})
	}
	for _, m := range answer.Matches {
		results = append(results, searchResult{File: m.File, Line: m.Line, Text: m.Text, Within: m.Within})
	}
	for _, c := range answer.Commits {
		results = append(results, searchResult{Commit: c.ID, Date: c.Date, Author: c.Author, Subject: c.Subject})
	}
	return searched{Results: results, More: answer.More, Text: answer.Text}
}
