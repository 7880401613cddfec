package starter

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// maxUnused files that gave no crash are named on the terminal.
	maxUnused   = 10
	timeOfNight = "Mon 2 Jan 15:04 MST"
)

func (a *app) printDigest(d backlog.Digest) {
	a.warnOfStock(d.Warnings, d.Problems, d.Unused, d.Failure())
	for _, repair := range append(d.Repairs, d.NotStarted...) {
		style, detail := plain, text.Line(repair.Summary, 2*proseWidth)
		if repair.Outcome == runs.OutcomeAccepted {
			style, detail = green, filepath.Join(repair.Out, report.PatchFile)
		} else if repair.Broke() {
			style = red
		}
		a.print(style, "%s  %-14s  %s", repair.ID, repair.Outcome, repair.Title)
		a.print(faint, "    %s", detail)
	}
	a.print(bold, "%s", d.Summary)
	a.print(plain, "Spent %s.", spelt(backlog.AmountOf(d.Usage)))
	if d.Page != "" {
		a.print(plain, "Digest: %s", d.Page)
	}
}

// warnOfStock leaves out the problem that ends the command, which is said last.
func (a *app) warnOfStock(warnings []string, problems, unused []backlog.Problem, fatal *backlog.Problem) {
	a.warn(warnings...)
	for _, problem := range problems {
		if fatal == nil || problem != *fatal {
			a.warn(problem.About + ": " + problem.Detail)
		}
	}
	for _, file := range unused[:min(len(unused), maxUnused)] {
		a.say("%s: %s", file.About, file.Detail)
	}
	if len(unused) > maxUnused {
		a.say("%s more gave no crash; --json lists them.", text.Count(len(unused)-maxUnused, "file"))
	}
}

func spelt(amount backlog.Amount) string {
	said := humanize.Comma(int64(amount.Tokens)) + " tokens"
	if amount.Cost > 0 {
		said += fmt.Sprintf(", costing %.2f", amount.Cost)
	}
	return said
}

// previewed is the result of --dry-run.
type previewed struct {
	activities.NightPreview
	// Repairs is always empty.
	Repairs []backlog.Repair `json:"repairs"`
}

func (a *app) previewNight(ctx context.Context, plan activities.NightPlan) error {
	if len(plan.Inputs) > 0 {
		if err := needSandbox(ctx, plan.Settings.Checking); err != nil {
			return err
		}
		a.say("Running the inputs not seen before, to group them.")
	}
	preview, err := activities.PreviewNight(ctx, a.state, a.blobs, plan)
	if err != nil {
		return err
	}
	var failure *backlog.Problem
	if len(preview.Crashes) == 0 && len(preview.Problems) > 0 {
		failure = &preview.Problems[0]
	}
	return cmp.Or(printResult(a, previewed{preview, []backlog.Repair{}}, func() {
		a.warnOfStock(preview.Warnings, preview.Problems, preview.Unused, failure)
		a.printPreview(preview)
	}), a.statusOfNight(failure))
}

func (a *app) printPreview(p activities.NightPreview) {
	for i, crash := range p.Crashes {
		style, notes := plain, ""
		if i >= p.Estimate.Crashes {
			style = faint
		}
		if crash.Source == backlog.Inputs {
			notes = "; " + text.Count(crash.Hits, "input")
		} else if crash.Reproducer == "" {
			notes = "; no reproducer"
		}
		if !crash.Until.IsZero() {
			notes += "; until " + crash.Until.Local().Format(timeOfNight)
		}
		a.print(style, "%s  %-16s  %s%s", crash.ID, crash.State, crash.Title, notes)
	}
	a.print(bold, "%s, with %d due.", backlog.Crashes(len(p.Crashes)), p.Due)
	if p.Due == 0 {
		return
	}
	basis := "guessed from the settings"
	if p.Estimate.Basis > 0 {
		basis = "the mean of " + text.Count(p.Estimate.Basis, "earlier run")
	}
	a.print(plain, "One crash:  about %s (%s)", spelt(p.Estimate.Each), basis)
	a.print(plain, "One night:  about %s, for %s", spelt(p.Estimate.Tonight), backlog.Crashes(p.Estimate.Crashes))
	a.print(plain, "All due:    about %s", spelt(p.Estimate.Backlog))
}
