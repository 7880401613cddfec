package starter

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
)

var updateTranscripts = flag.Bool("update-transcripts", false, "rewrite testdata/transcripts from today's prompts")

// machineSpecific matches addresses and the frames below main, which depend on the compiler and the C library.
var machineSpecific = regexp.MustCompile(`(?m)^ *#[2-9] .*\n|0x[0-9a-f]+ `)

// TestPromptsMatchTheirTranscripts makes every change to what a model is sent show up in review.
func TestPromptsMatchTheirTranscripts(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"full":             {"--hint", "Mind the bound."},
		"paper":            {"--profile", "paper"},
		"no-commit-search": {"--no-commit-search", "--no-review"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newTestMachine(t)
			m.script(clumsyModel(name == "full"))
			m.fix(flags...).requireExit(statusOK)

			got := machineSpecific.ReplaceAllString(transcript(m.requests()), "")
			golden := filepath.Join("testdata", "transcripts", name+".txt")
			if *updateTranscripts {
				require.NoError(t, os.WriteFile(golden, []byte(got), 0o644))
			}
			want, err := os.ReadFile(golden)
			require.NoError(t, err)
			require.Equal(t, string(want), got, "if the change is meant, run this test with -update-transcripts")
		})
	}
}

// clumsyModel is a model that tries every action and makes every kind of mistake before it gets the patch right.
func clumsyModel(wrongPatchFirst bool) func(context.Context, request) string {
	analysis := []string{
		`I will read it.
<actions>
search_definition("lookup")
search_code("SIZE")
search_commits("squares")
find_references("squares")
read_lines("table.h", 1, 2)
blame("table.c", "lookup")
show_commit("HEAD")
</actions>`,
		"I forget the block.",
		`I repeat myself.
<actions>
search_code("SIZE")
search_code()
guess("lookup")
close_definition("table.h", "SIZE", 1)
not an action
</actions>`,
	}
	synthesis := []string{"<hypothesis>There is no patch yet.</hypothesis>"}
	if wrongPatchFirst {
		synthesis = append(synthesis, patchReply("index > SIZE + 1"))
	}
	return func(ctx context.Context, r request) string {
		if r.phase == runs.Analysis && r.nth <= len(analysis) {
			return analysis[r.nth-1]
		}
		if r.phase == runs.Synthesis && r.nth <= len(synthesis) {
			return synthesis[r.nth-1]
		}
		return goodModel(ctx, r)
	}
}

// transcript writes out each message once. Where a later call repeats one, it names the first.
func transcript(requests []request) string {
	var out strings.Builder
	firstSeen := map[model.Message]string{}
	for i, r := range requests {
		fmt.Fprintf(&out, "======== call %d: %s at temperature %.1f\n", i+1, r.phase, r.Temperature)
		for j, message := range r.Messages {
			if place, seen := firstSeen[message]; seen {
				fmt.Fprintf(&out, "-------- %s, as in %s\n", message.Role, place)
				continue
			}
			firstSeen[message] = fmt.Sprintf("call %d, message %d", i+1, j+1)
			fmt.Fprintf(&out, "-------- %s\n%s\n", message.Role, message.Content)
		}
	}
	return out.String()
}
