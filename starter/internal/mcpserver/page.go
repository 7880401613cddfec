package mcpserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/code-researcher/code-researcher/internal/fault"
)

const (
	defaultPageItems = 20
	// maxPageBytes ends a page early. It is about ten thousand tokens.
	maxPageBytes = 32 << 10
)

// pageInput is the part of a call that chooses a page of a list.
type pageInput struct {
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
}

// page is a part of a list.
type page[Item any] struct {
	Items []Item `json:"items"`
	Total int    `json:"total"`
	// NextOffset is set if more items follow.
	NextOffset int `json:"next_offset,omitempty"`
}

// pagedSchema adds the arguments of pageInput to a tool's own.
func pagedSchema(own map[string]property, required ...string) schema {
	properties := map[string]property{
		"offset": {Type: "integer", Description: "how many items to skip; give an answer's next_offset to go on"},
		"limit": {Type: "integer", Description: fmt.Sprintf(
			"how many items to show: %d by default, and at most %d; fewer if they are long",
			defaultPageItems, maxResults)},
	}
	maps.Copy(properties, own)
	return objectSchema(properties, required...)
}

// recordTool is a tool that reads stored records. Its answer has no fixed schema, since records gain fields.
func recordTool(name, description string, input schema) *mcp.Tool {
	tool := readOnlyTool(name, description, input)
	tool.OutputSchema = json.RawMessage(`{"type": "object"}`)
	return tool
}

func pageOf[Item any](all []Item, in pageInput) (page[Item], error) {
	result := page[Item]{Items: []Item{}, Total: len(all)}
	if in.Limit < 0 || in.Limit > maxResults {
		return result, fault.Setup("limit is %d; give a number from 1 to %d", in.Limit, maxResults)
	}
	if in.Offset < 0 || in.Offset > len(all) {
		return result, fault.Setup("offset is %d; give a number from 0 to %d", in.Offset, len(all))
	}
	size := 0
	for i, item := range all[in.Offset:] {
		encoded, err := json.Marshal(item)
		if err != nil {
			return result, err
		}
		size += len(encoded)
		if i == cmp.Or(in.Limit, defaultPageItems) || i > 0 && size > maxPageBytes {
			result.NextOffset = in.Offset + i
			break
		}
		result.Items = append(result.Items, item)
	}
	return result, nil
}
