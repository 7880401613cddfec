package report

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// maxRows of each of a digest's lists are shown. Its JSON has them all.
const maxRows = 200

type digestView struct {
	backlog.Digest
	Tone     string
	Took     time.Duration
	Sections []digestSection
	Backlogs []digestBacklog
	// Patched counts the accepted patches.
	Patched int
	// ShownUnused is the start of Unused.
	ShownUnused []backlog.Problem
}

type digestSection struct {
	Heading, Note string
	Cards         []digestCard
}

type digestCard struct {
	backlog.Repair
	Tone string
	// Folder is the results' folder, as seen from the digest's.
	Folder   string
	HasPatch bool
}

type digestBacklog struct {
	Heading string
	Total   int
	Shown   []backlog.Standing
}

// RenderDigest writes a night's page. Every string in the digest is untrusted.
func RenderDigest(w io.Writer, d backlog.Digest) error {
	return execute(w, "digest.html", newDigestView(d))
}

func newDigestView(d backlog.Digest) digestView {
	v := digestView{
		Digest: d, Tone: "idle", Took: d.Ended.Sub(d.Started), Patched: len(d.With(runs.OutcomeAccepted)),
		ShownUnused: d.Unused[:min(len(d.Unused), maxRows)],
	}
	v.Started = d.Started.Local()
	v.section("good", "Patched", "each stops its reproducer; review it before you apply it", runs.OutcomeAccepted)
	v.section("warn", "Unverified patches", "there was no reproducer to try them on", runs.OutcomeUnverified)
	v.section("bad", "Failed", "the set-up or the machine, not the crash", runs.OutcomeBadSetup, runs.OutcomeFailed)
	v.section("warn", "No patch", "", runs.OutcomeNoPatch)
	v.section("idle", "Not reproduced", "no model was asked", runs.OutcomeNotReproduced, backlog.NoReproducer)
	v.section("idle", "Cut short", "", runs.OutcomeCancelled)
	v.backlog("Left for the next night", d.Waiting)
	v.backlog("Not due", d.Resting)
	switch {
	case v.Patched > 0:
		v.Tone = "good"
	case d.Failure() != nil:
		v.Tone = "bad"
	case len(d.Repairs) > 0:
		v.Tone = "warn"
	}
	return v
}

// section puts patches that nothing was found against first.
func (v *digestView) section(tone, heading, note string, outcomes ...runs.Outcome) {
	section := digestSection{Heading: heading, Note: note}
	for _, repair := range v.With(outcomes...) {
		card := digestCard{Repair: repair, Tone: tone, HasPatch: repair.Outcome == runs.OutcomeAccepted || repair.Outcome == runs.OutcomeUnverified}
		if repair.Out != "" {
			card.Folder = filepath.Base(repair.Out)
		}
		if card.HasPatch && (len(repair.Concerns) > 0 || repair.Grade != "" && repair.Grade != runs.Accurate) {
			card.Tone = "warn"
		}
		section.Cards = append(section.Cards, card)
	}
	slices.SortStableFunc(section.Cards, func(a, b digestCard) int { return strings.Compare(a.Tone, b.Tone) })
	if len(section.Cards) > 0 {
		v.Sections = append(v.Sections, section)
	}
}

func (v *digestView) backlog(heading string, crashes []backlog.Standing) {
	if len(crashes) > 0 {
		v.Backlogs = append(v.Backlogs, digestBacklog{heading, len(crashes), crashes[:min(len(crashes), maxRows)]})
	}
}
