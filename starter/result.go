package starter

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"

	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

const proseWidth = 100

var statuses = map[runs.Outcome]int{
	runs.OutcomeAccepted: statusOK, runs.OutcomeUnverified: statusNoPatch, runs.OutcomeNoPatch: statusNoPatch,
	runs.OutcomeCancelled: statusNoPatch, runs.OutcomeBadSetup: statusBadSetup,
	runs.OutcomeNotReproduced: statusNotReproduced, runs.OutcomeFailed: statusFailed,
}

// deliver writes out a result, prints it, and returns its exit status.
func (s *session) deliver(ctx context.Context, result runs.Result) error {
	if err := report.WriteRun(ctx, s.ledger, result, s.run.Out); err != nil {
		return fmt.Errorf("%w. The result is kept: `code-researcher show %s --out DIR` writes it", err, s.run.ID)
	}
	if s.run.Branch != "" && result.Outcome == runs.OutcomeAccepted {
		if err := s.commitToBranch(ctx, result); err != nil {
			return fmt.Errorf("%w. The patch is in %s", err, s.run.Out)
		}
	}
	status := statuses[result.Outcome]
	if status == statusBadSetup || status == statusFailed {
		s.say("code-researcher: %s", result.Summary)
	}
	err := printResult(s.app, result, func() {
		if status != statusBadSetup && status != statusFailed {
			s.printOutcome(result)
			s.printPlaces(result)
		}
	})
	if err != nil {
		return err
	}
	return exitStatus(status)
}

func (s *session) commitToBranch(ctx context.Context, result runs.Result) error {
	repo, err := s.job.Case.Repository(ctx, s.state)
	if err != nil {
		return err
	}
	patch, err := s.blobs.Get(ctx, result.Mail)
	if err != nil {
		return err
	}
	if err := mail.Branch(ctx, repo, s.run.Branch, result.Commit, patch); err != nil {
		return err
	}
	s.say("Committed the patch to the new branch %s.", s.run.Branch)
	return nil
}

func (s *session) stepProgress() progress {
	steps := feed[runs.Step]{read: s.ledger.Steps, warn: s.warnOf}
	return progress{interval: runInterval, report: func(ctx context.Context) {
		for _, step := range steps.next(ctx) {
			s.printStep(s.stderr, step)
			s.warn(step.Warnings...)
		}
	}}
}

func (s *session) printStep(to *os.File, step runs.Step) {
	who, style := "", plain
	if step.Trajectory > 0 && s.job.Settings.Trajectories > 1 {
		who = fmt.Sprintf("#%d", step.Trajectory)
	}
	what := string(step.Kind)
	if step.Call > 0 {
		what = fmt.Sprintf("%s %d", what, step.Call)
	} else if step.Kind == runs.Search {
		style = faint
	}
	writeLine(to, style, "%7s %-3s %-12s %s", step.Ended.Sub(s.run.Started).Round(time.Second), who, what, step.Summary)
}

func (a *app) printOutcome(result runs.Result) {
	a.print(plain, "")
	if result.Hypothesis != "" {
		a.print(bold, "Hypothesis")
		a.print(plain, "%s\n", ansi.Wordwrap(result.Hypothesis, proseWidth, ""))
	}
	if len(result.Candidates) > 0 {
		best := result.Candidates[0]
		if result.Mail == "" {
			a.print(bold, "The best patch, which was not accepted")
		}
		a.printDiff(best.Diff)
		a.printChecks(best.Judgement)
		if best.Review != nil {
			a.print(bold, "A model's opinion: %s", best.Review.Grade)
			a.print(plain, "%s\n", ansi.Wordwrap(best.Review.Opinion, proseWidth, ""))
		}
	}
	if result.Outcome == runs.OutcomeNotReproduced {
		a.printOutput(result.Baseline.Output)
	}
	a.printVerdict(string(result.Outcome), result.Summary)
	used := result.Usage
	spent := fmt.Sprintf("%s, %s prompt tokens (%s cached), %s completion tokens", text.Count(used.Calls, "model call"),
		humanize.Comma(int64(used.Prompt)), humanize.Comma(int64(used.Cached)), humanize.Comma(int64(used.Completion)))
	if used.Cost > 0 {
		spent += fmt.Sprintf(", costing %.2f", used.Cost)
	}
	a.print(plain, "%s, in %s.", spent, result.Ended.Sub(result.Started).Round(time.Second))
	if result.Replayed {
		a.print(yellow, "The model's replies were replayed from a recording. Searches, builds and runs were real.")
	}
}

func (a *app) printVerdict(word, summary string) {
	style := red
	if word == string(runs.Accepted) {
		style = green
	}
	a.print(style, "%s: %s", word, summary)
}

func (a *app) printOutput(output string) {
	if output != "" {
		a.print(faint, "    %s\n", strings.ReplaceAll(strings.TrimSpace(output), "\n", "\n    "))
	}
}

func (a *app) printDiff(diff string) {
	for line := range strings.Lines(diff) {
		style := plain
		switch line[0] {
		case '+':
			style = green
		case '-':
			style = red
		case '@', 'd':
			style = faint
		}
		a.print(style, "%s", strings.TrimSuffix(line, "\n"))
	}
	a.print(plain, "")
}

func (a *app) printChecks(judgement runs.Judgement) {
	if len(judgement.Checks) == 0 {
		return
	}
	a.print(bold, "Checks")
	styles := map[runs.Status]ansi.Style{runs.Failed: red, runs.NotRun: faint}
	for _, check := range judgement.Checks {
		a.print(styles[check.Status], "  %-7s  %-15s %s", check.Status, check.Name, check.Evidence)
	}
	for _, concern := range judgement.Concerns {
		place := strings.TrimSuffix(fmt.Sprintf("%s:%d", concern.File, concern.Line), ":0")
		a.print(yellow, "  concern  %-15s %s %s", concern.Kind, concern.Detail, place)
	}
	a.print(plain, "")
	a.printOutput(judgement.Output)
}

func (s *session) printPlaces(result runs.Result) {
	if result.Mail != "" {
		s.print(bold, "Patch:  %s", filepath.Join(s.run.Out, report.PatchFile))
	}
	s.print(plain, "Report: %s", filepath.Join(s.run.Out, report.PageFile))
	if s.temporal != nil && s.temporal.UI(s.run.ID) != "" {
		s.print(plain, "Steps:  %s (while `code-researcher serve` runs)", s.temporal.UI(s.run.ID))
	}
}
