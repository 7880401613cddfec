package starter

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// These tests open home folders that released binaries have written; TestRecordReleasedState says what is in them.
// They decode what is printed into types of their own, so that no change to the product's types can move both sides.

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
		for name, args := range h.readOnlyCommands() {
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
		revised := decodeOutput[printedResult](h.runJSON("revise", run, "--comment", comment, "--out", "second"))
		require.Equal(h, "accepted", revised.Outcome)
		require.Contains(h, h.read("second/fix.patch"), goodCondition)
		require.Contains(h, h.requests()[0].text(), comment)
		h.requireResearchWentOn()
	})
}

func TestReleasedRunResumes(t *testing.T) {
	forEachRelease(t, func(h home) {
		run := h.read("ids/interrupted-run")
		result := decodeOutput[printedResult](h.runJSON("resume", run))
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
		report := decodeOutput[struct{ Resolved, Total int }](h.runJSON("eval", "--resume", id))
		require.Equal(h, 1, report.Total)
		require.Equal(h, 1, report.Resolved)
		h.requireResearchWentOn()
	})
}

func TestReleasedNightIsTakenUpAgain(t *testing.T) {
	forEachRelease(t, func(h home) {
		p := h.runJSON(storedNight("other", "run")...)
		digest := decodeOutput[printedDigest](p)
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
		h.requireKnownBacklog(decodeOutput[printedDigest](h.runJSON(storedNight("fuzzed", "run")...)))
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
		h.requireKnownBacklog(waitForJSON[printedDigest](h.testMachine, "nights/latest/digest.json"))
	})
}
