package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/tools"
)

const (
	defaultResults = 5
	// maxResults already fills much of an agent's context.
	maxResults = 100
)

var (
	commitProperty = property{
		Type:        "string",
		Description: "a commit, branch or tag; by default the case's commit, or else HEAD",
	}
	limitProperty = property{
		Type:        "integer",
		Description: fmt.Sprintf("how many results to show: %d by default, and at most %d", defaultResults, maxResults),
	}
)

// arguments holds a call's arguments by name. Numbers are kept as their digits, which is how actions take them.
type arguments map[string]argument

type argument string

func (a *argument) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = argument(data)
	return nil
}

func readOnlyTool(name, description string, input schema) *mcp.Tool {
	return &mcp.Tool{
		Name:        name,
		Description: description,
		InputSchema: input,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
	}
}

// addSearches makes a tool of each search in the table of the model's actions.
func (s *Server) addSearches(server *mcp.Server) {
	for _, spec := range tools.Actions() {
		if spec.Effect == tools.Searches {
			mcp.AddTool(server, readOnlyTool(spec.Name, spec.Description, searchSchema(spec)), s.searchHandler(spec))
		}
	}
}

func searchSchema(spec tools.ActionSpec) schema {
	properties := map[string]property{"commit": commitProperty}
	if spec.HasLimit {
		properties["limit"] = limitProperty
	}
	var required []string
	for _, param := range spec.Params {
		kind := "string"
		if param.Integer {
			kind = "integer"
		}
		properties[param.Name] = property{Type: kind, Description: param.Description}
		if !param.Optional {
			required = append(required, param.Name)
		}
	}
	return objectSchema(properties, required...)
}

func (s *Server) searchHandler(spec tools.ActionSpec) mcp.ToolHandlerFor[arguments, tools.SearchResult] {
	return func(
		ctx context.Context, request *mcp.CallToolRequest, in arguments,
	) (*mcp.CallToolResult, tools.SearchResult, error) {
		limit, err := parseLimit(string(in["limit"]))
		if err != nil {
			return nil, tools.SearchResult{}, err
		}
		args := make([]string, len(spec.Params))
		for i, param := range spec.Params {
			args[i] = string(in[param.Name])
		}
		p, stop := startProgress(ctx, request)
		defer stop()
		result, err := spec.Search(ctx, s.searchOptions(string(in["commit"]), p), args, limit)
		if err != nil {
			return nil, tools.SearchResult{}, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result.Prose()}}}, result, nil
	}
}

// parseLimit reads the limit of a call. One that is missing or zero means the default.
func parseLimit(digits string) (int, error) {
	limit, err := strconv.Atoi(cmp.Or(digits, "0"))
	if err != nil || limit < 0 || limit > maxResults {
		return 0, fault.Setup("limit is %s; give a number from 1 to %d", digits, maxResults)
	}
	return cmp.Or(limit, defaultResults), nil
}

type triageInput struct {
	Report string `json:"report"`
	Commit string `json:"commit"`
}

func (s *Server) addTriage(server *mcp.Server) {
	const description = "Read a sanitizer's or the kernel's crash report. Gives its severity, its stacks, the " +
		"source of its frames, the commits that last changed those lines, and past fixes of those functions."
	report := property{
		Type:        "string",
		Description: "the text of a log that holds the report; quoting, time stamps and colours do no harm",
	}
	input := objectSchema(map[string]property{"report": report, "commit": commitProperty}, "report")
	tool := readOnlyTool("triage", description, input)
	tool.OutputSchema = outputSchema[tools.TriageResult]()
	mcp.AddTool(server, tool, s.triage)
}

func (s *Server) triage(
	ctx context.Context, request *mcp.CallToolRequest, in triageInput,
) (*mcp.CallToolResult, tools.TriageResult, error) {
	p, stop := startProgress(ctx, request)
	defer stop()
	result, err := tools.Triage(ctx, s.searchOptions(in.Commit, p), "the text", strings.NewReader(in.Report))
	return nil, result, err
}

// searchOptions says where a call searches. commit may be empty.
func (s *Server) searchOptions(commit string, p *progress) tools.Options {
	options := tools.NewOptions(s.State, s.Repo)
	options.Commit = cmp.Or(commit, s.Commit)
	options.Progress = func(what string, done, total int) {
		p.setMessage(fmt.Sprintf("Indexing %s: %d of %d.", what, done, total))
	}
	return options
}
