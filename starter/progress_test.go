package starter

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestUnreadableProgressCostsOnlyOneWarning(t *testing.T) {
	for name, test := range map[string]struct {
		// folder is a pattern for where the command reads its progress.
		folder string
		start  func(b *bench) *process
		// lastLine is progress that comes after the damage has been mended.
		lastLine string
	}{
		"a run": {
			folder:   "runs/*/steps",
			start:    func(b *bench) *process { return b.fix("--runs", "1", "--profile", "paper") },
			lastLine: "accepted: ",
		},
		"a night": {
			folder: "nightly/nights/*/events",
			start: func(b *bench) *process {
				b.write("case/case.yaml", strings.Replace(caseFile, "$CASE_DIR/input.txt", "$INPUT", 1))
				require.NoError(b, os.Mkdir(b.path("found"), 0o755))
				b.write("found/crash-1", "4")
				return b.nightly("run")
			},
			lastLine: "  accepted  ",
		},
		"an evaluation": {
			folder: "evaluations/*/notes",
			start: func(b *bench) *process {
				b.makeSuite()
				return b.eval("suite", "-k", "1", "--no-grade", "--profile", "paper")
			},
			lastLine: "resolved",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			mended := make(chan struct{})
			b.script(func(ctx context.Context, r request) string {
				if r.phase == runs.Synthesis {
					select {
					case <-mended:
					case <-ctx.Done():
					}
				}
				return goodModel(ctx, r)
			})
			command := test.start(b)
			b.waitForRequests(runs.Synthesis, 1)

			folders, err := filepath.Glob(b.path("state/store/" + test.folder))
			require.NoError(t, err)
			require.Len(t, folders, 1)
			damaged := filepath.Join(folders[0], "damaged.json")
			require.NoError(t, os.WriteFile(damaged, []byte("{"), 0o600))
			time.Sleep(4 * time.Second) // long enough for several reads
			require.NoError(t, os.Remove(damaged))
			close(mended)

			progress := command.ends(statusOK).stderr.String()
			require.Equal(t, 1, strings.Count(progress, "warning: the progress cannot be read"), progress)
			_, afterWarning, _ := strings.Cut(progress, "cannot be read")
			require.Contains(t, afterWarning, test.lastLine)
		})
	}
}
