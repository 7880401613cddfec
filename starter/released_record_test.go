package starter

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

var (
	releaseProgram = flag.String("release-program", "", "the absolute path of a released binary, to store its state")
	releaseName    = flag.String("release-name", "", "the name of that release")
)

// excludedFromArchive matches caches, logs and locks, and the results that no test reads.
var excludedFromArchive = []string{
	"./state/trees", "./state/cases", "./state/ccache", "./state/locks", "./state/results", "./state/*.log",
	"./state/temporal/addresses.json", "./state/temporal/ui-port", "*.lock", "*-shm", "*.sample",
}

// TestRecordReleasedState stores what a released binary writes. Run it once for each release, and replace no archive:
//
//	go test ./starter -run TestRecordReleasedState -release-program /path/to/code-researcher -release-name NAME
func TestRecordReleasedState(t *testing.T) {
	if *releaseProgram == "" {
		t.Skip("this stores a release's state; give -release-program and -release-name")
	}
	require.NotEmpty(t, *releaseName)
	archive := "testdata/state-" + *releaseName + ".tar.zst"
	require.NoFileExists(t, archive)

	h := newHome(newTestMachine(t), *releaseProgram)
	h.layOutCases()
	var stall atomic.Bool
	h.script(func(ctx context.Context, r request) string {
		// The second call of the research comes after one that has been paid for.
		if len(r.Messages) > 2 && stall.CompareAndSwap(true, false) {
			<-ctx.Done()
		}
		return goodModel(ctx, r)
	})
	killMidway := func(args ...string) *process {
		stall.Store(true)
		p := h.start(args...)
		h.waitFor(func() bool { return !stall.Load() })
		require.NoError(t, p.Process.Kill())
		return p.requireExit(statusKilled)
	}

	h.saveID("finished-run", h.runJSON(storedRun("fix", "case/case.yaml", "--out", "out")...))
	h.saveID("finished-evaluation", h.runJSON(storedRun("eval", "suite", "--out", "scores", "--runs", "1")...))
	h.runJSON(storedNight("fuzzed", "run")...)
	h.saveID("interrupted-run", killMidway(storedRun("fix", "case/case.yaml")...))
	h.saveID("interrupted-evaluation", killMidway(storedRun("eval", "suite", "--runs", "1")...))
	killMidway(storedNight("other", "run")...)
	for name, args := range h.readOnlyCommands() {
		h.write("printed/"+name+".json", h.runJSON(args...).stdout.String())
	}
	// The first night is due just after the recording, so on any later date there is a missed one to make up for.
	due := time.Now().UTC().Add(2 * time.Minute).Truncate(time.Minute)
	at := due.Format("15:04")
	h.runJSON(storedNight("fuzzed", "add", "table", "--at", at, "--time-zone", "UTC", "--out", "nights")...)
	h.pack(archive)
	time.Sleep(time.Until(due))
}

// layOutCases adds a suite, and two fuzzed cases with a backlog each. A patch can mend only the first of their crashes.
func (h home) layOutCases() {
	h.makeSuite()
	require.NoError(h, os.RemoveAll(h.path("suite")))
	for _, folder := range []string{"suite", "fuzzed", "other", "found", "ids", "printed"} {
		h.mkdir(folder)
	}
	require.NoError(h, os.Symlink("../case", h.path("suite/table")))
	fuzzed := strings.NewReplacer("repo: src", "repo: ../case/src", "$CASE_DIR/input.txt", "$INPUT")
	for _, folder := range []string{"fuzzed", "other"} {
		h.write(folder+"/case.yaml", fuzzed.Replace(h.read("case/case.yaml")))
		h.write(folder+"/harness.c", fuzzedHarness)
	}
	h.write("found/crash-1", "4")
	h.write("found/crash-2", "x")
}

var announcedID = regexp.MustCompile(`(?m)^(?:Run|Evaluation) ([\w-]+)`)

// saveID stores the id of the run or the evaluation that a command began.
func (h home) saveID(name string, p *process) {
	match := announcedID.FindStringSubmatch(p.stderr.String())
	require.NotNil(h, match, p.stderr.String())
	h.write("ids/"+name, match[1])
}

func (h home) pack(archive string) {
	args := []string{"-c", "-C", h.dir, "--sort=name", "--owner=0", "--group=0", "--numeric-owner"}
	for _, pattern := range excludedFromArchive {
		args = append(args, "--exclude="+pattern)
	}
	packed, err := exec.CommandContext(h.Context(), "tar", append(args, ".")...).Output()
	require.NoError(h, err)

	checkout, err := filepath.Abs("..")
	require.NoError(h, err)
	for _, private := range []string{h.dir, checkout, *releaseProgram, os.Getenv("HOME") + "/", testKey} {
		require.False(h, strings.Contains(string(packed), private), "the state names %s", private)
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	require.NoError(h, err)
	require.NoError(h, os.WriteFile(archive, encoder.EncodeAll(packed, nil), 0o644))
}

const (
	storedModel = "released-model"
	storedHint  = "Mind the bound."
)

// storedRun adds the settings of all stored work. It has no sandbox, since not every machine lets one run in another.
func storedRun(args ...string) []string {
	return slices.Concat(args, []string{
		"--model", storedModel, "--hint", storedHint, "--price-input", "2", "--price-output", "8",
		"-k", "1", "--confidence-time", "0", "--no-sandbox",
	})
}

// storedNight gives a night fifty years and no back-off, so that what is due does not depend on the date.
func storedNight(folder string, args ...string) []string {
	return storedRun(slices.Concat([]string{"nightly"}, args, []string{
		"--case", folder + "/case.yaml", "--inputs", "found", "--night-time", "438000h", "--back-off", "0",
		"--parallel", "1", "--runs", "1", "--profile", "paper",
	})...)
}
