package workflows

import (
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/internal/text"
)

var (
	projectKey = temporal.NewSearchAttributeKeyKeyword("Project")
	crashKey   = temporal.NewSearchAttributeKeyKeyword("Crash")
	outcomeKey = temporal.NewSearchAttributeKeyKeyword("Outcome")
)

// SearchAttributes names the keywords by which runs and trajectories can be found.
func SearchAttributes() []string {
	return []string{projectKey.GetName(), crashKey.GetName(), outcomeKey.GetName()}
}

func (in RepairInput) label(ctx workflow.Context, updates ...temporal.SearchAttributeUpdate) {
	if in.Searchable {
		_ = workflow.UpsertTypedSearchAttributes(ctx, updates...) // It fails only when given nothing.
	}
}

// maxSummary keeps a summary and its activity's name within the 120 characters at which the UI's timeline cuts them.
// A code span that lost its end there would be read as Markdown.
const maxSummary = 96

// codeSpan keeps a summary as plain text, since Temporal's UI reads it as Markdown.
func codeSpan(line string) string {
	return "`" + strings.ReplaceAll(text.Line(line, maxSummary), "`", "'") + "`"
}

// codeBlock does the same for a workflow's details.
func codeBlock(block string) string {
	return "    " + strings.ReplaceAll(text.Printable(block), "\n", "\n    ")
}
