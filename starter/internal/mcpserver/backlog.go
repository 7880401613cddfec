package mcpserver

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/code-researcher/code-researcher/internal/backlog"
)

// backlogsFolder has a folder for each backlog, named after its key.
const backlogsFolder = "nightly/backlogs/"

type listBacklogInput struct {
	pageInput
	Crash string `json:"crash"`
}

func (s *Server) addBacklog(server *mcp.Server) {
	mcp.AddTool(server, recordTool("list_backlog",
		"List the crashes that nightly work has seen, newest first, each with what was tried. show_run has the rest.",
		pagedSchema(map[string]property{
			"crash": {Type: "string", Description: "only the crashes whose id begins with this, or whose title has it"},
		})), s.listBacklog)
}

func (s *Server) listBacklog(
	ctx context.Context, _ *mcp.CallToolRequest, in listBacklogInput,
) (*mcp.CallToolResult, page[backlog.Entry], error) {
	folders, err := s.State.Blobs.List(ctx, backlogsFolder)
	if err != nil {
		return nil, page[backlog.Entry]{}, err
	}
	var chosen []backlog.Entry
	for _, folder := range folders {
		crashes := backlog.Backlog{State: s.State.Dir, Blobs: s.State.Blobs, Key: path.Base(folder)}
		entries, err := crashes.Entries(ctx)
		if err != nil {
			return nil, page[backlog.Entry]{}, err
		}
		for _, entry := range entries {
			if strings.HasPrefix(entry.ID, in.Crash) || strings.Contains(entry.Title, in.Crash) {
				chosen = append(chosen, entry)
			}
		}
	}
	slices.SortFunc(chosen, func(a, b backlog.Entry) int {
		return cmp.Or(b.FirstSeen.Compare(a.FirstSeen), cmp.Compare(a.ID, b.ID))
	})
	result, err := pageOf(chosen, in.pageInput)
	return nil, result, err
}
