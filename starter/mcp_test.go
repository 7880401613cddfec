package starter

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/tools"
)

type toolArguments map[string]any

// agent is the SDK's own client, connected to `mcp` as a process.
type agent struct {
	*mcp.ClientSession
	b        *testMachine
	progress chan *mcp.ProgressNotificationParams
}

func (m *testMachine) agent(args ...string) agent {
	server := exec.Command(testProgram(m.T), slices.Concat([]string{"mcp"}, args, m.flags)...)
	server.Dir = m.dir
	server.Env = m.env
	server.Stderr = m.Output()
	a := agent{b: m, progress: make(chan *mcp.ProgressNotificationParams, 1000)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
			a.progress <- r.Params
		},
	})
	transport := &mcp.CommandTransport{Command: server, TerminateDuration: waitLimit}
	var err error
	a.ClientSession, err = client.Connect(m.Context(), transport, nil)
	require.NoError(m, err)
	m.Cleanup(func() { require.NoError(m, a.Close(), "the server ends well when its client hangs up") })
	return a
}

func (a agent) call(ctx context.Context, tool string, args toolArguments) (*mcp.CallToolResult, error) {
	params := &mcp.CallToolParams{Name: tool, Arguments: args}
	params.SetProgressToken(tool)
	return a.CallTool(ctx, params)
}

// text returns a call's text, and whether it is an error.
func (a agent) text(tool string, args toolArguments) (string, bool) {
	result, err := a.call(a.b.Context(), tool, args)
	require.NoError(a.b, err)
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func (a agent) refuses(want, tool string, args toolArguments) {
	message, refused := a.text(tool, args)
	require.True(a.b, refused, message)
	require.Contains(a.b, message, want)
}

func (a agent) search(tool string, args toolArguments) tools.SearchResult {
	return toolResult[tools.SearchResult](a, tool, args)
}

func (a agent) validate(args toolArguments) validation {
	return toolResult[validation](a, "validate", args)
}

func toolResult[T any](a agent, tool string, args toolArguments) (value T) {
	result, err := a.call(a.b.Context(), tool, args)
	require.NoError(a.b, err)
	require.False(a.b, result.IsError, "%v", result.Content[0])
	content, err := json.Marshal(result.StructuredContent)
	require.NoError(a.b, err)
	require.NoError(a.b, json.Unmarshal(content, &value))
	return value
}

const (
	tableReport = "> /home/ci/my work/table.c:9:16: runtime error: index 4 out of bounds for type 'int [4]'\r\n"
	idlePatch   = "--- a/table.h\n+++ b/table.h\n@@ -1,2 +1,2 @@\n" +
		" #define SIZE 4\n-int lookup(int index);\n+int lookup(int);\n"
)

func TestAnAgentSearchesAndTriages(t *testing.T) {
	m := newTestMachine(t)
	a := m.agent("--repo", "case/src")
	var names []string
	for tool, err := range a.Tools(t.Context(), nil) {
		require.NoError(t, err)
		names = append(names, tool.Name)
	}
	require.ElementsMatch(t, []string{
		"search_definition", "search_code", "search_commits", "find_references", "read_lines", "blame", "show_commit",
		"triage", "validate", "run_experiment", "list_runs", "show_run", "list_steps", "list_backlog",
	}, names)

	listing, _ := a.text("search_definition", toolArguments{"name": "lookup", "file": "table.c"})
	require.Contains(t, listing, "return squares[index];")
	command := m.start("search", "code", "SIZE", "--repo", "case/src", "--limit", "2", "--json").requireExit(statusOK)
	byCommand := decodeOutput[tools.SearchResult](command)
	require.Len(t, byCommand.Results, 2)
	require.Equal(t, byCommand, a.search("search_code", toolArguments{"pattern": "SIZE", "limit": 2}))
	require.Empty(t, a.search("search_code", toolArguments{"pattern": "squares", "commit": "HEAD~1"}).Results)
	commits := a.search("search_commits", toolArguments{"pattern": "squares"}).Results
	require.Equal(t, "table: look up squares", commits[0].Subject)
	triage := toolResult[tools.TriageResult](a, "triage", toolArguments{"report": tableReport})
	require.Equal(t, "table.c", triage.Suspects[0].File)
	require.Equal(t, "medium (an access out of bounds)", triage.Severity.String())

	a.refuses(`write free\(`, "search_code", toolArguments{"pattern": "free("})
	a.refuses("from 1 to 100", "search_code", toolArguments{"pattern": "a", "limit": 101})
	a.refuses("repo", "search_code", toolArguments{"pattern": "a", "repo": m.dir})
	a.refuses("holds no crash report", "triage", toolArguments{"report": "all is well"})
	a.refuses("mcp CASE", "validate", toolArguments{"patch": idlePatch})
}

func TestMCPOffersTheModelsOtherSearches(t *testing.T) {
	m := newTestMachine(t)
	a := m.agent("--repo", "case/src")
	head := m.repo.Git("rev-parse", "HEAD")

	uses := a.search("find_references", toolArguments{"name": "squares", "path": "table.c", "limit": 1}).Results
	require.NotEmpty(t, uses)
	use := uses[len(uses)-1]
	require.Equal(t, "lookup", use.Within)

	line, _ := a.text("read_lines", toolArguments{"file": "table.c", "from": use.Line, "to": use.Line})
	require.Equal(t, fmt.Sprintf("table.c, lines %[1]d-%[1]d\n%[1]d| %s", use.Line, use.Text), line)
	rest := a.search("read_lines", toolArguments{"file": "table.c", "from": 1, "to": 1_000_000_000})
	require.Contains(t, rest.Text, "[end of file]")

	require.Equal(t, head, a.search("blame", toolArguments{"file": "table.c", "name": "lookup"}).Results[0].Commit)
	require.Contains(t, a.search("show_commit", toolArguments{"id": head[:12]}).Text, "+"+use.Text)

	a.refuses("not the id of a commit in this history", "show_commit", toolArguments{"id": head, "commit": "HEAD~1"})
	a.refuses("there is no file", "read_lines", toolArguments{"file": "../case.yaml", "from": 1, "to": 9})
	a.refuses("integer", "read_lines", toolArguments{"file": "table.c", "from": "one", "to": 9})
	a.refuses(`missing properties: ["name"]`, "blame", toolArguments{"file": "table.c"})
	a.refuses("limit", "blame", toolArguments{"file": "table.c", "name": "lookup", "limit": 1})
}

func TestAnAgentValidatesOnlyTheCaseAsItWasAtTheStart(t *testing.T) {
	m := newTestMachine(t)
	a := m.agent("case")
	m.write("case/case.yaml", strings.Replace(caseFile, "build: ", "build: exit 1; ", 1))
	m.write("case/harness.c", "int main(void) { return 0; }")
	a.refuses("--any-case", "validate", toolArguments{"case": "case/case.yaml", "patch": idlePatch})
	a.refuses("no tracked file differs", "validate", toolArguments{})
	a.refuses("is over 4 MiB", "validate", toolArguments{"patch": idlePatch + strings.Repeat("x", 4<<20)})

	require.Equal(t, runs.StillCrashes, a.validate(toolArguments{"patch": idlePatch}).Verdict)
	m.write("case/src/table.c", strings.Replace(tableSource, "index > SIZE", goodCondition, 1))
	require.Equal(t, runs.Accepted, a.validate(toolArguments{}).Verdict)
	require.Equal(t, "M table.c", m.repo.Git("status", "--porcelain"))
}

func TestALongCallReportsProgressAndCanBeCancelled(t *testing.T) {
	m := newTestMachine(t)
	a := m.agent("--any-case")
	m.write("case/case.yaml", strings.Replace(caseFile, `./harness "`, `sleep 600; ./harness "`, 1)+"timeout: 1h\n")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := a.call(ctx, "validate", toolArguments{"case": "case", "patch": idlePatch})
		ended <- err
	}()
	m.waitFor(func() bool { return len(a.progress) >= 3 })
	require.Less(t, (<-a.progress).Progress, (<-a.progress).Progress)
	cancel()
	require.ErrorIs(t, <-ended, context.Canceled)

	m.write("case/case.yaml", caseFile) // the same build tree, which the cancelled call must have given up
	require.Equal(t, runs.StillCrashes, a.validate(toolArguments{"case": "case", "patch": idlePatch}).Verdict)

	m.write("case/case.yaml", caseFile+"crash: '-'\n") // standard input must not be the protocol's
	a.refuses("holds no crash report", "validate", toolArguments{"case": "case", "patch": idlePatch})
}
