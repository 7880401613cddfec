package backlog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

const day = 24 * time.Hour

var weekly = Policy{BackOff: 7 * day}

// nightsWorked returns the nights, out of a hundred, on which a crash is tried, if every try ends alike.
func nightsWorked(try Try) (worked []int) {
	var entry Entry
	for n := range 100 {
		// Each night starts a moment earlier than the last.
		try.Night = fmt.Sprint(n)
		try.Started = time.Unix(0, 0).Add(time.Duration(n) * (day - time.Second))
		if weekly.Judge(Sighting{Reproducer: try.Reproducer}, entry, try.Started).State.Due() {
			entry.Record(try)
			worked = append(worked, n)
		}
	}
	return worked
}

func TestTheBackOff(t *testing.T) {
	paid := model.Usage{Calls: 1}
	require.Equal(t, []int{0}, nightsWorked(Try{Outcome: runs.OutcomeAccepted, Reproducer: "r", Usage: paid}))
	require.Equal(t, []int{0}, nightsWorked(Try{Outcome: runs.OutcomeUnverified, Usage: paid}))
	require.Equal(t, []int{0, 7, 21, 49}, nightsWorked(Try{Outcome: runs.OutcomeNoPatch, Reproducer: "r", Usage: paid}))
	require.Equal(t, []int{0, 7, 21, 49}, nightsWorked(Try{Outcome: runs.OutcomeNotReproduced, Reproducer: "r"}))
	cutShort := []int{0, 1, 2, 9, 10, 11, 25, 26, 27, 55, 56, 57}
	require.Equal(t, cutShort, nightsWorked(Try{Outcome: runs.OutcomeCancelled, Usage: paid}))
	require.Equal(t, cutShort, nightsWorked(Try{Outcome: runs.OutcomeNoPatch, Starved: true, Usage: paid}))
	require.Len(t, nightsWorked(Try{Outcome: runs.OutcomeBadSetup}), 100, "a wrong key must not use up a crash's tries")
}

func TestWhatBringsACrashBack(t *testing.T) {
	after := func(outcome runs.Outcome, reproducer string) Entry {
		return Entry{Tries: []Try{{Outcome: outcome, Reproducer: reproducer, Started: time.Now()}}}
	}
	requested := after(runs.OutcomeAccepted, "r")
	requested.Requested = true
	for i, c := range []struct {
		entry      Entry
		reproducer string
		need       bool
		want       State
	}{
		{after(runs.OutcomeUnverified, ""), "r", false, NewReproducer},
		{after(runs.OutcomeNoPatch, ""), "r", false, NewReproducer},
		{after(runs.OutcomeNotReproduced, "r"), "s", false, NewReproducer},
		{after(NoReproducer, ""), "r", true, NewReproducer},
		{after(NoReproducer, ""), "", true, NeedsReproducer},
		{after(NoReproducer, ""), "", false, Unfinished},
		{after(runs.OutcomeNoPatch, "r"), "s", false, BackingOff},
		{after(runs.OutcomeAccepted, "r"), "s", false, Patched},
		{after("", "r"), "s", false, UnderWay},
		{requested, "r", false, Requested},
		{Entry{Skipped: true}, "r", false, Skipped},
		{Entry{}, "", true, NeedsReproducer},
	} {
		policy := Policy{BackOff: 7 * day, NeedReproducer: c.need}
		require.Equal(t, c.want, policy.Judge(Sighting{Reproducer: c.reproducer}, c.entry, time.Now()).State, i)
	}
}

func TestRanking(t *testing.T) {
	standing := func(title string, state State, reproducer string, hits int, last runs.Outcome) Standing {
		sighting := Sighting{Title: title, Reproducer: reproducer, Hits: hits}
		sighting.Severity = crash.RateTitle(title).Severity
		return Standing{Sighting: sighting, State: state, LastOutcome: last}
	}
	want := []Standing{
		standing("memory leak in a", Requested, "", 1, ""),
		standing("KASAN: slab-use-after-free Read in b", Fresh, "r", 1, ""),
		standing("WARNING in change_c", Fresh, "r", 9, ""),
		standing("WARNING in d", NewReproducer, "r", 2, runs.OutcomeUnverified),
		standing("INFO: task hung in e", Fresh, "r", 1, ""),
		standing("heap-buffer-overflow in f", BackOffOver, "r", 1, runs.OutcomeNoPatch),
		standing("heap-buffer-overflow in g", Fresh, "", 1, ""),
		standing("heap-buffer-overflow in h", Unfinished, "r", 1, runs.OutcomeFailed),
		standing("heap-buffer-overflow in i", Patched, "r", 1, runs.OutcomeAccepted),
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	Rank(got)
	require.Equal(t, want, got)
}

func newBacklog(t *testing.T) Backlog {
	dir := state.Dir(t.TempDir())
	blobs, err := store.Open(dir.Join(state.Store))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, blobs.Close()) })
	return Backlog{dir, blobs, "key"}
}

func TestANewerBacklogIsRefused(t *testing.T) {
	b := newBacklog(t)
	require.NoError(t, store.Write(t.Context(), b.Blobs, b.entryKey("a1"), Entry{Version: Version + 1}))
	_, err := b.Entries(t.Context())
	require.True(t, fault.IsSetup(err))
	_, err = b.Update(t.Context(), "a1", func(*Entry) {})
	require.True(t, fault.IsSetup(err))
}

func TestInputsAreGroupedByTheirCrash(t *testing.T) {
	groups, err := newBacklog(t).Groups(t.Context())
	require.NoError(t, err)
	// An input crashes in the function that its first letter names, unless it has been mended.
	mended := map[string]bool{"fine": true}
	run := func(input Input) (*crash.Report, error) {
		if input.Path == "broken" {
			return nil, errors.New("killed")
		}
		if mended[input.Path] {
			return nil, nil
		}
		frame := crash.Frame{Function: input.Path[:1], Line: len(input.Path)}
		return &crash.Report{Kind: "SEGV", Stacks: []crash.Stack{{Frames: []crash.Frame{frame}}}}, nil
	}
	var inputs []Input
	add := func(build Build, names ...string) (bugs []string) {
		groups.Recheck(build, run)
		for _, name := range names {
			input := Input{name, store.Hash([]byte(name)), len(name)}
			err := groups.Add(input, build, run, func(key string) string { return key })
			require.Equal(t, name == "broken", err != nil)
			inputs = append(inputs, input)
		}
		for _, sighting := range groups.Sightings(inputs) {
			bugs = append(bugs, strings.Join(sighting.Inputs, " "))
		}
		return bugs
	}
	first := Build{Commit: "1", Recipe: "1"}
	second := Build{Commit: "2", Recipe: "2"}
	require.Equal(t, []string{"a a-long", "b"}, add(first, "a-long", "b", "fine", "a", "a", "broken"))
	require.True(t, groups.Knows(store.Hash([]byte("fine")), first))
	require.False(t, groups.Knows(store.Hash([]byte("fine")), second))
	require.False(t, groups.Knows(store.Hash([]byte("broken")), first))

	mended["a-long"] = true
	require.Equal(t, []string{"b b2", "a2"}, add(second, "a2", "b2"), "a crash where one was mended is a new bug")
}
