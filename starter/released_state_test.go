package starter

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests open home folders that released binaries have written; TestRecordReleasedState says what is in them.
// They decode what is printed into types of their own, so that no change to the product's types can move both sides.

// A state holds absolute paths, and its queues are named after the host. So each command runs in
// bubblewrap, where its test's folder has this path and the host has this name.
const (
	homePath = "/home/ada"
	hostName = "example"
)

// home is a bench whose commands see it at homePath.
type home struct{ *bench }

// newHome makes a bench run the given program, inside bubblewrap.
func newHome(b *bench, program string) home {
	if !b.hasSandbox() {
		b.Skip("a stored state can only be given its path by bubblewrap")
	}
	const mountedProgram = "/home/code-researcher"
	b.program = []string{
		"bwrap", "--unshare-uts", "--hostname", hostName, "--unshare-pid", "--die-with-parent",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--tmpfs", "/home",
		"--bind", b.dir, homePath, "--chdir", homePath, "--ro-bind", program, mountedProgram,
		mountedProgram,
	}
	b.setenv("HOME="+homePath, "CODE_RESEARCHER_STATE="+homePath+"/state")
	return home{b}
}

// runJSON runs a command that must succeed, with --json.
func (h home) runJSON(args ...string) *process {
	h.Helper()
	return h.run(append(args, "--json")...)
}

// forEachRelease gives a test its own copy of each stored home, today's program and goodModel.
func forEachRelease(t *testing.T, test func(home)) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/state-*.tar.zst")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			h := newHome(newBench(t), testProgram(t))
			h.unpack(archive)
			h.script(goodModel)
			test(h)
		})
	}
}

func (h home) unpack(archive string) {
	require.NoError(h, os.RemoveAll(h.path("case")))
	file, err := os.Open(archive)
	require.NoError(h, err)
	defer file.Close()
	decoder, err := zstd.NewReader(file)
	require.NoError(h, err)
	defer decoder.Close()
	tar := exec.CommandContext(h.Context(), "tar", "-x", "--no-same-owner", "-C", h.dir)
	tar.Stdin = decoder
	output, err := tar.CombinedOutput()
	require.NoError(h, err, "%s", output)
}

// readings are the commands that only read. What the release printed for each is stored in printed/NAME.json.
func (h home) readings() map[string][]string {
	run := h.read("ids/finished-run")
	evaluation := h.read("ids/finished-evaluation")
	return map[string][]string{
		"runs":               {"runs"},
		"show-finished":      {"show", run},
		"show-interrupted":   {"show", h.read("ids/interrupted-run")},
		"show-step":          {"show", run, "--step", "2"},
		"resume-finished":    {"resume", run},
		"eval-resume":        {"eval", "--resume", evaluation},
		"eval-report":        {"eval", "--report", evaluation},
		"eval-report-folder": {"eval", "--report", "scores"},
		"search-definition":  {"search", "definition", "lookup", "--repo", "case/src", "--commit", "HEAD~"},
		"search-code":        {"search", "code", "SIZE", "--repo", "case/src", "--commit", "HEAD~"},
		"search-commits":     {"search", "commits", "squares", "--repo", "case/src", "--commit", "HEAD~"},
	}
}

// requireAllOf checks that today's JSON has every value of the released one. It may have more keys.
func (h home) requireAllOf(released, today, about string) {
	h.Helper()
	want := h.flatten(released)
	got := h.flatten(today)
	require.NotEmpty(h, want)
	for path, value := range want {
		assert.Equal(h, value, got[path], "%s: %s", about, path)
	}
}

// flatten returns the values in a JSON document by their paths.
func (h home) flatten(document string) map[string]string {
	values := map[string]string{}
	var add func(path string, value any)
	add = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				add(path+"."+key, member)
			}
		case []any:
			values[path] = fmt.Sprint("a list of ", len(value))
			for i, element := range value {
				add(fmt.Sprintf("%s[%d]", path, i), element)
			}
		case float64:
			// Processors differ in the last digits of a statistic.
			values[path] = fmt.Sprintf("%.12g", value)
		default:
			values[path] = fmt.Sprintf("%#v", value)
		}
	}
	var whole any
	require.NoError(h, json.Unmarshal([]byte(document), &whole), document)
	add("", whole)
	return values
}

// requireStoredSettings checks that the calls since the unpacking were made with the settings that the release stored.
func (h home) requireStoredSettings() {
	calls := h.requests()
	require.NotEmpty(h, calls)
	require.Contains(h, calls[0].text(), storedHint)
	for _, call := range calls {
		require.Equal(h, storedModel, call.Model)
	}
}

// requireResearchWentOn checks that the first call since the unpacking knew what the stored call had brought.
func (h home) requireResearchWentOn() {
	h.requireStoredSettings()
	first := h.requests()[0].text()
	require.Contains(h, first, "I will read it.")
	require.Contains(h, first, "table: look up squares")
}

type printedResult struct {
	Outcome string `json:"outcome"`
	Usage   struct {
		Calls int     `json:"calls"`
		Cost  float64 `json:"cost"`
	} `json:"usage"`
}

type printedCrash struct {
	ID      string `json:"crash"`
	Why     string `json:"why"`
	State   string `json:"state"`
	Outcome string `json:"outcome"`
	LastRun string `json:"last_run"`
}

type printedDigest struct {
	Night   string         `json:"night"`
	Ending  string         `json:"ending"`
	Repairs []printedCrash `json:"repairs"`
	Resting []printedCrash `json:"resting"`
	printedResult
}

func TestReleasedStateReadsAsItDid(t *testing.T) {
	forEachRelease(t, func(h home) {
		for name, args := range h.readings() {
			p := h.runJSON(args...)
			h.requireAllOf(h.read("printed/"+name+".json"), p.stdout.String(), name)
			require.NotContains(h, p.stderr.String(), "Indexing", name)
		}
		require.Empty(h, h.requests())
	})
}

func TestReleasedRunIsWrittenOutAndRevised(t *testing.T) {
	forEachRelease(t, func(h home) {
		run := h.read("ids/finished-run")
		h.runJSON("show", run, "--out", "again")
		require.Equal(h, h.read("out/fix.patch"), h.read("again/fix.patch"))
		h.requireAllOf(h.read("out/result.json"), h.read("again/result.json"), "result.json")
		require.Contains(h, h.read("again/report.html"), "The bound is off by one.")

		const comment = "Say why the bound is wrong."
		revised := decoded[printedResult](h.runJSON("revise", run, "--comment", comment, "--out", "second"))
		require.Equal(h, "accepted", revised.Outcome)
		require.Contains(h, h.read("second/fix.patch"), goodCondition)
		require.Contains(h, h.requests()[0].text(), comment)
		h.requireResearchWentOn()
	})
}

func TestReleasedRunResumes(t *testing.T) {
	forEachRelease(t, func(h home) {
		run := h.read("ids/interrupted-run")
		result := decoded[printedResult](h.runJSON("resume", run))
		require.Equal(h, "accepted", result.Outcome)
		require.Equal(h, len(h.requests())+1, result.Usage.Calls, "the stored call counts, and is not made again")
		require.InDelta(h, 0.0026*float64(result.Usage.Calls), result.Usage.Cost, 1e-9, "at the stored prices")
		h.requireResearchWentOn()

		// A workflow that began anew would also reuse the call, but would take the first step again.
		before := h.flatten(h.read("printed/show-interrupted.json"))
		after := h.flatten(h.runJSON("show", run).stdout.String())
		require.Contains(h, before, ".steps[0].ended")
		require.Equal(h, before[".steps[0].ended"], after[".steps[0].ended"])
	})
}

func TestReleasedEvaluationResumes(t *testing.T) {
	forEachRelease(t, func(h home) {
		id := h.read("ids/interrupted-evaluation")
		report := decoded[struct{ Resolved, Total int }](h.runJSON("eval", "--resume", id))
		require.Equal(h, 1, report.Total)
		require.Equal(h, 1, report.Resolved)
		h.requireResearchWentOn()
	})
}

func TestReleasedNightIsTakenUpAgain(t *testing.T) {
	forEachRelease(t, func(h home) {
		p := h.runJSON(storedNight("other", "run")...)
		digest := decoded[printedDigest](p)
		require.Contains(h, p.stderr.String(), "Taking up the night "+digest.Night)
		require.Len(h, digest.Repairs, 2)
		require.ElementsMatch(h, []string{"accepted", "no-patch"},
			[]string{digest.Repairs[0].Outcome, digest.Repairs[1].Outcome})
		require.Equal(h, len(h.requests())+1, digest.Usage.Calls, "the stored call counts, and is not made again")
		h.requireResearchWentOn()
	})
}

// requireKnownBacklog checks that a night has left the patched crash alone, and tried the other one again.
func (h home) requireKnownBacklog(digest printedDigest) {
	require.Equal(h, "done", digest.Ending)
	require.Len(h, digest.Resting, 1)
	require.Equal(h, "patched", digest.Resting[0].State)
	require.Contains(h, h.read("printed/runs.json"), `"`+digest.Resting[0].LastRun+`"`)
	require.Len(h, digest.Repairs, 1)
	require.Equal(h, "back-off-over", digest.Repairs[0].Why)
	require.Equal(h, "no-patch", digest.Repairs[0].Outcome)
	require.Len(h, h.requests(), digest.Usage.Calls)
	h.requireStoredSettings()
}

func TestReleasedBacklogIsKnown(t *testing.T) {
	forEachRelease(t, func(h home) {
		h.requireKnownBacklog(decoded[printedDigest](h.runJSON(storedNight("fuzzed", "run")...)))
	})
}

func TestReleasedScheduleIsListedAndServed(t *testing.T) {
	forEachRelease(t, func(h home) {
		listing := h.flatten(h.runJSON("nightly", "list").stdout.String())
		require.Equal(h, "a list of 1", listing[".schedules"])
		require.Equal(h, `"table"`, listing[".schedules[0].name"])
		require.Equal(h, `"`+homePath+`/found"`, listing[".schedules[0].sources[0]"])
		require.Contains(h, listing[".schedules[0].next"], "T"+strings.Trim(listing[".schedules[0].at"], `"`))

		h.start("serve")
		h.requireKnownBacklog(waitForJSON[printedDigest](h.bench, "nights/latest/digest.json"))
	})
}
