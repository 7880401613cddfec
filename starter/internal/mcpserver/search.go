package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/tools"
)

const (
	defaultResults = 5
	// maxResults already fills much of an agent's context.
	maxResults = 100
)

type atCommit struct {
	Commit string `json:"commit,omitempty" jsonschema:"a commit, branch or tag; by default the case's commit, or else HEAD"`
}

type scope struct {
	atCommit
	Limit int `json:"limit,omitempty" jsonschema:"how many results to show: 5 by default, and at most 100"`
}

type definitionInput struct {
	Name string `json:"name" jsonschema:"such as ring_pop, struct inode or Parser::next"`
	File string `json:"file,omitempty" jsonschema:"look only in this file of the repository"`
	scope
}

type patternInput struct {
	Pattern string `json:"pattern" jsonschema:"a regular expression (RE2), matched within a line; (?i) ignores case"`
	Path    string `json:"path,omitempty" jsonschema:"look only under paths that start with this, such as fs/ext4/"`
	scope
}

type triageInput struct {
	Report string `json:"report" jsonschema:"the text of a log that holds the report; quoting, time stamps and colours do no harm"`
	atCommit
}

func readOnly(name, description string) *mcp.Tool {
	return &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}}
}

func (s *Server) addSearches(server *mcp.Server) {
	mcp.AddTool(server, readOnly("search_definition", "Show the whole definition of a C or C++ function, type, macro or variable."),
		func(ctx context.Context, r *mcp.CallToolRequest, in definitionInput) (*mcp.CallToolResult, tools.SearchResult, error) {
			return s.search(ctx, r, in.scope, tools.Query{Kind: "definition", Pattern: in.Name, Path: in.File})
		})
	mcp.AddTool(server, readOnly("search_code", "Find the lines that match a pattern, each with its enclosing function."), s.searchFor("code"))
	mcp.AddTool(server, readOnly("search_commits", "Find the commits whose message or changed lines match a pattern. "+
		"The first call on a long history waits for its index."), s.searchFor("commits"))
	mcp.AddTool(server, readOnly("triage", "Read a sanitizer's or the kernel's crash report. Gives its stacks, the source of its frames, "+
		"the commits that last changed those lines, and past fixes of those functions."), s.triage)
}

func (s *Server) searchFor(kind string) mcp.ToolHandlerFor[patternInput, tools.SearchResult] {
	return func(ctx context.Context, r *mcp.CallToolRequest, in patternInput) (*mcp.CallToolResult, tools.SearchResult, error) {
		return s.search(ctx, r, in.scope, tools.Query{Kind: kind, Pattern: in.Pattern, Path: in.Path})
	}
}

func (s *Server) search(ctx context.Context, r *mcp.CallToolRequest, in scope, q tools.Query) (*mcp.CallToolResult, tools.SearchResult, error) {
	if q.Limit = cmp.Or(in.Limit, defaultResults); q.Limit < 1 || q.Limit > maxResults {
		return nil, tools.SearchResult{}, fault.Setup("limit is %d; give a number from 1 to %d", q.Limit, maxResults)
	}
	p, stop := startProgress(ctx, r)
	defer stop()
	found, err := tools.Search(ctx, s.source(in.atCommit, p), q)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: found.Prose()}}}, found, err
}

func (s *Server) triage(ctx context.Context, r *mcp.CallToolRequest, in triageInput) (*mcp.CallToolResult, tools.TriageResult, error) {
	p, stop := startProgress(ctx, r)
	defer stop()
	result, err := tools.Triage(ctx, s.source(in.atCommit, p), "the text", strings.NewReader(in.Report))
	return nil, result, err
}

func (s *Server) source(at atCommit, p *progress) tools.Options {
	return tools.Options{
		Repo: s.Repo, Commit: cmp.Or(at.Commit, s.Commit), IndexDir: s.State.Dir.Join(state.Indexes),
		Progress: func(what string, done, total int) {
			p.setMessage(fmt.Sprintf("Indexing %s: %d of %d.", what, done, total))
		},
	}
}
