package starter

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/worker"
)

var outcomeStatuses = map[worker.Outcome]int{
	worker.OutcomeAccepted:      statusOK,
	worker.OutcomeUnverified:    statusNoPatch,
	worker.OutcomeNoPatch:       statusNoPatch,
	worker.OutcomeCancelled:     statusNoPatch,
	worker.OutcomeBadSetup:      statusBadSetup,
	worker.OutcomeNotReproduced: statusNotReproduced,
	worker.OutcomeAlreadyFixed:  statusNotReproduced,
	worker.OutcomeFailed:        statusFailed,
}

// waitForRun prints a run's result once it has one, and returns its exit status.
func (a *app) waitForRun(ctx context.Context, client *worker.Client, run worker.Run) error {
	result, err := client.Wait(ctx, run)
	if err != nil && result.Run != "" {
		return err // the run has ended, and the error says where its result is
	}
	if err != nil {
		return a.hintIfDiskFull(err)
	}
	status := outcomeStatuses[result.Outcome]
	failed := status == statusBadSetup || status == statusFailed
	if failed {
		a.say("code-researcher: %s", result.Summary)
	}
	if result.Pause != nil && run.Branch != "" {
		status = outcomeStatuses[result.Pause.Outcome] // the branch is made only of a final patch
	}
	err = printResult(a, result, func() {
		if failed {
			return
		}
		a.printOutcome(result)
		a.printFiles(result, run.Out)
		if page := client.UI(runs.WorkflowID(run.ID, run.Reopened)); page != "" {
			a.print(plain, "Steps:  %s (while `code-researcher serve` runs)", page)
		}
	})
	if err != nil {
		return err
	}
	if result.Pause != nil {
		a.say("%s", pauseAdvice(run))
	}
	return exitStatus(status)
}

func pauseAdvice(run worker.Run) string {
	advice := "The run is paused, and nothing is lost. Once the cause is cured, go on with\n" +
		"    code-researcher resume " + run.ID + "\n" +
		"That also takes --model, --model-profile and --repo. `code-researcher cancel` ends the run for good."
	if run.Detached {
		advice += "\nThe key and the address are those of `serve` or the workers, so restart them with any new ones."
	}
	return advice
}

func printStep(file *os.File, run worker.Run, settings config.Settings, step worker.Step) {
	var trajectory string
	if step.Trajectory > 0 && settings.Trajectories > 1 {
		trajectory = fmt.Sprintf("#%d", step.Trajectory)
	}
	kind := string(step.Kind)
	style := plain
	if step.Call > 0 {
		kind = fmt.Sprintf("%s %d", kind, step.Call)
	} else if step.Kind == worker.StepSearch || step.Kind == worker.StepRun || step.Kind == worker.StepProgress {
		style = faint
	}
	elapsed := step.Ended.Sub(run.Started).Round(time.Second)
	writeLine(file, style, "%7s %-3s %-12s %s", elapsed, trajectory, kind, step.Summary)
}

func (a *app) printOutcome(result worker.Result) {
	a.print(plain, "")
	if rating := result.Baseline.Severity; rating.Severity != crash.Unrated {
		a.print(plain, "Severity: %s\n", rating)
	}
	if result.Hypothesis != "" {
		a.print(bold, "Hypothesis")
		a.print(plain, "%s\n", ansi.Wordwrap(result.Hypothesis, proseWidth, ""))
	}
	if len(result.Candidates) > 0 {
		best := result.Candidates[0]
		if !runs.HasPatch(result.Outcome) {
			a.print(bold, "The best patch, which was not accepted")
		}
		a.printDiff(best.Diff)
		a.printChecks(best.Judgement)
		a.printReview(best.Review)
		if best.Defence != "" {
			a.print(bold, "The author's answer")
			a.print(plain, "%s\n", ansi.Wordwrap(best.Defence, proseWidth, ""))
		}
	}
	if result.Outcome == worker.OutcomeNotReproduced {
		a.printOutput(result.Baseline.Output)
	}
	if result.Advice == nil {
		a.printVerdict(string(result.Outcome), result.Summary)
	} else {
		a.printVerdict(string(result.Outcome), "No patch was accepted.")
		a.print(plain, "%s\n", formatAdvice(*result.Advice))
	}
	a.printEvidence(result.Evidence)
	if failure := runs.ChallengeFailure(result); failure != "" {
		a.print(yellow, "%s", failure)
	}
	a.printHistory(result)
	a.print(plain, "%s, in %s.", formatUsage(result.Usage), result.Ended.Sub(result.Started).Round(time.Second))
	if result.Replayed {
		a.print(yellow, "The model's replies were replayed from a recording. Searches, builds and runs were real.")
	}
}

// printHistory says what the run has learnt from the history.
func (a *app) printHistory(result worker.Result) {
	if fixes := result.Fixes; fixes != nil {
		a.print(plain, "Fixes: %.12s (%q). %s", fixes.ID, fixes.Subject, fixes.Basis())
	}
	if note := report.BisectionNote(result); note != "" {
		a.print(plain, "%s", note)
	}
	if backport := result.Backport; backport != nil {
		a.print(plain, "Backport: %s", backport.Summary)
		if result.Outcome == worker.OutcomeAlreadyFixed && !backport.Accepted() {
			a.print(plain, "To have the model finish it, with the same case and flags but no --onto:\n    %s",
				backport.Offer())
		}
	}
	if result.LaterChange != "" {
		a.print(yellow, "%s", result.LaterChange)
	}
}

// formatAdvice never wraps a command, so that it can be copied.
func formatAdvice(advice runs.Advice) string {
	var lines []string
	for _, reason := range advice.Reasons {
		lines = append(lines, ansi.Wordwrap(reason, proseWidth, ""))
	}
	if reply := advice.Reply; reply != nil {
		lines = append(lines,
			fmt.Sprintf("\nThe model's last reply (trajectory %d, call %d):", reply.Trajectory, reply.Step),
			// The bar keeps a reply from passing for the advice that follows it.
			prefixLines("  | ", cmp.Or(reply.Text, "(empty)")))
	}
	lines = append(lines, "\nWhat to try next:")
	for _, next := range advice.Next {
		lines = append(lines, "  "+next.Purpose+":", "    "+next.Command)
	}
	return strings.Join(lines, "\n")
}

func prefixLines(prefix, lines string) string {
	return prefix + strings.ReplaceAll(lines, "\n", "\n"+prefix)
}

func (a *app) printReview(review *runs.Review) {
	if review != nil {
		a.print(bold, "A model's opinion: %s", review.Grade)
		a.print(plain, "%s\n", ansi.Wordwrap(review.Opinion, proseWidth, ""))
	}
}

func (a *app) printEvidence(line string) {
	if line != "" {
		a.print(bold, "%s", line)
	}
}

func formatUsage(usage worker.Usage) string {
	comma := func(tokens int) string { return humanize.Comma(int64(tokens)) }
	words := fmt.Sprintf("%s, %s prompt tokens (%s cached), %s completion tokens",
		text.Count(usage.Calls, "model call"), comma(usage.Prompt), comma(usage.Cached), comma(usage.Completion))
	if usage.Cost > 0 {
		words += fmt.Sprintf(", costing %.2f", usage.Cost)
	}
	return words
}

func (a *app) printVerdict(word, summary string) {
	style := red
	if word == string(runs.Accepted) || word == string(worker.OutcomeAlreadyFixed) {
		style = green
	}
	a.print(style, "%s: %s", word, summary)
}

func (a *app) printOutput(output string) {
	if output != "" {
		a.print(faint, "%s\n", prefixLines("    ", strings.TrimSpace(output)))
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
	styles := map[runs.Status]ansi.Style{runs.Failed: red, runs.Partial: yellow, runs.NotRun: faint}
	for _, check := range judgement.Checks {
		a.print(styles[check.Status], "  %-7s  %-15s %s", check.Status, check.Name, check.Evidence)
	}
	for _, concern := range judgement.Concerns {
		place := strings.TrimSuffix(fmt.Sprintf("%s:%d", concern.File, concern.Line), ":0")
		a.print(yellow, "  concern  %-15s %s %s", concern.Kind, concern.Detail, place)
	}
	a.print(plain, "")
	a.printOutput(judgement.Output)
	a.printReplays(judgement.Replays)
}

// printReplays shows the counterexamples that count against a patch, and then the unrelated bugs.
func (a *app) printReplays(replays []runs.Replay) {
	for _, replay := range replays {
		if replay.Holds() {
			a.print(bold, "A counterexample: %s", replay.Claim)
			a.printOutput(cmp.Or(replay.Recipe, replay.Script))
		}
	}
	for _, replay := range replays {
		if replay.Effect == runs.OldBug {
			a.print(plain, "Another bug, which the patch did not bring in: %s.\n", replay.Evidence)
		}
	}
}

func (a *app) printFiles(result worker.Result, out string) {
	if result.Mail != "" {
		a.print(bold, "Patch:  %s", filepath.Join(out, report.PatchFile))
	}
	if report.OfferedBackport(result) != "" {
		a.print(bold, "Backport: %s", filepath.Join(out, report.BackportFile))
	}
	if name := report.MinimisedFile(result); name != "" {
		a.print(plain, "Input:  %s (minimised)", filepath.Join(out, name))
	}
	a.print(plain, "Report: %s", filepath.Join(out, report.PageFile))
}
