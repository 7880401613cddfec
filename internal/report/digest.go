package report

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// The page shows the first maxRows of each of a digest's lists. Its JSON has them all.
const maxRows = 200

type digestView struct {
	backlog.Digest
	Tone     string
	Took     time.Duration
	OpenRows []openRow
	Sections []digestSection
	Backlogs []digestBacklog
	// Patched counts the accepted patches.
	Patched int
	// ShownUnused is the start of Unused.
	ShownUnused []backlog.Problem
}

type openRow struct {
	backlog.OpenPatch
	// File is the patch that applies now, in Folder, which is as in a card.
	Folder, File string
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

// digestPage returns a night's page. Every string in the digest is untrusted.
func digestPage(d backlog.Digest) ([]byte, error) { return renderPage("digest.html", newDigestView(d)) }

func newDigestView(d backlog.Digest) digestView {
	v := digestView{
		Digest:      d,
		Tone:        "idle",
		Took:        d.Ended.Sub(d.Started),
		Patched:     len(d.WithOutcome(runs.OutcomeAccepted)),
		ShownUnused: d.Unused[:min(len(d.Unused), maxRows)],
	}
	v.Started = d.Started.Local()
	for _, open := range d.Open {
		row := openRow{OpenPatch: open, File: PatchFile}
		if open.Out != "" {
			row.Folder = filepath.Base(open.Out)
		}
		if open.Rebased {
			row.File = RebasedFile
		}
		v.OpenRows = append(v.OpenRows, row)
	}
	v.addSection("good", "Patched", "each stops its reproducer; review it before you apply it", runs.OutcomeAccepted)
	v.addSection("warn", "Unverified patches", "there was no reproducer to try them on", runs.OutcomeUnverified)
	v.addSection("bad", "Failed", "the set-up or the machine, not the crash", runs.OutcomeBadSetup, runs.OutcomeFailed)
	v.addSection("warn", "No patch", "", runs.OutcomeNoPatch)
	v.addSection("idle", "Not reproduced", "no model was asked", runs.OutcomeNotReproduced, backlog.NoReproducer)
	v.addSection("idle", "Paused", "these go on when the night is resumed", backlog.OnHold)
	v.addSection("idle", "Cut short", "", runs.OutcomeCancelled)
	if d.Pause == nil {
		v.addBacklog("Left for the next night", d.Waiting)
	} else {
		v.addBacklog("Not yet begun", d.Waiting)
	}
	v.addBacklog("Not due", d.Resting)
	switch {
	case v.Patched > 0 && d.Pause == nil:
		v.Tone = "good"
	case d.Failure() != nil:
		v.Tone = "bad"
	case len(d.Repairs) > 0:
		v.Tone = "warn"
	}
	return v
}

// addSection adds the repairs with these outcomes, if there are any.
func (v *digestView) addSection(tone, heading, note string, outcomes ...runs.Outcome) {
	section := digestSection{Heading: heading, Note: note}
	for _, repair := range v.WithOutcome(outcomes...) {
		card := digestCard{Repair: repair, Tone: tone, HasPatch: runs.HasPatch(repair.Outcome)}
		if repair.Out != "" {
			card.Folder = filepath.Base(repair.Out)
		}
		doubted := repair.Grade != "" && repair.Grade != runs.Accurate
		if card.HasPatch && (len(repair.Concerns) > 0 || doubted || repair.ChallengeFailure != "") {
			card.Tone = "warn"
		}
		section.Cards = append(section.Cards, card)
	}
	// "good" sorts before "warn", so patches that nothing was found against come first.
	slices.SortStableFunc(section.Cards, func(a, b digestCard) int { return strings.Compare(a.Tone, b.Tone) })
	if len(section.Cards) > 0 {
		v.Sections = append(v.Sections, section)
	}
}

func (v *digestView) addBacklog(heading string, crashes []backlog.Standing) {
	if len(crashes) > 0 {
		v.Backlogs = append(v.Backlogs, digestBacklog{heading, len(crashes), crashes[:min(len(crashes), maxRows)]})
	}
}
