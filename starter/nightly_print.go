package starter

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// maxUnused bounds how many of the files that gave no crash are named on the terminal.
	maxUnused       = 10
	nightTimeLayout = "Mon 2 Jan 15:04 MST"
)

func (a *app) printDigest(d backlog.Digest) {
	a.printProblems(d.Warnings, d.Problems, d.Unused, d.Failure())
	for _, change := range d.Changes {
		a.print(plain, "%s  %-14s  %s", change.Crash, change.State, change.Title)
		a.print(faint, "    %s", text.Line(change.Note, 2*proseWidth))
	}
	for _, repair := range slices.Concat(d.Repairs, d.NotStarted) {
		style := plain
		detail := text.Line(repair.Summary, 2*proseWidth)
		switch {
		case repair.Outcome == runs.OutcomeAccepted:
			style = green
			detail = filepath.Join(repair.Out, report.PatchFile)
		case repair.Failed():
			style = red
			detail = strings.TrimSpace(repair.Summary) // it may end in a build's log
		case repair.Advice != nil:
			detail = formatAdvice(*repair.Advice)
		}
		a.print(style, "%s  %-14s  %s", repair.ID, repair.Outcome, repair.Title)
		a.print(faint, "%s", prefixLines("    ", detail))
		if repair.ChallengeFailure != "" {
			a.print(yellow, "%s", prefixLines("    ", repair.ChallengeFailure))
		}
	}
	for _, open := range d.Open {
		if open.Request != "" {
			a.print(plain, "%s  %-14s  %s", open.Crash, "published", open.Request)
		}
	}
	a.print(bold, "%s", d.Summary)
	for _, task := range d.Today {
		a.print(plain, "%s", task)
	}
	a.print(plain, "Spent %s.", formatAmount(backlog.AmountOf(d.Usage)))
	if d.Page != "" {
		a.print(plain, "Digest: %s", d.Page)
	}
}

// printProblems leaves out the fatal problem, which nightStatus prints last.
func (a *app) printProblems(warnings []string, problems, unused []backlog.Problem, fatal *backlog.Problem) {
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

func formatAmount(amount backlog.Amount) string {
	words := humanize.Comma(int64(amount.Tokens)) + " tokens"
	if amount.Cost > 0 {
		words += fmt.Sprintf(", costing %.2f", amount.Cost)
	}
	return words
}

func (a *app) printPreview(p activities.NightPreview) {
	for i, crash := range p.Crashes {
		style := plain
		if i >= p.Estimate.Crashes { // tonight's limits will not reach it
			style = faint
		}
		var notes string
		if crash.Source == backlog.Inputs {
			notes = "; " + text.Count(crash.Hits, "input")
		} else if crash.Reproducer == "" {
			notes = "; no reproducer"
		}
		notes += "; severity " + crash.Severity.String()
		if !crash.Until.IsZero() {
			notes += "; until " + crash.Until.Local().Format(nightTimeLayout)
		}
		a.print(style, "%s  %-16s  %s%s", crash.ID, crash.State, crash.Title, notes)
	}
	a.print(bold, "%s, with %d due.", backlog.CountCrashes(len(p.Crashes)), p.Due)
	if p.Due == 0 {
		return
	}
	basis := "from runs on other projects"
	if p.Estimate.Basis > 0 {
		basis = "the mean of " + text.Count(p.Estimate.Basis, "earlier run")
	}
	a.print(plain, "One crash:  about %s (%s)", formatAmount(p.Estimate.Each), basis)
	a.print(plain, "            from %s, to %s", formatAmount(p.Estimate.Low), formatAmount(p.Estimate.High))
	a.print(plain, "One night:  about %s, for %s",
		formatAmount(p.Estimate.Tonight), backlog.CountCrashes(p.Estimate.Crashes))
	a.print(plain, "All due:    about %s", formatAmount(p.Estimate.Backlog))
}
