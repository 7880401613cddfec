package demo

import (
	"embed"
	"fmt"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// replies are those of a model that researched this crash without having seen its fix, unedited.
//
//go:embed replies/*.md
var replies embed.FS

// Reply returns the recorded reply to the nth model call of a phase, counted from 1.
func Reply(phase runs.Kind, nth int) (reply string, recorded bool) {
	content, err := replies.ReadFile(fmt.Sprintf("replies/%s-%d.md", phase, nth))
	return string(content), err == nil
}
